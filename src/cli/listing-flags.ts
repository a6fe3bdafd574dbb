import { type Command, Option } from "commander";
import { familyOf } from "../families/families.js";
import type { Snapshot } from "../model/snapshot.js";
import { type ChunkOrder, listChunks } from "../questions/inspect/chunk-list.js";
import type { Listing } from "../questions/inspect/inspection.js";
import { section } from "./terminal.js";
import { binTable, type ColumnChoices, chunkTable, historyTable } from "./views/chunk-tables.js";

/** The lists that TensorFlow's `bfc_dump_reader` prints, under its spellings as well as ours. */
export interface ListingFlags extends ColumnChoices {
  byAddress?: boolean;
  bySize?: boolean;
  byAction?: boolean;
  op?: string;
  chunkType?: "U" | "F" | "A";
  bins?: boolean;
  sizeHistory?: boolean;
}

const SWITCH_WITH_VALUE =
  /^(--(?:by_addr|by_size|by_ac|by_age|freed_at|size_history))=(?:(true|1)|false|0)$/i;

export function addListingFlags(command: Command): Command {
  const options = [
    new Option("--by_addr, --by-address", "list chunks by address, with gaps"),
    new Option("--by_size, --by-size", "list chunks, largest first"),
    new Option("--by_ac, --by-action", "list chunks, oldest first"),
    new Option("--op_name, --op <pattern>", "only chunks whose op matches a regular expression"),
    new Option("--chunk_type, --chunk-type <type>", "only used, free or all chunks").choices(["U", "F", "A"]),
    new Option("--by_age, --age", "show each chunk's age in actions (the default)"),
    new Option("--no-age", "show its action count instead"),
    new Option("--freed_at, --freed-at", "show freed-at counts, even if all are 0"),
    new Option("--bins", "show the bin table, as a dump does by default"),
    new Option("--size_history, --size-history", "list the bytes in use after each recent action"),
  ];
  for (const option of options) command.addOption(option.helpGroup("Lists:"));
  return command;
}

/** `bfc_dump_reader` also takes its switches as `--by_addr=true` and `--by_age=false`. */
export function withPlainSwitches(args: string[]): string[] {
  // What follows -- is a job's own, or a file's name.
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.flatMap((arg, at) => {
    if (at > end) return arg;
    const [, name, isOn] = SWITCH_WITH_VALUE.exec(arg) ?? [];
    if (name === undefined || isOn) return name ?? arg;
    return name === "--by_age" ? "--no-age" : [];
  });
}

export function wantsLists(flags: ListingFlags): boolean {
  return ordersOf(flags).length > 0 || Boolean(flags.bins || flags.sizeHistory);
}

export function* listingView(snapshot: Snapshot, flags: ListingFlags): Generator<string> {
  const { chunks, history, source } = snapshot;
  if (flags.bins || (source === "dump" && chunks?.length && familyOf(snapshot).hasBins)) {
    yield* section(
      "Bins that hold chunks",
      snapshot.complete && chunks ? binTable(chunks) : ["Not every chunk is listed."],
    );
  }
  const lacksNames = flags.op !== undefined && !chunks?.some((chunk) => chunk.op !== null);
  const none =
    chunks === null
      ? "The text lists no chunks."
      : lacksNames
        ? "None: no chunk has an op's name. The run's profile gives them names."
        : "None.";
  for (const order of ordersOf(flags)) {
    const rows = listChunks(snapshot, order, listingOf(flags));
    yield* section(`Chunks by ${order}`, rows.length > 0 ? chunkTable(rows, snapshot, flags) : [none]);
  }
  if (flags.sizeHistory) {
    yield* section(
      "Size history",
      history.length > 0 ? historyTable(history) : ["Only the dump of a debug build has one."],
    );
  }
}

export function listingOf(flags: ListingFlags): Listing {
  const { op, chunkType = "A", bins, sizeHistory } = flags;
  return {
    order: ordersOf(flags)[0],
    op,
    inUse: chunkType === "A" ? undefined : chunkType === "U",
    bins,
    sizeHistory,
  };
}

/** A filter with no order lists by address. */
function ordersOf({ byAddress, bySize, byAction, op, chunkType, freedAt, age }: ListingFlags): ChunkOrder[] {
  const orders = ([bySize && "size", byAction && "action"] as const).filter(
    (order) => typeof order === "string",
  );
  const isImplied =
    orders.length === 0 && (op !== undefined || chunkType !== undefined || freedAt || age !== undefined);
  return byAddress || isImplied ? ["address", ...orders] : orders;
}
