import { SMALL_SEGMENT_SIZE } from "../../allocator/torch/sizes.js";
import { type Extent, endOf } from "../../base/extents.js";
import type { Region } from "../../model/trace.js";

/** Memory that the driver gave, or took back, after so many events. */
export interface Exchange extends Extent {
  isAdded: boolean;
  isExpandable: boolean;
  stream: number;
  event: number;
}

type Used = Required<Region>;

/** The segments before a trace, from those after it: each exchange is undone, the last first. */
export function regionsBefore(atEnd: readonly Used[], exchanges: readonly Exchange[]): Used[] {
  const plain = ({ address, size, use }: Used): Used => ({ address, size, use });
  const ordinary = new Map(
    atEnd.filter(({ use }) => !use.isExpandable).map((each) => [each.address, plain(each)]),
  );
  let runs = atEnd.filter(({ use }) => use.isExpandable).map(plain);
  /** The last pages that were seen of each list. They show the size class of others near them. */
  let seen = runs;
  for (const exchange of exchanges.toReversed()) {
    const { address, size, isAdded, isExpandable, stream } = exchange;
    if (!isExpandable && isAdded) ordinary.delete(address);
    else if (!isExpandable)
      ordinary.set(address, {
        address,
        size,
        use: { isSmall: size === SMALL_SEGMENT_SIZE, isExpandable, stream, pool: 0 },
      });
    else if (isAdded) runs = runs.flatMap((run) => without(run, exchange));
    else {
      seen = [...runs, ...seen.filter(({ use }) => !runs.some((run) => run.use === use))];
      runs = withRun(runs, { address, size, use: useNear(exchange, seen) });
    }
  }
  return [...ordinary.values(), ...runs].sort((a, b) => a.address - b.address);
}

function without(run: Used, part: Extent): Used[] {
  if (endOf(run) <= part.address || run.address >= endOf(part)) return [run];
  return [
    { ...run, size: part.address - run.address },
    { ...run, address: endOf(part), size: endOf(run) - endOf(part) },
  ].filter(({ size }) => size > 0);
}

function withRun(runs: readonly Used[], added: Used): Used[] {
  const touches = (run: Used): boolean => endOf(run) === added.address || run.address === endOf(added);
  const joined = [added, ...runs.filter(touches)];
  const [address, end] = [Math.min(...joined.map((run) => run.address)), Math.max(...joined.map(endOf))];
  return [...runs.filter((run) => !touches(run)), { ...added, address, size: end - address }];
}

/** A large page is 20 MiB, so any other size is of small pages. Otherwise they belong with the nearest of their stream. */
function useNear({ address, size, stream }: Exchange, runs: readonly Used[]): Used["use"] {
  const isSurelySmall = size % (10 * SMALL_SEGMENT_SIZE) !== 0;
  const distance = (run: Used): number => Math.max(0, run.address - address - size, address - endOf(run));
  const [nearest] = runs
    .filter(({ use }) => use.stream === stream && (use.isSmall || !isSurelySmall))
    .sort((a, b) => distance(a) - distance(b));
  // Small pages lie close together, and the segments of two lists a whole card apart.
  const isNear = nearest && (!nearest.use.isSmall || distance(nearest) < 2 ** 31);
  return isNear ? nearest.use : { isSmall: isSurelySmall, isExpandable: true, stream, pool: 0 };
}
