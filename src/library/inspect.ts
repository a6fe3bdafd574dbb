import { checkChoice, checkKeys } from "../base/checks.js";
import { type BfcError, badOption } from "../base/errors.js";
import { passingOver } from "../base/passed-over.js";
import { CHOICE_NAMES } from "../families/bfc/settings/resolve.js";
import { NothingInLog } from "../formats/log/log.js";
import type { Snapshot } from "../model/snapshot.js";
import { CHUNK_ORDERS, type ChunkOrder } from "../questions/inspect/chunk-list.js";
import { diagnose } from "../questions/inspect/diagnosis.js";
import { type Inspection, inspectionOf } from "../questions/inspect/inspection.js";
import { Evidence, type Given } from "../questions/run/evidence.js";
import { type Input, type NamedInput, named } from "./input.js";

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
  const inputs: readonly Input[] = Array.isArray(input) ? input : [input];
  if (inputs.length === 0) throw badOption("inspect needs an input");
  const order = chunks === undefined ? chunks : checkChoice("chunks", chunks, CHUNK_ORDERS);
  const all = inputs.map((each, at) =>
    named(each, inputs.length > 1 ? `input ${at + 1}` : "the input", format),
  );
  const evidence = await gather(all, given, { keepsAll: order !== undefined });
  return JSON.parse(JSON.stringify(inspectionOf(diagnose(evidence), { order })));
}

export interface GatherOptions {
  /** Of a single long log, only the first snapshots are kept without this. */
  keepsAll?: boolean;
  /** Whether a damaged file is refused, even beside sound ones. */
  isStrict?: boolean;
}

/** Reads inputs as the files of one run. One that cannot be read is passed over, unless none can. */
export async function gather(
  inputs: readonly NamedInput[],
  given: Given,
  { keepsAll = false, isStrict = false }: GatherOptions = {},
): Promise<Evidence> {
  const evidence = new Evidence(given, keepsAll || inputs.length > 1);
  const errors: BfcError[] = [];
  const onError = (error: BfcError): void => {
    if (isStrict && !(error instanceof NothingInLog)) throw error;
    errors.push(error);
  };
  for (const { name, read } of inputs) {
    const onSnapshot = (snapshot: Snapshot, part?: string): void =>
      evidence.addSnapshot(name, snapshot, part);
    const contents = await passingOver(name, evidence.passedOver, () => read({ onSnapshot }), onError);
    evidence.addContents(name, contents ?? { traces: [] });
  }
  if (errors.length === inputs.length) throw errors[0];
  return evidence;
}
