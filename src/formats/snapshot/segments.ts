import { isCount } from "../../base/checks.js";
import { badInput } from "../../base/errors.js";
import type { Region } from "../../model/trace.js";
import type { Dict } from "./pickle.js";
import type { Stacks } from "./stacks.js";

export interface Block {
  address: number;
  size: number;
  requested: number;
  state: "used" | "pending" | "free";
  op: string;
}

/** A segment as it was when the snapshot was taken. */
export interface Segment extends Required<Region> {
  device: number;
  allocated: number;
  blocks: Block[];
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function countIn(dict: Dict, key: string): number {
  const value = dict[key];
  if (isCount(value)) return value;
  throw badInput(`the snapshot has an entry whose ${key} is not a whole number below 2^53`);
}

/** Streams are pointers and pools are pairs. Each gets a small number, and the default one 0. */
export class Numbering {
  private readonly numbers = new Map<unknown, number>([
    [0, 0],
    ["0,0", 0],
    [undefined, 0],
    [null, 0],
  ]);
  private count = 0;

  of(value: unknown): number {
    const key = Array.isArray(value)
      ? value
          .slice(0, 2)
          .map((part) => (typeof part === "number" ? part : 0))
          .join()
      : value;
    if (!this.numbers.has(key)) this.numbers.set(key, ++this.count);
    return this.numbers.get(key) as number;
  }
}

/** What all the parts of one snapshot share. */
export interface Names {
  stacks: Stacks;
  streams: Numbering;
  pools: Numbering;
}

/** The oldest files give no address for a block, and its frames in a history. */
export function segmentOf(item: unknown, { stacks, streams, pools }: Names): Segment {
  const segment = Object(item) as Dict;
  const address = countIn(segment, "address");
  let next = address;
  const blocks = listIn(segment.blocks).map((each): Block => {
    const block = Object(each) as Dict;
    const [start, size] = [
      block.address === undefined ? next : countIn(block, "address"),
      countIn(block, "size"),
    ];
    const latest = Object(listIn(block.history)[0]) as Dict;
    const state =
      block.state === "inactive" ? "free" : block.state === "active_allocated" ? "used" : "pending";
    next = start + size;
    return {
      address: start,
      size,
      requested: [block.requested_size, latest.real_size].find(isCount) ?? size,
      state,
      op: state === "free" ? "" : stacks.of(block.frames ?? latest.frames).op,
    };
  });
  return {
    device: isCount(segment.device) ? segment.device : 0,
    address,
    size: countIn(segment, "total_size"),
    allocated: isCount(segment.allocated_size) ? segment.allocated_size : 0,
    use: {
      isSmall: segment.segment_type === "small",
      isExpandable: segment.is_expandable === true,
      stream: streams.of(segment.stream),
      pool: pools.of(segment.segment_pool_id),
    },
    blocks,
  };
}
