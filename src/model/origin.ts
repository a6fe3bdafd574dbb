import type { Labels } from "../base/labels.js";

/** Where a request came from: the last frame of a path, such as an op in its scopes. Equal paths share one object. */
export interface Origin {
  readonly name: string;
  /** The whole path, as the framework writes it. */
  readonly path: string;
  readonly parent: Origin | null;
  /** The user's own line, such as `train.py:41`. */
  readonly source: string | null;
}

/** A trace's labels also tell the origin that an op's index stands for. */
export interface TraceLabels extends Labels {
  origin(op: number): Origin | null;
}

/** Stands in for the op of memory that was in use when a recording began. */
export const OLDER_THAN_TRACE = "(memory older than the trace)";
export const OLDER: Origin = { name: OLDER_THAN_TRACE, path: OLDER_THAN_TRACE, parent: null, source: null };
/** The op of a stretch of an inferred layout that the trace never touches. It may be many chunks, some of them free. */
export const UNKNOWN_STRETCH = "(unknown: never touched by the trace)";
/** No label of a trace has this index. */
export const UNKNOWN_STRETCH_LABEL = -(2 ** 31);

/** Names may have any number of parts, and no model's scopes go deeper. */
const MAX_DEPTH = 32;

const SOURCE = / \(([^()/]{1,200}:\d{1,9})\)$/;

/** An op's name carries its line, which so reaches every file and table that has names. */
export function opName(path: string, source: string | null): string {
  return source === null ? path : `${path} (${source})`;
}

/** A file's name and a line, as a source is shown. */
export function sourceOf(file: string, line: number): string {
  return `${file.split(/[\\/]/).at(-1)?.replace(/[()]/g, "").slice(-200)}:${line}`;
}

const LIBRARY =
  /(?:^|[\\/])(?:(?:site|dist)-packages|lib[\\/]python\d[\d.t]{0,5}|torch)[\\/]|\\Lib\\|^<frozen /;

/** Whether a Python file is the user's own, and not that of a package or of Python itself. */
export function isUsersFile(file: string): boolean {
  return file !== "" && !LIBRARY.test(file);
}

/** Origins, interned as a prefix tree. */
export class Origins {
  private readonly byPath = new Map<string, Origin>();

  /** For a name whose scopes are parted by slashes, as TensorFlow's and XLA's are. */
  ofName(name: string): Origin {
    const known = this.byPath.get(name);
    if (known) return known;
    const source = SOURCE.exec(name);
    const origin = source
      ? { ...this.ofPath(name.slice(0, source.index)), source: source[1] }
      : this.ofPath(name);
    this.byPath.set(name, origin);
    return origin;
  }

  private ofPath(name: string): Origin {
    const scopes = name.split("/", MAX_DEPTH).slice(0, -1);
    const parent = scopes.length > 0 ? this.ofName(scopes.join("/")) : null;
    return { name: name.slice(parent ? parent.path.length + 1 : 0), path: name, parent, source: null };
  }
}

/** For a source whose op names are such names. */
export function withOrigins(labels: Labels): TraceLabels {
  const origins = new Origins();
  return {
    text: (index) => labels.text(index),
    step: (index) => labels.step(index),
    origin(op) {
      const name = labels.text(op);
      return name === undefined ? null : origins.ofName(name);
    },
  };
}

/** The frames of a stack that names an op, outermost first. */
export function framesOf(op: string): string[] {
  const frames: string[] = [];
  for (let at: Origin | null = new Origins().ofName(op); at; at = at.parent)
    frames.unshift(opName(at.name, at.source));
  return frames;
}

/** The last frame of an op's name, for a place with little room. */
export function shortName(op: string): string {
  return new Origins().ofName(op).name;
}

/** Beside its line, an op is told by its last frames, in so many characters at most. */
export function endOfPath(op: string, most: number): string {
  if (op.length <= most) return op;
  const tail = op.slice(1 - most);
  return `…${tail.slice(Math.max(0, tail.indexOf("/")))}`;
}

/** A stack's frames in the user's own code, which have lines, and its last. Any other name is left whole. */
export function outlineOf(op: string): string {
  const frames = op.split("/");
  const own = frames.filter((frame, at) => /:\d{1,9}$/.test(frame) || at === frames.length - 1);
  return own.length > 1 ? own.slice(-4).join("/") : op;
}
