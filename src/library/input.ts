import { type BfcError, badOption, located } from "../base/errors.js";
import { passingOver } from "../base/passed-over.js";
import type { ByteSource } from "../formats/byte-stream.js";
import type { Contents, ReaderOptions } from "../formats/format.js";
import { NothingInLog } from "../formats/log/log.js";
import { readContents } from "../formats/read.js";
import type { Trace } from "../model/trace.js";
import { Evidence, type EvidenceOptions, type Given } from "../questions/run/evidence.js";

/** A file's bytes, its text, or a stream of its bytes; or a trace. Text is the content, and never a path. */
export type Input = ByteSource | Trace;

/** An input with a name for messages. The command makes these of its paths, and the page of what is dropped. */
export interface NamedInput {
  name: string;
  read(options: ReaderOptions): Promise<Contents>;
}

export function named(input: Input, name: string, format?: string): NamedInput {
  return {
    name,
    read: async (options) =>
      typeof (input as Trace)?.batches === "function"
        ? { traces: [input as Trace] }
        : readContents(input as ByteSource, { ...options, format }).catch((error) =>
            Promise.reject(located(error, name)),
          ),
  };
}

/** One input, or the several files of one run. */
export function allNamed(input: Input | readonly Input[], name: string, format?: string): NamedInput[] {
  const inputs: readonly Input[] = Array.isArray(input) ? input : [input];
  if (inputs.length === 0) throw badOption(`${name} is an empty list`);
  return inputs.map((each, at) => named(each, inputs.length > 1 ? `input ${at + 1}` : name, format));
}

export interface GatherOptions extends EvidenceOptions, Pick<ReaderOptions, "keepIds"> {
  /** Whether a damaged file is refused, even beside sound ones. */
  isStrict?: boolean;
  /** The first of the inputs that have just been added. If none of those can be read, that is an error. */
  firstNew?: number;
}

/** Reads inputs as the files of one run. One that cannot be read is passed over, unless none can. */
export async function gather(
  inputs: readonly NamedInput[],
  given: Given,
  options: GatherOptions = {},
): Promise<Evidence> {
  const evidence = new Evidence(given, { ...options, keepsAll: options.keepsAll || inputs.length > 1 });
  const reading: ReaderOptions = {
    keepIds: options.keepIds,
    onSnapshot: (...found) => evidence.addSnapshot(...found),
  };
  const errors: BfcError[] = [];
  const { firstNew = 0 } = options;
  const onError = (error: BfcError): void => {
    if (options.isStrict && !(error instanceof NothingInLog)) throw error;
    if (evidence.files.length >= firstNew) errors.push(error);
  };
  for (const { name, read } of inputs) {
    const contents = await passingOver(name, evidence.passedOver, () => read(reading), onError);
    evidence.addContents(name, contents ?? { traces: [] });
    evidence.passedOver.push(...(contents?.passedOver ?? []));
  }
  if (errors.length === inputs.length - firstNew) throw errors[0];
  evidence.infer();
  return evidence;
}
