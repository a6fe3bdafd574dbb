import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { BfcAllocator, BfcError, checkInvariants, decodeDump, encodeDump, VirtualDevice } from "bfc-sim";
import { describe, expect, test } from "vitest";
import { ENGINE } from "../../src/allocator/engine.js";
import { digest } from "../oracle/oracle.js";
import { fixture } from "../support/files.js";
import { runScript } from "../support/run-script.js";

const BASE = 0x7f0000000000;
const MiB = 2 ** 20;
const TiB = 2 ** 40;
const sizes = (allocator) => decodeDump(encodeDump(allocator)).chunk.map((chunk) => Number(chunk.size));

test.each(JSON.parse(gunzipSync(readFileSync(fixture("oracle-answers.json.gz")))))(
  "gives the oracle's recorded answer to $name",
  ({ script, released, debug }) => {
    expect(digest(runScript(script, false))).toBe(released);
    expect(digest(runScript(script, true))).toBe(debug);
  },
);

test.each([
  [2048, 1024, 1024],
  [1792, 1024, 1792],
  [428 * MiB, 300 * MiB, 300 * MiB],
  [428 * MiB - 256, 300 * MiB, 428 * MiB - 256],
])("the split rule: a chunk of %i serves %i with %i", (limit, bytes, served) => {
  const allocator = new BfcAllocator({ limit, allowGrowth: false });
  expect(allocator.allocatedSize(allocator.allocate(bytes))).toBe(served);
});

test("zero bytes is null and maps nothing, and freeing that null does nothing", () => {
  const allocator = new BfcAllocator({ limit: MiB });
  allocator.free(allocator.allocate(0));
  expect(Object.values(allocator.stats)).toEqual([0, 0, 0, 0, 0, 0]);
});

test("allocation ids count successes, and go on through clearStats", () => {
  const allocator = new BfcAllocator({ limit: MiB });
  const addresses = Array.from({ length: 200 }, () => {
    allocator.allocate(2 * MiB);
    allocator.clearStats();
    return allocator.allocate(1);
  });
  expect(addresses.map((address) => allocator.allocationId(address))).toEqual(
    addresses.map((_, at) => at + 1),
  );
});

test("a pool of 64 TiB is exact to the byte", () => {
  const allocator = new BfcAllocator({ limit: 64 * TiB, allowGrowth: false });
  // These addresses differ only above bit 40.
  const blocks = Array.from({ length: 63 }, () => allocator.allocate(TiB - 255));
  expect(blocks).toEqual(blocks.map((_, at) => BASE + at * TiB));
  expect(allocator.allocate(1)).toBe(BASE + 63 * TiB);
  expect(allocator.allocate(TiB)).toBeNull();
  for (const address of [...blocks, BASE + 63 * TiB]) allocator.free(address);
  expect(allocator.allocate(64 * TiB)).toBe(BASE);
});

test("the largest safe limit works with growth", () => {
  const allocator = new BfcAllocator({ limit: Number.MAX_SAFE_INTEGER });
  expect(allocator.allocate(1)).toBe(BASE);
  expect(allocator.allocate(TiB)).toBe(BASE + 2 * MiB);
  expect(allocator.allocate(Number.MAX_SAFE_INTEGER)).toBeNull();
  expect(allocator.stats.poolBytes).toBe(TiB + 2 * MiB);
});

test("the observer hears each decision in order", () => {
  const heard = [];
  const observer = new Proxy(
    {},
    {
      get:
        (_, hook) =>
        (...values) =>
          heard.push([hook, ...values].join(" ")),
    },
  );
  const allocator = new BfcAllocator({ limit: 1024, device: new VirtualDevice({ base: 1000 }), observer });
  allocator.free(allocator.allocate(10));
  allocator.allocate(2000);
  expect(heard).toEqual([
    "onRequest 10 256",
    "onExtend 256 1024",
    "onRegionAdded 1000 1024 false",
    "onChoose 1000 1024",
    "onSplit 1000 256 768",
    "onAllocate 1000 256 10",
    "onFree 1000 256",
    "onMerge 1000 256 768",
    "onRequest 2000 2048",
    "onExtend 2048 0",
    "onFailure 2000 2048",
  ]);
});

test.each([
  ["does not start where", ({ pool }) => pool.chunks.setAddress(1, BASE + 512)],
  ["bytes in use differ", (engine) => Object.assign(engine, { bytesInUse: 0 })],
  ["in no bin", ({ pool }) => pool.bins.remove(1)],
  ["should have merged", ({ pool }) => pool.bins.add(0)],
])("the invariant check reports a chunk that %s", (words, corrupt) => {
  const allocator = new BfcAllocator({ limit: MiB });
  allocator.allocate(1);
  corrupt(allocator[ENGINE]);
  expect(checkInvariants(allocator).join()).toContain(words);
});

describe("TensorFlow's faults are not reproduced", () => {
  test("a device that keeps refusing 2560 bytes or less ends the back-off", () => {
    const refused = [];
    const allocator = new BfcAllocator({
      limit: 2560,
      device: new VirtualDevice({ capacity: 1024 }),
      observer: { onRegionRefused: (size) => refused.push(size) },
    });
    expect(allocator.allocate(1024)).toBe(BASE);
    expect(refused).toEqual([2560, 2304, 2048, 1792, 1536, 1280]);
    expect(allocator.allocate(1)).toBeNull();
  });

  test("the next-region size saturates", () => {
    // A device that grants only the smallest region makes each allocation double the size once more.
    let regions = 0;
    const device = {
      coalesce: false,
      map: (bytes) => (bytes === 256 ? BASE + 256 * regions++ : null),
      unmap() {},
    };
    const allocator = new BfcAllocator({ limit: 2 ** 30, device });
    for (let count = 0; count < 1100; count++) expect(allocator.allocate(1)).toBe(BASE + 256 * count);
    expect(allocator[ENGINE].growth.nextRegionSize).toBe(2 ** 63);
  });

  test("collection drops the queued chunks of a returned region", () => {
    const allocator = new BfcAllocator({ limit: 8 * MiB, garbageCollection: true, timingCounter: true });
    for (const address of [1, 1, 1].map((bytes) => allocator.allocate(bytes))) allocator.free(address);
    expect(allocator.allocate(7 * MiB, { freedBefore: 1 })).toBe(BASE + 2 * MiB);
    allocator.setSafeFrontier(10);
    expect(allocator.allocate(MiB)).toBeNull();
    expect(sizes(allocator)).toEqual([8 * MiB]);
    expect(checkInvariants(allocator)).toEqual([]);
  });

  test("a waste cap of 0 splits off no empty chunk", () => {
    const allocator = new BfcAllocator({ limit: 1024, fragmentationFraction: 1e-9 });
    allocator.allocate(768);
    allocator.allocate(256);
    expect(sizes(allocator)).toEqual([768, 256]);
  });
});

describe("misuse is a typed error, and changes nothing", () => {
  const badSizes = [-1, 1.5, Number.NaN, Infinity, 2 ** 53, "8", 8n, null, undefined];
  test.each([
    ...badSizes.map((bytes) => [`the size ${bytes}`, "invalid-size", (a) => a.allocate(bytes)]),
    ["a double free", "invalid-address", (a) => a.free(BASE)],
    ["a foreign address", "invalid-address", (a) => a.free(12345)],
    ["an address inside a chunk", "invalid-address", (a) => a.free(BASE + 257)],
    ["an address as text", "invalid-address", (a) => a.free(String(BASE + 256))],
    ["an address as a bigint", "invalid-address", (a) => a.free(BigInt(BASE + 256))],
    ["no address", "invalid-address", (a) => a.free()],
    ["the size of a freed chunk", "invalid-address", (a) => a.allocatedSize(BASE)],
    ["a negative freedBefore", "invalid-option", (a) => a.allocate(1, { freedBefore: -1 })],
    ["a step past 64 bits", "invalid-option", (a) => a.allocate(1, { stepId: 2n ** 64n })],
    ["a fractional step", "invalid-option", (a) => a.allocate(1, { stepId: 0.5 })],
    ["an op name that is no text", "invalid-option", (a) => a.allocate(1, { opName: 5 })],
    ["a NaN frontier", "invalid-option", (a) => a.setSafeFrontier(Number.NaN)],
  ])("%s", (_, code, misuse) => {
    const allocator = new BfcAllocator({ limit: MiB });
    const first = allocator.allocate(1);
    allocator.allocate(1);
    allocator.free(first);
    const before = encodeDump(allocator);
    expect(() => misuse(allocator)).toThrow(expect.objectContaining({ name: "BfcError", code }));
    expect(encodeDump(allocator)).toEqual(before);
    allocator.free(BASE + 256);
    expect(allocator.allocate(MiB)).toBe(BASE);
  });

  test.each([
    undefined,
    {},
    { limit: -1 },
    { limit: 0.5 },
    { limit: Infinity },
    { limit: "1GiB" },
    { limit: 1, fragmentationFraction: -0.1 },
    { limit: 1, fragmentationFraction: Number.NaN },
    { limit: 1, allowGrowth: "no" },
    { limit: 1, name: 7 },
    { limit: 1, device: {} },
    { limit: 1, growth: false },
  ])("the options %j", (options) => expect(() => new BfcAllocator(options)).toThrow(BfcError));

  test.each([{ capacity: -1 }, { base: 0.5 }, { gap: -256 }, { direction: "left" }])(
    "the device %j",
    (options) => expect(() => new VirtualDevice(options)).toThrow(BfcError),
  );
});

test.each([
  ["a misspelt option of allocate", () => new BfcAllocator({ limit: 1024 }).allocate(1, { op: "conv" })],
  ["a misspelt hook", () => new BfcAllocator({ limit: 1024, observer: { onSpilt() {} } })],
  ["a hook that is no function", () => new BfcAllocator({ limit: 1024, observer: { onSplit: 1 } })],
  [
    "a device that maps nothing",
    () => new BfcAllocator({ limit: 1024, device: { map() {}, unmap() {} } }).allocate(1),
  ],
  ["checking something else", () => checkInvariants({})],
])("%s is a typed error", (_, misuse) => {
  expect(misuse).toThrow(expect.objectContaining({ code: "invalid-option" }));
});
