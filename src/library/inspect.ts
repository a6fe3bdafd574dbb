import { checkChoice, checkKeys } from "../base/checks.js";
import { CHOICE_NAMES } from "../families/settings.js";
import { CHUNK_ORDERS, type ChunkOrder } from "../questions/inspect/chunk-list.js";
import { diagnose } from "../questions/inspect/diagnosis.js";
import { type Inspection, inspectionOf } from "../questions/inspect/inspection.js";
import { checkGiven, type Given } from "../questions/run/evidence.js";
import { allNamed, gather, type Input } from "./input.js";

/** What is known beside the files. With a trace, the settings ask what would have happened. */
export interface InspectOptions extends Given {
  /** The inputs' format, where their content is not to decide. */
  format?: string;
  /** Also list the chunks of each dump or report, in this order. For a trace alone, those at its peak of demand. */
  chunks?: ChunkOrder;
}

/** Explains the logs, dumps and traces of one run, given in any order: the value of `inspect --json`. */
export async function inspect(
  input: Input | readonly Input[],
  options: InspectOptions = {},
): Promise<Inspection> {
  checkKeys(options, [...CHOICE_NAMES, "request", "allocator", "report", "format", "chunks"]);
  const { format, chunks, ...given } = options;
  const order = chunks === undefined ? chunks : checkChoice("chunks", chunks, CHUNK_ORDERS);
  const evidence = await gather(allNamed(input, "the input", format), given, {
    keepsAll: order !== undefined,
  });
  checkGiven(evidence);
  return JSON.parse(JSON.stringify(inspectionOf(diagnose(evidence), { order })));
}
