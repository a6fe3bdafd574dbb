type NumberArray = Float64Array | Int32Array | Uint8Array;

/** A longer copy of a typed array, with zeros at the end. */
export function grown<T extends NumberArray>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array);
  return larger;
}

export function sumOf<T>(items: Iterable<T>, value: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += value(item);
  return sum;
}

/** The first index at which `isPast` holds, given that it holds from there on; `length` if it never does. */
export function firstIndexWhere(length: number, isPast: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function joined(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(sumOf(parts, (part) => part.length));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** The items that are there, from a list in which each may be left out by a condition. */
export function present<T>(items: readonly (T | false | null | undefined)[]): T[] {
  return items.filter((item): item is T => item !== false && item != null);
}

/** Orders two lists of figures by the first place in which they differ. */
export function compareRanks(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((value, index) => value !== b[index]);
  return at < 0 ? 0 : a[at] - b[at];
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function largestOf<T>(items: Iterable<T>, value: (item: T) => number): number {
  let largest = 0;
  for (const item of items) largest = Math.max(largest, value(item));
  return largest;
}

/** The bytes of a text that may be too long for one string. */
export function utf8Of(pieces: Iterable<string>): Uint8Array {
  const utf8 = new TextEncoder();
  return joined(Array.from(pieces, (piece) => utf8.encode(piece)));
}
