import { groupBy, present } from "../../base/arrays.js";
import { Origins } from "../../model/origin.js";
import type { Program, Request } from "../../model/program.js";
import type { Activity, Thread } from "./activities.js";
import type { Compiled, NamedRequest } from "./hlo/compiled.js";
import * as column from "./memory-events.js";

const HOST_COPY = "copy from the host";

/** A run of a program that made only some of its requests, and launched nothing. */
export interface Unfinished {
  rows: number[];
  /** When it gave up. */
  end: number;
  remainders: Request[][];
  programs: Program[];
  /** Whether the profile says which function it was of. */
  isNamed: boolean;
}

/** The programs that a run may have been of, and what they agree that its requests were. */
interface Match extends Pick<Unfinished, "remainders" | "programs"> {
  requests: RequestNames["requests"];
}

/** What the programs of a profile tell of its allocations. */
export class RequestNames {
  /** By row. It is empty for a profile with no programs. */
  readonly requests: (Omit<NamedRequest, "bytes"> | undefined)[] = [];
  readonly programs: (Program | undefined)[] = [];
  readonly unfinished: Unfinished[] = [];
  /** The names of the programs that ran and could not be read, and of those that could not be told from another. */
  readonly unread = new Set<string>();
  readonly tied = new Set<string>();
  private readonly events: column.MemoryEvents;
  private readonly byName: Map<string, Compiled[]>;
  /** Steps repeat, so each list of sizes is looked up once. */
  private readonly matches = new Map<string, Match>();

  constructor(events: column.MemoryEvents) {
    this.events = events;
    this.byName = groupBy(events.compiled, ({ name }) => name);
    for (const thread of events.threads) this.nameThread(thread);
  }

  private nameThread({ activities, firstRow, endRow }: Thread): void {
    const { events } = this;
    const timeOf = (row: number): number => events.get(row, column.TIME);
    const rows = Array.from({ length: endRow - firstRow }, (_, at) => firstRow + at)
      .filter((row) => events.get(row, column.IS_FREE) === 0)
      .sort((a, b) => timeOf(a) - timeOf(b));
    // An activity comes after those that enclose it, and so has the last word.
    activities.sort((a, b) => a.start - b.start || b.end - a.end);
    let [first, call]: [number, Activity | null] = [0, null];
    activities.forEach((activity, at) => {
      const { kind, detail, start, end } = activity;
      if (kind === "called") call = activity;
      if (kind === "called") return;
      while (first < rows.length && timeOf(rows[first]) < start) first++;
      let last = first;
      while (last < rows.length && timeOf(rows[last]) <= end) last++;
      const own = rows.slice(first, last);
      if (kind === "built") {
        const launch = activities[at + 1]?.kind === "launched" ? activities[at + 1] : null;
        this.nameRun(
          own,
          launch?.detail ?? (call && call.end >= end ? call.detail : null),
          launch ? null : end,
        );
        return;
      }
      const [, type = "", lengths = ""] = (kind === "copy" && /^(\w{1,20})(\[.*)/.exec(detail)) || [];
      for (const row of own)
        this.requests[row] = { op: kind === "copy" ? HOST_COPY : `${detail}/scratch`, type, lengths };
    });
  }

  private nameRun(rows: number[], name: string | null, diedAt: number | null): void {
    if (rows.length === 0 && diedAt === null) return;
    const sizes = rows.map((row) => this.events.get(row, column.REQUESTED));
    const key = `${name} ${diedAt === null} ${sizes}`;
    const found = this.matches.get(key) ?? this.match(name, sizes, diedAt !== null);
    this.matches.set(key, found);
    const { requests, programs, remainders } = found;
    rows.forEach((row, at) => {
      this.requests[row] = requests[at];
      this.programs[row] = programs[0];
    });
    if (diedAt !== null && remainders.length > 0)
      this.unfinished.push({ rows, end: diedAt, remainders, programs, isNamed: name !== null });
  }

  /** Names repeat, with a program for each shape of input, so the sizes decide. A run that died made only the first requests. */
  private match(name: string | null, sizes: number[], mayHaveDied: boolean): Match {
    const named = name === null ? this.events.compiled : (this.byName.get(name) ?? []);
    const begun = named
      .flatMap(({ plans }) => plans)
      .filter((plan) => sizes.every((size, at) => plan.sizes[at] === size));
    const whole = begun.filter((plan) => plan.sizes.length === sizes.length);
    // A run that got all that it asked for launches its kernels. So one that did not is of a longer list, if any fits.
    const hasDied = mayHaveDied && begun.length > whole.length;
    const candidates = present(
      (hasDied ? begun.filter((plan) => !whole.includes(plan)) : whole).map((plan) => plan.decode()),
    );
    const requests = sizes.map((_, at) => {
      const [own, ...others] = candidates.map((each) => each.requests[at]);
      if (own === undefined) return name === null ? undefined : { op: name, type: "", lengths: "" };
      const [hasOneShape, hasOneOp] = [
        others.every(({ type, lengths }) => type === own.type && lengths === own.lengths),
        others.every(({ op }) => op === own.op),
      ];
      if (!hasOneShape || !hasOneOp) this.tied.add(candidates[0].program.name);
      const paths = new Set([own, ...others].map(({ op }) => new Origins().ofName(op).path));
      const op = hasOneOp ? own.op : paths.size === 1 ? [...paths][0] : name;
      return op
        ? { op, ...(hasOneShape ? { type: own.type, lengths: own.lengths } : { type: "", lengths: "" }) }
        : undefined;
    });
    if (name !== null && candidates.length === 0 && sizes.length > 0) this.unread.add(name);
    const remainders = hasDied
      ? candidates.map((each) =>
          each.requests
            .slice(sizes.length)
            .map(({ op, bytes, type, lengths }) => ({ op, bytes, shape: type + lengths })),
        )
      : [];
    return { requests, programs: candidates.map(({ program }) => program), remainders };
  }
}
