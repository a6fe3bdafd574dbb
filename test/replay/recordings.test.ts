import { encodeDump, readTraces, replay } from "bfc-sim";
import { expect, test } from "vitest";
import { recording, wholeRecordings } from "../support/recordings.js";

const profileOf = async ({ read }) => (await readTraces(read("profile.xplane.pb.gz")))[0];

test.each(wholeRecordings)("$name replays to TensorFlow's addresses and dumps", async (given) => {
  const { expected, read } = given;
  const trace = await profileOf(given);
  const result = replay(trace);
  expect(result).toMatchObject({
    allocator: expected.allocator_name,
    events: expected.event_count - expected.failures.length,
    failures: 0,
    peakBytesInUse: expected.peak_bytes_in_use,
    fidelity: { compared: result.allocations, matched: result.allocations, firstMismatch: null },
    settings: {
      limit: expected.memory_limit,
      allowGrowth: expected.allow_growth,
      joinRegions: expected.coalesce_regions,
    },
    settingSources: {
      allowGrowth: "file",
      garbageCollection: expected.released_regions.length > 0 ? "file" : "assumed",
    },
  });
  for (const dump of expected.dumps) {
    const until =
      dump.after_events - expected.failures.filter(({ event }) => event < dump.after_events).length;
    expect(read(dump.file).equals(encodeDump(replay(trace, { until }), { debugFields: false }))).toBe(true);
  }
});

test("a what-if leaves the recorded addresses, and restating a setting does not", async () => {
  const trace = await profileOf(recording("oom-mlp-fragmentation"));
  expect(replay(trace, { limit: 2 ** 30 }).fidelity).toBeNull();
  expect(replay(trace, { regions: "up" }).fidelity).toBeNull();
  const restated = replay(trace, { limit: 10485760, allowGrowth: true, garbageCollection: false });
  expect(restated.fidelity).toMatchObject({ compared: 1253, matched: 1253 });
});
