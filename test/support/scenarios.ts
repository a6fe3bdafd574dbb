import { BfcAllocator, VirtualDevice } from "bfc-sim";
import fc from "fast-check";

const MiB = 2 ** 20;

/** Every option, at three scales, with sizes that tie, fill the pool and overflow it. */
export const scenario = fc.constantFrom(256, MiB / 2, 2 ** 36).chain((unit) =>
  fc.record({
    options: fc.record({
      limit: fc
        .tuple(fc.integer({ min: 4, max: 90 }), fc.constantFrom(0, 0, 77))
        .map(([n, odd]) => n * unit + odd),
      allowGrowth: fc.boolean(),
      garbageCollection: fc.boolean(),
      fragmentationFraction: fc.constantFrom(0, 0, 1e-18, 0.02, 0.3),
      timingCounter: fc.boolean(),
      device: fc.record({
        capacity: fc.oneof(
          fc.constant(Infinity),
          fc.integer({ min: 1, max: 60 }).map((n) => n * unit),
        ),
        base: fc.constantFrom(2 ** 50, 2 ** 50 + 64),
        gap: fc.constantFrom(0, 0, 4096),
        direction: fc.constantFrom("up", "down"),
        coalesce: fc.boolean(),
      }),
    }),
    steps: fc.array(
      fc.oneof(
        {
          weight: 10,
          arbitrary: fc.record({
            bytes: fc
              .tuple(fc.constantFrom(0, 1, 1, 1, 2, 2, 3, 4, 7, 16), fc.constantFrom(0, 0, 1, 255, unit / 2))
              .map(([n, less]) => Math.max(0, n * unit - less)),
            opName: fc.constantFrom("conv", "añadir", undefined),
            freedBefore: fc.constantFrom(0, 0, 0, 2, 9),
          }),
        },
        { weight: 8, arbitrary: fc.record({ free: fc.nat(40) }) },
        { weight: 1, arbitrary: fc.record({ frontier: fc.nat(40) }) },
        { weight: 1, arbitrary: fc.constant({ clear: true }) },
      ),
      { maxLength: 120, size: "max" },
    ),
  }),
);

export function allocatorFor(options, observer = null) {
  return new BfcAllocator({ ...options, device: new VirtualDevice(options.device), observer });
}

/** Plays steps on anything shaped like an allocator. `afterStep` gets each step and its address. */
export function play(allocator, steps, afterStep?) {
  const live = [];
  const addresses = [];
  for (const step of steps) {
    let address: number | null | undefined;
    if ("bytes" in step) {
      address = allocator.allocate(step.bytes, { opName: step.opName, freedBefore: step.freedBefore });
      addresses.push(address);
      if (address !== null) live.push(address);
    }
    if ("free" in step && live.length > 0) allocator.free(live.splice(step.free % live.length, 1)[0]);
    if ("frontier" in step) allocator.setSafeFrontier(step.frontier);
    if ("clear" in step) allocator.clearStats();
    afterStep?.(step, address);
  }
  return { live, addresses };
}
