import { checkDump, encodeDump, readTraces, replay } from "bfc-sim";
import { arbitraryDump, arbitrarySettings, arbitraryTrace } from "bfc-sim/fast-check";
import fc from "fast-check";
import { expect, test } from "vitest";

test("arbitrary dumps are valid, and arbitrary traces replay under arbitrary settings", () => {
  fc.assert(fc.property(arbitraryDump(), ({ message }) => checkDump(message).length === 0));
  fc.assert(
    fc.property(
      arbitraryTrace(),
      arbitrarySettings(),
      (trace, settings) => replay(trace, settings).events === trace.events,
    ),
  );
});

test("a counterexample shrinks to a few readable lines", () => {
  const { counterexample } = fc.check(
    fc.property(arbitraryDump(), ({ message }) => message.chunk.length < 3),
  );
  expect(fc.stringify(counterexample[0])).toMatch(/event,id,bytes\nalloc,0,1\nalloc,1,1\n$/);
});

test.each([undefined, ["two-ended", "two-ended-swapped"]])(
  "under the rules %s, a sample's figures are its dump's, and its printed trace leaves that dump",
  async (rules) => {
    await fc.assert(
      fc.asyncProperty(arbitraryDump({ rules }), async (sample) => {
        const { bytes, message, figures, trace } = sample;
        expect(figures).toMatchObject({
          chunks: message.chunk.length,
          bytesInUse: Number(message.stats.bytesInUse),
          contiguousRanges: message.chunk.length - touching(message.chunk).length,
        });
        fc.pre(trace.events > 0);
        const text = fc.stringify(sample);
        const result = replay((await readTraces(Buffer.from(text)))[0]);
        const debugFields = !text.includes("released build");
        expect(Buffer.from(encodeDump(result, { debugFields })).equals(bytes)).toBe(true);
        expect(result.failures).toBe(figures.verdict === null ? 0 : 1);
      }),
    );
  },
);

test("no trace is longer than was asked for", () => {
  fc.assert(fc.property(arbitraryTrace({ maxEvents: 7 }), ({ events }) => events <= 7));
});

/** Each chunk that starts where another ends, with that one. */
function touching(chunks) {
  return chunks
    .slice(1)
    .flatMap((upper, at) =>
      chunks[at].address + chunks[at].size === upper.address ? [[chunks[at], upper]] : [],
    );
}
const live = (chunks) => chunks.filter(({ inUse }) => inUse);

const FALSE_BELIEFS = {
  "chunks are contiguous": ({ message: { chunk } }) => touching(chunk).length >= chunk.length - 1,
  "there are 200 chunks at most": ({ message }) => message.chunk.length <= 200,
  "addresses are multiples of 256": ({ message }) =>
    message.chunk.every(({ address }) => address % 256n === 0n),
  "a step id fits in a number": ({ message }) =>
    message.chunk.every(({ stepId }) => BigInt(Number(stepId)) === stepId),
  "a live chunk has an action count": ({ message }) =>
    live(message.chunk).every(({ actionCount }) => actionCount > 0n),
  "op names are ASCII": ({ message }) => message.chunk.every(({ opName }) => /^[ -~]*$/.test(opName)),
  "the fragmentation metric is a number": ({ message }) => !Number.isNaN(message.stats.fragmentationMetric),
  "free chunks never touch": ({ message }) =>
    touching(message.chunk).every(([lower, upper]) => lower.inUse || upper.inUse),
  "a free chunk has no requested size": ({ message }) =>
    message.chunk.every(({ inUse, requestedSize }) => inUse || requestedSize === 0n),
  "padding is less than 256 bytes": ({ message }) =>
    live(message.chunk).every(({ size, requestedSize }) => size - requestedSize < 256n),
  "a request fails only when too little is free": ({ figures }) => figures.verdict !== "fragmentation",
  "no request has failed": ({ figures }) => figures.verdict === null,
};

test.each(Object.entries(FALSE_BELIEFS))(
  "a default run refutes that %s, at each of 20 seeds",
  (_, belief) => {
    const survives = (seed) =>
      !fc.check(fc.property(arbitraryDump(), belief), { seed, numRuns: 100, endOnFailure: true }).failed;
    expect(Array.from({ length: 20 }, (_, seed) => seed).filter(survives)).toEqual([]);
  },
);
