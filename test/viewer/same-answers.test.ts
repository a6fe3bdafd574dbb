import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, corpus, example, hasCorpus } from "../support/files.js";
import { recordings } from "../support/recordings.js";
import { dropped, viewed } from "../support/session.js";

const runs = recordings.flatMap(({ name, path, has }) => {
  const logs = ["oom.log", "oom.log.gz", "vlog3.log.gz", "vlog4.log.gz", "dumps/000.pb"].filter(has);
  const profile = "profile.xplane.pb.gz";
  const sets = [[profile], ...logs.map((log) => [log]), ...logs.map((log) => [log, profile])];
  return sets.map((files) => [`${name}: ${files.join(" and ")}`, files.map(path)]);
});
const publicFiles = ["logs", "profiles", "lifetimes"].flatMap((kind) =>
  (hasCorpus ? readdirSync(join(corpus, "public", kind)) : [])
    .filter((name) => name !== "expected.json")
    .map((name) => [name, [join(corpus, "public", kind, name)]]),
);

/** JSON lists a retry again, and adds a dump's bins. An embedded file keeps only its base name. */
function expectSame(page, command) {
  const numbers = new Set(page.reports.map(({ number }) => number));
  const plain = (value) =>
    JSON.parse(JSON.stringify(value, (key, item) => (["input", "bins"].includes(key) ? undefined : item)));
  const folded = command.reports.filter(({ number }) => numbers.has(number));
  expect(plain(page)).toEqual(plain({ ...command, reports: folded }));
  expect(command.reports).toHaveLength(page.reports.reduce((sum, { repeats }) => sum + 1 + repeats, 0));
}

test.each([...runs, ...publicFiles])("the page's worker and the command agree on %s", async (_, files) => {
  const { session, diagnosis, main } = await dropped(files);
  const { json } = cli([...files, "--json"]);
  expectSame(diagnosis, json);
  expect(JSON.parse(JSON.stringify(diagnosis))).toStrictEqual(diagnosis);
  if (!main) return;

  // What the page shows of a moment comes from its own run of the trace.
  const { outcome } = json.traces[json.main.trace];
  const { isSimulated, failuresAt } = session.run(
    "original",
    {},
    session.chooseTrace(json.main.trace) ? "recorded" : "simulated",
  );
  expect(session.outcome("original").state).toBe(outcome.state);
  if (!isSimulated || !outcome.failure || !main.hasChunkSizes) return;
  const {
    verdict,
    window,
    pinnedRegions,
    largestFreeChunk,
    holders: atFailure,
    tips,
  } = session.moment("original", failuresAt[0]).report;
  expect(outcome.failure).toMatchObject({
    verdict,
    window,
    pinnedRegions,
    largestFreeChunk,
    holders: atFailure,
  });
  expect(tips).toEqual(expect.arrayContaining(outcome.failure.tips));
});

const verbose = recordings.find(({ name }) => name === "oom-mlp-fragmentation").path("vlog3.log.gz");
const [profile, log, dump] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet-oom.dump.pb"].map(example);

test.each([
  [verbose],
  [profile, "--oom", log, "--preset", "tf-gpu-growth"],
  [profile, log, "--limit", "124MiB"],
  [log, "--limit", "200MiB"],
  [log, "--request", "20MiB"],
  [dump, "--request", "36MiB", "--limit", "156MiB", "--framework", "jax"],
  ["mlp", "--limit", "8MiB"],
])("a page that embeds its input agrees with the command: %#", async (...args) => {
  expectSame((await viewed(args)).diagnosis, cli(["inspect", ...args, "--json"]).json);
});
