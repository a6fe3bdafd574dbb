import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MiB } from "../../src/base/units.js";
import { inputsOf, withoutInput } from "../../src/viewer/shell/inputs.js";
import { cli, example, fixture } from "../support/files.js";
import { added, embeddedBy } from "../support/session.js";

const [profile, log, dump] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet-oom.dump.pb"].map(example);
const otherDump = fixture("recordings/oom-mlp-fragmentation/dumps/000.pb");
const alone = (file) => {
  const { input, number, notes, ...report } = cli([file, "--json"]).json.reports[0];
  return report;
};

test.each(["jax-traceback-2026.txt", "torch-full.txt"])(
  "%s, pasted after TensorFlow's log, takes none of its figures",
  async (name) => {
    const { newest } = await added([fixture("pastes/tf-tiny-limit.txt"), log, fixture(`pastes/${name}`)]);
    expect(newest).toMatchObject(alone(fixture(`pastes/${name}`)));
  },
);

test("a log's own exception, pasted after it, keeps the log's verdict", async () => {
  const report = readFileSync(fixture("logs/tf2.19.log"), "utf8").replace(/^.*OOM when.*\n/gm, "");
  const before = (await added([["run.log", report]])).newest;
  const exception = `ResourceExhaustedError: OOM when allocating tensor with shape[${before.requestedBytes / 4}] and type float on /job:localhost/replica:0/task:0/device:GPU:0 by allocator ${before.allocator}`;
  const { opening, newest } = await added([
    ["run.log", report],
    ["Paste 1", exception],
  ]);
  expect(opening.reports).toHaveLength(1);
  expect(newest).toMatchObject({ verdict: before.verdict, tensor: { elements: before.requestedBytes / 4 } });
  expect(before.verdict).not.toBe("unknown");
});

test("a paste with no error is refused by name, and no flag is mentioned", async () => {
  const refusal = await added([log, ["Paste 1", "Epoch 1/10\nloss: 0.3"]]).catch(({ message }) => message);
  expect(refusal).toMatch(/^Paste 1: /);
  expect(refusal).not.toMatch(/--\w/);
});

test("typed figures belong to one dump", async () => {
  const { session } = await added([dump, otherDump, fixture("pastes/jax-traceback-2026.txt")]);
  const untouched = session.examine(null).reports;
  const { reports } = session.examine({ number: 1, request: 36 * MiB, limit: 156 * MiB });
  expect(reports[0]).toMatchObject({ verdict: "fragmentation", requestedBytes: 36 * MiB });
  expect(reports.slice(1)).toEqual(untouched.slice(1));
});

test("figures typed for a dump reach its profile, as the flags do", async () => {
  const { session } = await added([profile, dump]);
  session.examine({ number: 1, request: 36 * MiB, limit: 156 * MiB });
  const { outcome } = cli([profile, dump, "--request", "36MiB", "--limit", "156MiB", "--json"]).json
    .traces[0];
  expect(outcome.state).toBe("fails");
  expect(session.diagnosis().traces[0].outcome).toMatchObject({
    headline: outcome.headline,
    failedEvent: 17008,
  });
});

test("a log that is pasted on a page joins the profile that the page holds, until it is removed", async () => {
  const { session, source, opening } = await added([log], embeddedBy([profile]).source);
  expect(opening.traces[0].outcome).toMatchObject({ state: "fails", failedEvent: 17008 });
  const rest = withoutInput(source, "unet-oom.log");
  expect((await session.open(rest)).traces[0].outcome.state).toBe("unknown");
});

test("reruns that write files of one name stay apart", async () => {
  const { source, opening } = await added([dump, ["unet-oom.dump.pb", readFileSync(otherDump)]]);
  expect([inputsOf(source), opening.reports.length]).toEqual([
    ["unet-oom.dump.pb", "unet-oom.dump.pb (2)"],
    2,
  ]);
});

test("an error takes nothing from a recorded run that died of another", async () => {
  const paste = fixture("pastes/jax-traceback-2026.txt");
  const { reports } = cli([example("jax-oom"), paste, "--json"]).json;
  expect(reports.at(-1)).toMatchObject(alone(paste));
});

test.each([
  ["another limit", log],
  ["another framework", fixture("pastes/jax-traceback-2026.txt")],
])("a failure under %s is not a healthy rerun's", async (_, failure) => {
  const rerun = example("autoencoder-16.xplane.pb.gz");
  const { opening } = await added([failure, rerun]);
  expect(opening.newest).toEqual({ trace: 0 });
  expect(opening.traces[0].outcome).toEqual(cli([rerun, "--json"]).json.traces[0].outcome);
  expect(opening.traces[0].cautions).toContainEqual(expect.stringContaining("of another run"));
});

test("an exception for another shape is another failure, though some type would give it the same size", async () => {
  const raised = (shape) => `OOM when allocating tensor with shape[${shape}]\n`;
  const report = `Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.0KiB.\nStats:\nLimit: 4096\nInUse: 4096\nMaxInUse: 4096\n${raised("16,16")}`;
  const reportsWith = async (shape) =>
    (
      await added([
        ["a", report],
        ["b", raised(shape)],
      ])
    ).opening.reports;
  expect([(await reportsWith("16,16")).length, (await reportsWith("8,32")).length]).toEqual([1, 2]);
});
