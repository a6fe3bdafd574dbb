import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { CachingAllocator, VirtualDevice } from "bfc-sim";
import { CACHING_ENGINE } from "../../src/allocator/torch/engine.js";
import { roundRequest } from "../../src/allocator/torch/sizes.js";
import { blockViews } from "../../src/dump/cache-state.js";
import { corpus, fixture, hasCorpus } from "./files.js";

const MiB = 2 ** 20;
const BASE = 0x400000000000;
const optionsOf = (words) => Object.fromEntries(words.map((word) => word.split(/=(.*)/).slice(0, 2)));

/** The stand-in's driver that takes the top of the highest gap. */
function reusingDevice(capacity) {
  const memory = new VirtualDevice({ capacity });
  let ranges = [];
  const reserve = (bytes) => {
    const top = [BASE, ...ranges.map(([start]) => start)]
      .sort((a, b) => b - a)
      .find((end) => ranges.every(([from, to]) => to <= end - bytes || from >= end));
    ranges.push([top - bytes, top]);
    return top - bytes;
  };
  return {
    coalesce: false,
    reserve,
    back: (address, bytes) => memory.back(address, bytes),
    map: (bytes) => (memory.back(0, bytes) ? reserve(bytes) : null),
    unmap: (address, bytes) => memory.unmap(address, bytes),
    /** Keeps only the ranges that the allocator still has. */
    keep: (starts) => {
      ranges = ranges.filter(([start]) => starts.has(start));
    },
    get free() {
      return memory.free;
    },
  };
}

/** What PyTorch's oracle prints for a script, less its messages. */
export function answerOf(script) {
  const [[, ...first], ...lines] = script
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  const config = optionsOf(first);
  const capacity = (config.capacity_mib - config.taken_mib) * MiB;
  const device =
    config.addresses === "reused"
      ? reusingDevice(capacity)
      : new VirtualDevice({ capacity, base: BASE, direction: config.addresses === "rising" ? "up" : "down" });
  const [added, returned] = /expandable_segments:True/.test(config.conf ?? "")
    ? ["map", "unmap"]
    : ["alloc", "free"];
  let said = [];
  const allocator = new CachingAllocator({
    limit: config.capacity_mib * MiB,
    allocConf: config.conf,
    memoryFraction: config.fraction && Number(config.fraction),
    device,
    observer: {
      onRegionAdded: (address, size) => said.push(`segment_${added} ${address} ${size}`),
      onRegionReturned: (address, size) => said.push(`segment_${returned} ${address} ${size}`),
    },
  });
  const engine = allocator[CACHING_ENGINE];
  const { reserve } = device;
  if (device.keep) {
    const map = device.map;
    const tidy = () => device.keep(new Set(Array.from(engine.cache.segments, ({ address }) => address)));
    device.reserve = (bytes) => tidy() ?? reserve(bytes);
    device.map = (bytes) => tidy() ?? map(bytes);
  }
  const [addresses, pending, output] = [new Map(), new Map(), []];
  const pendingAddresses = () =>
    new Set(blockViews(allocator).flatMap((block) => (block.isPending ? block.address : [])));
  const commands = {
    a([id, bytes, ...rest]) {
      const address = allocator.allocate(Number(bytes), { stream: Number(optionsOf(rest).stream ?? 0) });
      if (address !== null) addresses.set(id, address);
      else if (bytes > 0) said.push(`oom ${roundRequest(Number(bytes), engine.options.conf)} ${device.free}`);
      said.push(`a ${id} ${address ?? 0} ${address === null ? 0 : allocator.allocatedSize(address)}`);
    },
    f([id]) {
      const address = addresses.get(id) ?? null;
      addresses.delete(id);
      allocator.free(address);
      if (pendingAddresses().has(address)) pending.set(id, address);
    },
    record_stream: ([id, stream]) =>
      addresses.has(id) && allocator.recordStream(addresses.get(id), Number(stream)),
    busy: ([stream]) => allocator.setBusy(Number(stream), true),
    idle: ([stream]) => allocator.setBusy(Number(stream), false),
    empty_cache: () => allocator.emptyCache(),
    stats() {
      const figures = Object.entries(allocator.stats).map(
        ([name, value]) => `${name.replace(/[A-Z]/, (letter) => `_${letter.toLowerCase()}`)}=${value}`,
      );
      said.push(`stats ${figures.join(" ")}`);
    },
    dump() {
      for (const { startsRegion, address, stream, isSmall, isPending, inUse, size } of blockViews(
        allocator,
      )) {
        if (startsRegion) said.push(`segment ${address} ${stream} ${isSmall ? "small" : "large"}`);
        said[said.length - 1] += ` ${isPending ? "p" : inUse ? "u" : "f"}${size}`;
      }
    },
  };
  for (const [command, ...words] of lines) {
    said = [];
    commands[command](words);
    const still = pending.size > 0 && pendingAddresses();
    const completed = [...pending]
      .flatMap(([id, address]) => (still.has(address) ? [] : id))
      .sort((a, b) => a - b);
    for (const id of completed) pending.delete(id);
    if (completed.length > 0) output.push(`completed ${completed.join(" ")}`);
    output.push(...said);
  }
  return output;
}

export const linesOf = (answer) =>
  answer.split("\n").filter((line) => line !== "" && !line.startsWith("message "));

/** Scripts with the real allocator's answers: all of them where the corpus is at hand, and otherwise a share. */
export const scripts = JSON.parse(
  gunzipSync(
    readFileSync(hasCorpus ? join(corpus, "torch/scripts.json.gz") : fixture("torch/scripts.json.gz")),
  ),
);

/** Each message in an answer, with the true figures, which are added up from the answer's other lines. */
export function failuresOf({ script, answer }) {
  const config = optionsOf(script.split("\n")[0].split(" ").slice(1));
  const fraction = Number(config.fraction ?? /memory_fraction:([\d.]+)/.exec(config.conf ?? "")?.[1] ?? 1);
  const cap = fraction < 1 ? Math.trunc(fraction * config.capacity_mib * MiB) : Infinity;
  const [failures, live, printed] = [[], new Map(), answer.split("\n")];
  let [at, reserved, oom] = [0, 0, null];
  for (const line of script.trim().split("\n")) {
    const [command, id] = line.split(" ");
    if (command === "f") live.delete(id);
    for (let words = []; command === "a" && words[0] !== "a"; at++) {
      words = printed[at].split(" ");
      if (/^segment_(?:alloc|map)$/.test(words[0])) reserved += Number(words[2]);
      if (/^segment_(?:free|unmap)$/.test(words[0])) reserved -= Number(words[2]);
      if (words[0] === "oom") oom = { request: Number(words[1]), deviceFree: Number(words[2]) };
      if (words[0] === "a") live.set(id, Number(words[3]));
      if (words[0] !== "message") continue;
      const inUse = [...live.values()].reduce((sum, size) => sum + size, 0);
      failures.push({
        ...oom,
        message: words.slice(1).join(" "),
        inUse,
        reserved,
        cap,
        taken: Number(config.taken_mib),
      });
    }
  }
  return failures;
}
