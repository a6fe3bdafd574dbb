/** What a thread was doing between two times, as far as that tells who made an allocation. */
export interface Activity extends ActivityKind {
  start: number;
  end: number;
}

export interface ActivityKind {
  /** A program is `called`, its buffers are `built`, and then its kernels are `launched`. */
  kind: "copy" | "called" | "built" | "launched";
  /** The program's name, or the copy's type and shape; empty where the event does not say. */
  detail: string;
}

/** One thread's activities, and its rows among the memory events. */
export interface Thread {
  activities: Activity[];
  firstRow: number;
  endRow: number;
}

const NAMES: [ActivityKind["kind"], RegExp][] = [
  ["built", /^Build buffer allocations$/],
  ["launched", /^([^:]{1,500}):XLA GPU module$/],
  ["called", /^CommonPjRtLoadedExecutable::Execute \((.{1,500})\)$/],
  ["copy", /::BufferFromHostBuffer(?:\((\w{1,20}\[[\d,]{0,200}\])\))?$/],
  ["copy", /^DevicePut(?:WithSharding)?$/],
];

export function activityNamed(name: string): ActivityKind | undefined {
  for (const [kind, pattern] of NAMES) {
    const match = pattern.exec(name);
    if (match) return { kind, detail: programName(match[1] ?? "") };
  }
  return undefined;
}

/** TensorFlow wraps a function's name in numbers that differ from run to run. */
export function programName(stated: string): string {
  return /^a_inference_(\w{1,200}?)_\d{1,9}__/.exec(stated)?.[1] ?? stated;
}
