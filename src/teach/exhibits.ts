import type { AllocatorState } from "../allocator/engine.js";
import { dumpMessage } from "../dump/message.js";
import { formatOomLog } from "../formats/log/write-oom-log.js";

/** The state's MemoryDump in protobuf's text format, with a line for each part, less empty bins and the history. */
export function dumpExhibit(state: AllocatorState): string[] {
  const { allocatorName, binSummary, chunk, stats } = dumpMessage(state, true);
  const line = (name: string, message: object): string => {
    const fields = Object.entries(message)
      .filter(
        ([key, value]) =>
          key !== "$typeName" && (value || ["address", "bin", "inUse"].includes(key) || Number.isNaN(value)),
      )
      .map(
        ([key, value]) => `${key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}: ${shown(value)}`,
      );
    return `${name} { ${fields.join(" ")} }`;
  };
  return [
    `allocator_name: "${allocatorName}"`,
    ...binSummary.filter((bin) => bin.totalChunksInBin > 0n).map((bin) => line("bin_summary", bin)),
    ...chunk.map((one) => line("chunk", one)),
    line("stats", stats ?? {}),
  ];
}

function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  return typeof value === "number" ? String(Number(value.toFixed(4))).toLowerCase() : String(value);
}

/** TensorFlow's report of a failure in this state, less its line prefixes, its empty bins and lines that say nothing. */
export function logExhibit(state: AllocatorState, bytes: number): string[] {
  return formatOomLog(state, bytes, { debugFields: false })
    .split("\n")
    .map((line) =>
      line
        .replace(/^.*?\] /, "")
        .replace("\t", "")
        .trimEnd(),
    )
    .filter((line) => line !== "" && !/Total Chunks: 0|Reserved:|LargestFreeBlock/.test(line));
}
