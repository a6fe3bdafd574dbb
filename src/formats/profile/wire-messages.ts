import { DELIMITED, tagOf, VARINT, WireCursor } from "../../dump/wire-cursor.js";

/** Where a message lies among the bytes. */
export interface Span {
  start: number;
  end: number;
}

/** Reads single fields of messages in place, for a format of which little is needed. A field that is absent is 0 or empty. */
export class WireMessages extends WireCursor {
  /** Moves to the value of the first field that has the given tag, if there is one. */
  seek({ start, end }: Span, wanted: number): boolean {
    for (this.position = start; this.isBefore(end); ) {
      const tag = this.varint();
      if (tag === wanted) return true;
      this.skip(tag);
    }
    return false;
  }

  /** Visits each submessage that has the given tag. */
  forEach({ start, end }: Span, wanted: number, visit: (message: Span) => void): void {
    for (let next = start; this.seek({ start: next, end }, wanted); ) {
      next = this.enter();
      visit({ start: this.position, end: next });
    }
  }

  list(message: Span, field: number): Span[] {
    const found: Span[] = [];
    this.forEach(message, tagOf(field, DELIMITED), (each) => found.push(each));
    return found;
  }

  child(message: Span, field: number): Span {
    const end = this.seek(message, tagOf(field, DELIMITED)) ? this.enter() : this.position;
    return { start: this.position, end };
  }

  number(message: Span, field: number): number {
    return this.seek(message, tagOf(field, VARINT)) ? this.varint() : 0;
  }

  text(message: Span, field: number): string {
    return this.seek(message, tagOf(field, DELIMITED)) ? this.string() : "";
  }

  /** A repeated integer, packed or not. */
  numbers({ start, end }: Span, field: number): number[] {
    const found: number[] = [];
    for (this.position = start; this.isBefore(end); ) {
      const tag = this.varint();
      if (tag === tagOf(field, VARINT)) found.push(this.varint());
      else if (tag !== tagOf(field, DELIMITED)) this.skip(tag);
      else for (const packed = this.enter(); this.isBefore(packed); ) found.push(this.varint());
    }
    return found;
  }
}
