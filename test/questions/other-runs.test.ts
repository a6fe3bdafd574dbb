import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { cli, example, fixture, scratch } from "../support/files.js";

const json = (...args) => cli([...args, "--json"]).json;
const fileIn = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder, { recursive: true }).findLast((path) => pattern.test(path)),
  );

test("a log that is split between a caught failure and the fatal one is still one run's", () => {
  const folder = fixture("gpu/jax-caught-then-died");
  const text = String(gunzipSync(readFileSync(fileIn(folder, /stderr/))));
  const cut = text.lastIndexOf("\n", text.lastIndexOf("ran out of memory"));
  const cwd = scratch({ whole: text, 1: text.slice(0, cut), 2: text.slice(cut) });
  const outcomes = (...logs) =>
    json(fileIn(folder, /xplane/), ...logs.map((log) => join(cwd, log))).traces.map(
      ({ outcome, cautions }) => [outcome.headline, outcome.failedEvent, cautions],
    );
  expect(outcomes("1", "2")).toEqual(outcomes("whole"));
});

test("another run's failure moves to no other allocator of a profile", () => {
  const profile = fileIn(fixture("gpu/tf-scratch"), /xplane/);
  const log = fileIn(fixture("gpu/tf-held-back"), /stderr/);
  const reasons = (...files) => json(...files).traces.map(({ outcome }) => outcome.reason);
  expect(reasons(profile).length).toBeGreaterThan(1);
  expect(reasons(profile, log)).toEqual(reasons(profile));
  expect(cli([profile, log]).prose).toContain("The trace in the other files is of another run");
});

test("a snapshot that has its own failure lends no cure to another's message", () => {
  const message = fixture("pastes/torch-exhausted.txt");
  const [report] = json(message, fileIn(example("torch-oom"), /end.pickle/)).reports;
  expect(report.remedies).toBeUndefined();
  expect(report.tips).toEqual(json(message).reports[0].tips);
});

test("a compiler's warning does not overrule a report whose figures show room", () => {
  const warning = "The byte size of input/output arguments (1258291200) exceeds the base limit (708837376).";
  const header =
    "Allocator (GPU_0_bfc) ran out of memory trying to allocate 250.00MiB (rounded to 262144000)";
  const totals =
    "Total bytes in pool: 708837376 memory_limit_: 708837376 available bytes: 0 curr_region_allocation_bytes_: 1417674752";
  const verdictWith = (inUse) =>
    cli(["-", "--json"], {
      input: `${warning}\n${header}\n${totals}\nStats:\nLimit: 708837376\nInUse: ${inUse}\n`,
    }).json.reports[0];
  expect(verdictWith(350 * 2 ** 20)).toMatchObject({
    verdict: "fragmentation",
    leads: [{ id: "program-too-large" }],
  });
  expect(verdictWith(500 * 2 ** 20).verdict).toBe("exhaustion");
});
