import { BfcAllocator, checkInvariants, decodeDump, encodeDump } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeMessage } from "../../src/dump/codec.js";
import { NaiveModel } from "../support/naive-model.js";
import { allocatorFor, play, scenario } from "../support/scenarios.js";

const forAll = (check) => fc.assert(fc.property(scenario, check));
const dumpOf = (allocator) => decodeDump(encodeDump(allocator));
const sum = (chunks) => chunks.reduce((bytes, chunk) => bytes + chunk.size, 0n);
const chunksOf = (allocator) =>
  dumpOf(allocator).chunk.map((chunk) => ({
    ...chunk,
    address: Number(chunk.address),
    size: Number(chunk.size),
  }));

/** Plays a scenario, and keeps the regions as the device handed them out. */
function playWatchingRegions({ options, steps }) {
  let regions = [];
  const allocator = allocatorFor(options, {
    onRegionAdded(start, size) {
      const joined = options.device.coalesce && regions.find((region) => region.end === start);
      if (joined) joined.end += size;
      else regions.push({ start, end: start + size });
    },
    onRegionReturned(start) {
      regions = regions.filter((region) => region.start !== start);
    },
  });
  const { live } = play(allocator, steps);
  return { allocator, live, regions: regions.sort((a, b) => a.start - b.start) };
}

test("the public invariant check finds nothing after any step", () =>
  forAll(({ options, steps }) => {
    const allocator = allocatorFor(options);
    play(allocator, steps, () => expect(checkInvariants(allocator)).toEqual([]));
  }));

test("chunks tile their regions", () =>
  forAll((given) => {
    const { allocator, regions } = playWatchingRegions(given);
    const chunks = chunksOf(allocator);
    for (const { start, end } of regions) {
      let address = start;
      while (address < end) {
        expect(chunks[0].address).toBe(address);
        address += chunks.shift().size;
      }
      expect(address).toBe(end);
    }
    expect(chunks).toEqual([]);
  }));

test("live allocations hold their requests and never overlap", () =>
  forAll(({ options, steps }) => {
    const allocator = allocatorFor(options);
    const { live } = play(allocator, steps, (step, address) => {
      if (!address) return;
      expect(allocator.requestedSize(address)).toBe(step.bytes);
      expect(allocator.allocatedSize(address)).toBeGreaterThanOrEqual(step.bytes);
    });
    let end = 0;
    for (const address of live.sort((a, b) => a - b)) {
      expect(address).toBeGreaterThanOrEqual(end);
      end = address + allocator.allocatedSize(address);
    }
  }));

test("no two free chunks are neighbours in a region, unless the timing counter holds them apart", () =>
  forAll((given) => {
    const { allocator, regions } = playWatchingRegions({
      ...given,
      options: { ...given.options, timingCounter: false },
    });
    const chunks = chunksOf(allocator);
    const canMerge = (chunk) => chunk && !chunk.inUse;
    const startsRegion = (chunk) => regions.some(({ start }) => start === chunk.address);
    expect(
      chunks.filter((chunk, at) => canMerge(chunk) && canMerge(chunks[at - 1]) && !startsRegion(chunk)),
    ).toEqual([]);
  }));

test("bins and statistics agree with the chunks", () =>
  forAll(({ options, steps }) => {
    const allocator = allocatorFor(options);
    play(allocator, steps);
    const { chunk: chunks, binSummary, stats } = dumpOf(allocator);
    const binOf = ({ size }) => Math.min(20, (size / 256n).toString(2).length - 1);
    expect(binSummary).toHaveLength(21);
    for (const bin of binSummary) {
      const members = chunks.filter((chunk) => binOf(chunk) === bin.bin);
      const used = members.filter((chunk) => chunk.inUse);
      expect([bin.totalBytesInBin, bin.totalBytesInUse]).toEqual([sum(members), sum(used)]);
      expect([bin.totalChunksInBin, bin.totalChunksInUse]).toEqual([members.length, used.length].map(BigInt));
    }
    expect(chunks.map((chunk) => chunk.bin)).toEqual(
      chunks.map((chunk) => (chunk.inUse ? -1 : binOf(chunk))),
    );
    expect(stats.bytesInUse).toBe(sum(chunks.filter((chunk) => chunk.inUse)));
    expect(allocator.stats.poolBytes).toBe(Number(sum(chunks)));
  }));

test("the choice is the best fit, lowest address first", () =>
  forAll(({ options, steps }) => {
    // With the timing counter, a request first merges chunks, so the state before it does not tell.
    const allocator = allocatorFor({ ...options, timingCounter: false });
    let free = [];
    play(allocator, steps, ({ bytes }, address) => {
      const fits = free.filter((chunk) => bytes > 0 && chunk.size >= bytes);
      const [best] = fits.sort((a, b) => a.size - b.size || a.address - b.address);
      if (best) expect(address).toBe(best.address);
      free = chunksOf(allocator).filter((chunk) => !chunk.inUse);
    });
  }));

test("freeing everything leaves one chunk a region", () =>
  forAll(({ options, steps }) => {
    // A split under the timing counter can leave a stamped rest that no queue holds, in TensorFlow too.
    const { allocator, live, regions } = playWatchingRegions({
      options: { ...options, timingCounter: false },
      steps,
    });
    for (const address of live) allocator.free(address);
    const chunks = chunksOf(allocator).map(({ address, size }) => ({ start: address, end: address + size }));
    expect(chunks).toEqual(regions);
  }));

test("addresses, statistics and chunks equal the naive model's", () =>
  fc.assert(
    fc.property(scenario, ({ options, steps }) => {
      const allocator = allocatorFor(options);
      const model = new NaiveModel(options);
      expect(play(allocator, steps).addresses).toEqual(play(model, steps).addresses);
      expect(allocator.stats).toEqual(model.stats);
      expect(
        chunksOf(allocator).map((c) => [
          c.address,
          c.size,
          c.opName,
          ...[c.requestedSize, c.actionCount, c.freedAtCount].map(Number),
        ]),
      ).toEqual(
        model.chunks.map((c) => [
          c.address,
          c.size,
          c.opName ?? "UNKNOWN",
          c.requested,
          c.action,
          c.inUse ? 0 : c.stamp,
        ]),
      );
    }),
    { numRuns: fc.readConfigureGlobal().numRuns * 5 },
  ));

test.each(["binary", "json", "text"])("a dump round-trips through its %s form", (encoding) =>
  forAll(({ options, steps }) => {
    const allocator = allocatorFor(options);
    play(allocator, steps);
    const message = decodeDump(encodeDump(allocator, { encoding }), { encoding });
    expect(Buffer.compare(encodeMessage(message, "binary"), encodeDump(allocator))).toBe(0);
  }),
);

test("watching changes nothing", () =>
  forAll(({ options, steps }) => {
    const seen = [];
    const everyHook = new Proxy(
      {},
      { get: (_, hook) => (address) => hook === "onAllocate" && seen.push(address) },
    );
    const watched = allocatorFor(options, everyHook);
    const unwatched = allocatorFor(options);
    const { addresses } = play(unwatched, steps);
    expect(play(watched, steps).addresses).toEqual(addresses);
    expect(seen).toEqual(addresses.filter((address) => address !== null));
    expect(Buffer.compare(encodeDump(watched), encodeDump(unwatched))).toBe(0);
  }));

test("a crowded size class stays ordered and balanced", () =>
  fc.assert(
    fc.property(
      fc.array(fc.nat(7), { minLength: 300, maxLength: 300 }),
      fc.shuffledSubarray([...Array(600).keys()], { minLength: 400 }),
      (extras, order) => {
        // Sizes within a thirty-second of each other share one tree. Freeing a spacer cuts nodes from its middle.
        const allocator = new BfcAllocator({ limit: 2 ** 30, allowGrowth: false });
        const blocks = extras.flatMap((extra) => [
          allocator.allocate(65536 + extra * 256),
          allocator.allocate(1),
        ]);
        const spacersLast = order.toSorted((a, b) => (a % 2) - (b % 2));
        spacersLast.forEach((index, done) => {
          allocator.free(blocks[index]);
          if (done % 16 === 0) expect(checkInvariants(allocator)).toEqual([]);
        });
      },
    ),
    { numRuns: 20 },
  ));
