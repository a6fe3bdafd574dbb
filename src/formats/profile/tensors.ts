import type { TraceBuilder } from "../../model/builder.js";
import { tensorOf } from "../../model/tensor.js";
import { dataTypeName } from "./data-types.js";
import * as column from "./memory-events.js";

interface Stated {
  typeLabel: number;
  isEmpty: boolean;
  isByteBuffer: boolean;
  isLikeFilter: boolean;
}

/** Puts what TensorFlow states of each request's tensor into a trace. */
export class TensorColumns {
  private readonly stated = new Map<number, Stated>();
  /** The op whose latest request was a temporary in the shape of a convolution's filter or image. */
  private readonly convolving = new Set<number>();
  private readonly events: column.MemoryEvents;
  private readonly isGpu: boolean;
  private readonly temporary: number;

  constructor(events: column.MemoryEvents, isGpu: boolean) {
    [this.events, this.isGpu] = [events, isGpu];
    this.temporary = events.labels.internText("temp");
  }

  fill(out: TraceBuilder, row: number, requested: number): void {
    const { events } = this;
    const shape = events.label(row, column.SHAPE);
    if (shape === 0) return;
    const tensor = this.statedAt(row, shape);
    // A copy is noted before its shape is known, and so claims to be empty.
    if (tensor.isEmpty && requested > 0) return;
    out.setLabel("shape", shape);
    out.setLabel("dataType", tensor.typeLabel);
    if (!this.isGpu) return;
    // A fused convolution has the name of its last op, so it is known by what it does: it lays its operands out anew, and then asks for plain bytes.
    const [op, isTemporary] = [
      events.label(row, column.OP),
      events.label(row, column.ROLE) === this.temporary,
    ];
    if (isTemporary && tensor.isByteBuffer) {
      if (this.convolving.has(op)) out.setNumber("optional", 1);
    } else if (isTemporary && tensor.isLikeFilter) this.convolving.add(op);
    else this.convolving.delete(op);
  }

  private statedAt(row: number, shape: number): Stated {
    const { labels } = this.events;
    const code = this.events.label(row, column.DATA_TYPE);
    const key = shape + code * 2 ** 32;
    let stated = this.stated.get(key);
    if (stated) return stated;
    const type = dataTypeName(code);
    const tensor = tensorOf(labels.text(shape) ?? "", type);
    stated = {
      typeLabel: labels.internText(type),
      isEmpty: tensor.elements === 0,
      isByteBuffer: type === "uint8" && tensor.shape.length === 1,
      isLikeFilter: type.includes("float") && tensor.shape.length >= 4,
    };
    this.stated.set(key, stated);
    return stated;
  }
}
