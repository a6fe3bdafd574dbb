import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cli, example, fixture, readJson } from "../support/files.js";
import { dropped } from "../support/session.js";

const UNET = ["unet-oom.xplane.pb.gz", "unet-oom.log"].map(example);

test("a log whose chunks are cut shows the bins that it states, or none", async () => {
  const text = readFileSync(fixture("logs/tf2.19.log"), "utf8").replace(/^.*InUse at.*\n/gm, "");
  const { session } = await dropped([["elided.log", text]]);
  const stated = [...text.matchAll(/Chunks in use: (\d+)/g)].map(([, count]) => Number(count));
  expect(session.report(0, null).bins.map(({ chunksInUse }) => chunksInUse)).toEqual(stated);
  const cut = text.replace(/^.*Bin \(.*\n/gm, "");
  expect((await dropped([["cut.log", cut]])).session.report(0, null).bins).toBeNull();
});

test("the peak in use of a log with no chunk sizes includes the padding", async () => {
  const folder = "recordings/oom-mlp-fragmentation";
  const { session } = await dropped([fixture(`${folder}/vlog3.log.gz`)]);
  const { curves, peakAt } = session.run("original", {}, "simulated");
  expect(curves.inUse[peakAt]).toBe(readJson(fixture(`${folder}/expected.json`)).peak_bytes_in_use);
});

test("a simulation with nothing changed is what replay gives", async () => {
  const { session, main } = await dropped(UNET);
  const { fidelity } = session.run("original", {}, "simulated");
  expect(fidelity).toEqual(cli(["replay", UNET[0], "--oom", UNET[1], "--json"]).json.fidelity);
  expect(Object.values(main.settingSources)).not.toContain("flag");
});

test("a colour means the same in a what-if, and the legend names each step that has it", async () => {
  const rows = Array.from(
    { length: 8 },
    (_, at) => `alloc,a,${at === 0 ? 9000 : 1000 + 256 * at},op${at},${at + 10}\nfree,a,,,`,
  );
  const { session } = await dropped([["t.csv", `event,id,bytes,op,step\n${rows.join("\n")}`]]);
  session.run("original", {}, "simulated");
  session.run("whatIf", { limit: 4096 }, "simulated");
  for (const mode of ["op", "step"]) {
    const [whatIf, original] = ["whatIf", "original"].map((name) => [
      ...session.colours(name, mode, "").colours,
    ]);
    expect(whatIf).toEqual(original.slice(1));
  }
  const { colours, legend } = session.colours("original", "step", "");
  expect(legend.find(({ colour }) => colour === colours[7]).label).toBe("steps 11, 17");
});
