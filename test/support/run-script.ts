import { BfcAllocator, encodeDump, VirtualDevice } from "bfc-sim";

const fieldsOf = (words) => Object.fromEntries(words.map((word) => word.split("=")));

/** Runs an oracle script through the public interface, and returns what the oracle would print. */
export function runScript(script, debugFields, onLoggedFailure?) {
  const [[, ...configWords], ...steps] = script
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  const config = fieldsOf(configWords);
  const output = [];
  const allocator = new BfcAllocator({
    limit: Number(config.limit),
    allowGrowth: config.growth !== "0",
    garbageCollection: config.gc === "1",
    fragmentationFraction: Number(config.fraction ?? 0),
    timingCounter: config.timing === "1",
    device: new VirtualDevice({
      capacity: Number(config.device ?? Infinity),
      base: config.base && Number(config.base),
      gap: Number(config.gap ?? 0),
      direction: config.down === "1" ? "down" : "up",
      coalesce: config.coalesce === "1",
    }),
    observer: {
      onRegionAdded: (address, size) => output.push(`map ${address} ${size}`),
      onRegionReturned: (address, size) => output.push(`unmap ${address} ${size}`),
    },
  });
  const live = new Map();
  for (const [verb, first, second, ...rest] of steps) {
    if (verb === "a") {
      const { op, step = 0, before = 0, log } = fieldsOf(rest);
      const address = allocator.allocate(Number(second), {
        opName: op,
        stepId: BigInt(step),
        freedBefore: Number(before),
      });
      live.set(first, address);
      output.push(`a ${first} ${address ?? 0} ${address === null ? 0 : allocator.allocatedSize(address)}`);
      if (log && address === null && second !== "0") onLoggedFailure?.(allocator, Number(second), op ?? null);
    }
    if (verb === "f") allocator.free(live.get(first));
    if (verb === "frontier") allocator.setSafeFrontier(Number(first));
    if (verb === "clear") allocator.clearStats();
    if (verb === "stats") output.push(`stats ${Object.values(allocator.stats).join(" ")}`);
    if (verb === "dump")
      output.push(`dump ${Buffer.from(encodeDump(allocator, { debugFields })).toString("base64")}`);
  }
  return `${output.join("\n")}\n`;
}
