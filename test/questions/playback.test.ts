import fc from "fast-check";
import { expect, test } from "vitest";
import { startReplay } from "../../src/families/families.js";
import { playSimulated } from "../../src/questions/replay/playback.js";
import { traceOf } from "../support/files.js";

const MiB = 2 ** 20;
const action = fc.record({
  event: fc.constantFrom("alloc", "alloc", "alloc", "free", "free", "retire", "empty_cache"),
  bytes: fc.oneof(fc.integer({ min: 1, max: MiB }), fc.integer({ min: MiB, max: 70 * MiB })),
  stream: fc.nat(1),
  pick: fc.nat(),
});

function csvOf(actions) {
  const live = [];
  const rows = actions.flatMap(({ event, bytes, stream, pick }, id) => {
    if (event === "empty_cache") return "empty_cache,,,";
    if (event === "alloc") return `alloc,${live[live.push(id) - 1]},${bytes},${stream}`;
    if (live.length === 0) return [];
    const at = pick % live.length;
    return `${event},${event === "free" ? live.splice(at, 1)[0] : live[at]},,`;
  });
  return ["event,id,bytes,stream", "alloc,first,1,0", ...rows].join("\n");
}

const layoutOf = ({ chunks }) =>
  chunks.map(({ address, size, inUse, startsRegion, isPending, isSmall, stream, isExpandable }) =>
    [address, size, inUse, startsRegion, isPending, isSmall, stream, isExpandable].join(),
  );

test.each([
  { preset: "torch" },
  { preset: "torch", allocConf: "expandable_segments:True" },
  { allowGrowth: true, garbageCollection: true },
  { allowGrowth: true, joinRegions: true, regions: "up" },
])("any moment that is scrubbed to is the pool of a replay up to it, under %j", async (settings) => {
  const choices = { ...settings, limit: 300 * MiB };
  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 40, maxLength: 60 }), async (actions) => {
      const trace = await traceOf(csvOf(actions));
      const [playback, replayer] = [playSimulated(trace, choices), startReplay(trace, choices)];
      for (let events = 0; events <= trace.events; events++) {
        replayer.run(events);
        expect(layoutOf(playback.snapshotAt(events))).toEqual(layoutOf(replayer.snapshot()));
        expect(playback.data.curves.inUse[events]).toBe(replayer.bytesInUse);
      }
    }),
    { numRuns: 25 },
  );
});
