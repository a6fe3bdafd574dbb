import { isUsersFile, sourceOf } from "../../../model/origin.js";
import type { Span, WireMessages } from "../wire-messages.js";

// The numbers of the fields in XLA's hlo.proto and xla_data.proto.
const MODULE = { computations: 3, entry: 6, frames: 17 };
const COMPUTATION = { instructions: 2, id: 5, root: 6 };
const INSTRUCTION = {
  name: 1,
  opcode: 2,
  shape: 3,
  metadata: 7,
  parameter: 9,
  tupleIndex: 13,
  id: 35,
  operands: 36,
  calls: 38,
};
const SHAPE = { type: 2, dimensions: 3, elements: 4 };
const METADATA = { op: 2, file: 3, line: 4, frame: 15 };
const FRAMES = { files: 1, functions: 2, locations: 3, frames: 4 };

/** XLA's PrimitiveType, from 1. */
const TYPES = (
  "pred s8 s16 s32 s64 u8 u16 u32 u64 f16 f32 f64 tuple opaque c64 bf16 token c128 f8e5m2 f8e4m3fn s4 u4 " +
  "f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz s2 u2 f8e4m3 f8e3m4"
).split(" ");
/** No real stack is deeper, and a damaged one may go round. */
const MAX_FRAMES = 500;

export interface Instruction {
  id: number;
  opcode: string;
  /** The name that the framework gave its op. */
  op: string;
  operands: number[];
  span: Span;
}

export interface Frame {
  function: string;
  source: string;
  isUsers: boolean;
}

/** An HloModuleProto. Its instructions are indexed at once, and each is decoded when it is asked for. */
export class Module {
  private readonly wire: WireMessages;
  private readonly span: Span;
  private readonly spans = new Map<number, Span>();
  private readonly computations = new Map<number, { root: number; ids: number[] }>();
  private readonly decoded = new Map<number, Instruction>();
  private frameTables: Record<keyof typeof FRAMES, Span[]> | undefined;
  private users: Map<number, number[]> | undefined;

  constructor(wire: WireMessages, span: Span) {
    [this.wire, this.span] = [wire, span];
    for (const computation of wire.list(span, MODULE.computations)) {
      const ids = wire.list(computation, COMPUTATION.instructions).map((instruction) => {
        const id = wire.number(instruction, INSTRUCTION.id);
        this.spans.set(id, instruction);
        return id;
      });
      this.computations.set(wire.number(computation, COMPUTATION.id), {
        root: wire.number(computation, COMPUTATION.root),
        ids,
      });
    }
  }

  get entry(): { root: number; ids: number[] } | undefined {
    return this.computations.get(this.wire.number(this.span, MODULE.entry));
  }

  at(id: number | undefined): Instruction | undefined {
    const [{ wire }, span] = [this, this.spans.get(id as number)];
    if (id === undefined || !span) return undefined;
    const instruction = this.decoded.get(id) ?? {
      id,
      opcode: wire.text(span, INSTRUCTION.opcode),
      op: wire.text(wire.child(span, INSTRUCTION.metadata), METADATA.op),
      operands: wire.numbers(span, INSTRUCTION.operands),
      span,
    };
    this.decoded.set(id, instruction);
    return instruction;
  }

  /** XLA's rematerialization marks the names of the instructions that it copies. */
  get isRematerialized(): boolean {
    return [...this.spans.values()].some((span) => this.wire.text(span, INSTRUCTION.name).includes(".remat"));
  }

  hasOp(test: (op: string) => boolean): boolean {
    const { wire } = this;
    return [...this.spans.values()].some((span) =>
      test(wire.text(wire.child(span, INSTRUCTION.metadata), METADATA.op)),
    );
  }

  parameterNumber({ span }: Instruction): number {
    return this.wire.number(span, INSTRUCTION.parameter);
  }

  tupleIndex({ span }: Instruction): number {
    return this.wire.number(span, INSTRUCTION.tupleIndex);
  }

  /** The last instruction of the computation that a fusion stands for. */
  fusedRoot({ span }: Instruction): Instruction | undefined {
    return this.at(this.computations.get(this.wire.numbers(span, INSTRUCTION.calls)[0])?.root);
  }

  usersOf({ id }: Instruction): number[] {
    if (!this.users) {
      this.users = new Map();
      for (const [user, span] of this.spans)
        for (const operand of this.wire.numbers(span, INSTRUCTION.operands))
          if (!this.users.get(operand)?.push(user)) this.users.set(operand, [user]);
    }
    return this.users.get(id) ?? [];
  }

  /** The type and the lengths of an instruction's result, or of one element of it. */
  shapeOf({ span }: Instruction, index: readonly number[] = []): { type: string; lengths: string } {
    const { wire } = this;
    const shape = index.reduce(
      (tuple, at) => wire.list(tuple, SHAPE.elements)[at] ?? tuple,
      wire.child(span, INSTRUCTION.shape),
    );
    const code = wire.number(shape, SHAPE.type);
    return { type: TYPES[code - 1] ?? `type${code}`, lengths: `[${wire.numbers(shape, SHAPE.dimensions)}]` };
  }

  /** The path to each array of a result. A program's is one array, or a flat tuple of them. */
  leavesOf({ span }: Instruction): number[][] {
    const elements = this.wire.list(this.wire.child(span, INSTRUCTION.shape), SHAPE.elements);
    return elements.length === 0 ? [[]] : elements.map((_, at) => [at]);
  }

  /** The Python stack at which it was traced, innermost first. An older XLA keeps only one line. */
  framesOf({ span }: Instruction): Frame[] {
    const { wire } = this;
    const metadata = wire.child(span, INSTRUCTION.metadata);
    const { files, functions, locations, frames } = this.tables();
    const frameOf = (file: string, name: string, line: number): Frame => ({
      function: name,
      source: sourceOf(file, line),
      isUsers: line > 0 && isUsersFile(file),
    });
    const stack: Frame[] = [];
    // Every id counts from 1.
    for (
      let frame = frames[wire.number(metadata, METADATA.frame) - 1];
      frame && stack.length < MAX_FRAMES;
      frame = frames[wire.number(frame, 2) - 1]
    ) {
      const location = locations[wire.number(frame, 1) - 1];
      if (!location) break;
      const [file, name] = [files[wire.number(location, 1) - 1], functions[wire.number(location, 2) - 1]];
      stack.push(
        frameOf(file ? wire.textAt(file) : "", name ? wire.textAt(name) : "", wire.number(location, 3)),
      );
    }
    if (stack.length > 0) return stack;
    return [frameOf(wire.text(metadata, METADATA.file), "", wire.number(metadata, METADATA.line))];
  }

  private tables(): Record<keyof typeof FRAMES, Span[]> {
    const list = (field: number): Span[] => this.wire.list(this.wire.child(this.span, MODULE.frames), field);
    this.frameTables ??= {
      files: list(FRAMES.files),
      functions: list(FRAMES.functions),
      locations: list(FRAMES.locations),
      frames: list(FRAMES.frames),
    };
    return this.frameTables;
  }
}
