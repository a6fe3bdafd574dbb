import { isUsersFile, opName, sourceOf } from "../../model/origin.js";
import type { Dict } from "./pickle.js";

export const BACKWARD = "(backward pass)";
/** The frames with which Python and PyTorch only pass a call on. */
const PLUMBING =
  /^(?:_(?:wrapped_)?call_impl|decorate_context|wrapper|inner|_fn|fn|_use_grad|_run_code|_run_module_as_main)$/;
const NATIVE = /\.(?:c|cc|cpp|cu|cuh|h|hpp|[sS]|so[\d.]{0,20})$|^\?{0,2}$/;
/** A deep stack keeps so many of its outermost frames, and of its innermost. */
const [OUTER_KEPT, INNER_KEPT] = [6, 18];
const ID = Symbol("frame");
/** The file of the frames that bfc-sim writes for an op's name. Python names code that has no file in the same way. */
const OP_FILE = "<op>";

interface Frame {
  file: string;
  name: string;
  line: number;
}

/** What a stack says. */
export interface Stack {
  /** A path of its functions, outermost first, and the user's innermost line; empty if it has no frames at all. */
  op: string;
  emptiesCache: boolean;
}

interface Node {
  stack: Stack | null;
  inner: Map<number, Node>;
}

/** Turns the lists of frames in a snapshot into names. Equal stacks are seldom one object, so they are interned as a prefix tree. */
export class Stacks {
  /** Whether any had a real frame. If so, one that has none was made by another thread than Python's. */
  hasFrames = false;
  private readonly frames: Frame[] = [];
  private readonly idsByText = new Map<string, number>();
  private readonly root: Node = { stack: null, inner: new Map() };

  of(list: unknown): Stack {
    const frames = Array.isArray(list) ? list : [];
    let node = this.root;
    for (let at = frames.length - 1; at >= 0; at--) {
      const id = this.idOf(frames[at]);
      let next = node.inner.get(id);
      if (!next) {
        next = { stack: null, inner: new Map() };
        node.inner.set(id, next);
      }
      node = next;
    }
    node.stack ??= stackOf(frames.map((frame) => this.frames[this.idOf(frame)]));
    return node.stack;
  }

  private idOf(item: unknown): number {
    const frame = Object(item) as Dict;
    const known = frame[ID];
    if (known !== undefined) return known as number;
    const [file, name] = [frame.filename, frame.name].map((value) =>
      typeof value === "string" ? value.slice(-1000) : "",
    );
    const line = Number.isSafeInteger(frame.line) ? (frame.line as number) : 0;
    const text = `${file}\n${name}\n${line}`;
    const id = this.idsByText.get(text) ?? this.frames.push({ file, name, line }) - 1;
    this.idsByText.set(text, id);
    this.hasFrames ||= file !== OP_FILE;
    frame[ID] = id;
    return id;
  }
}

/** A stack that reads back as this op: a frame for each scope, innermost first. */
export function framesNaming(op: string): { filename: string; name: string; line: number }[] {
  return (op === "" ? [] : op.split("/")).map((name) => ({ filename: OP_FILE, name, line: 0 })).reverse();
}

function stackOf(innermostFirst: Frame[]): Stack {
  const emptiesCache = innermostFirst.some(({ name }) => /empty_cache|emptyCache/.test(name));
  if (innermostFirst.every(({ file }) => file === OP_FILE))
    return {
      op: innermostFirst
        .map(({ name }) => name)
        .reverse()
        .join("/"),
      emptiesCache,
    };
  const python = innermostFirst.filter(({ file, line }) => line > 0 && !NATIVE.test(file));
  if (python.length === 0) {
    const node = innermostFirst
      .map(({ name }) => /autograd::generated::(\w{1,100})::/.exec(name)?.[1])
      .findLast(Boolean);
    const isBackward = innermostFirst.some(({ name }) => name.includes("autograd::Engine"));
    const op = node ? `${BACKWARD}/${node}` : isBackward ? BACKWARD : "(no Python frame)";
    return { op, emptiesCache };
  }
  const own = python.find(({ file }) => isUsersFile(file));
  const names = python
    .filter(({ file, name }) => isUsersFile(file) || !PLUMBING.test(name))
    .map(nameOf)
    // A function that calls itself, as for each level of modules, is one step of the path.
    .filter((name, at, all) => name !== all[at - 1])
    .reverse();
  names.splice(OUTER_KEPT, names.length - OUTER_KEPT - INNER_KEPT);
  return {
    op: opName(names.join("/") || "(no Python frame)", own ? sourceOf(own.file, own.line) : null),
    emptiesCache,
  };
}

/** The user's frames are told apart by their lines, and a library's by their files. */
function nameOf({ file, name, line }: Frame): string {
  const stem = sourceOf(file, line).replace(/(?:\.py)?:\d{1,20}$/, "");
  const plain = name.replaceAll("/", " ").slice(0, 100);
  return isUsersFile(file) ? `${plain === "<module>" ? stem : plain}:${line}` : `${stem}.${plain}`;
}
