/** Every chunk size is a multiple of this. */
export const MIN_CHUNK_SIZE = 256;
export const BIN_COUNT = 21;
const LAST_BIN_START = binStart(BIN_COUNT - 1);

export function roundUp(bytes: number): number {
  return Math.ceil(bytes / MIN_CHUNK_SIZE) * MIN_CHUNK_SIZE;
}

export function roundDown(bytes: number): number {
  return Math.floor(bytes / MIN_CHUNK_SIZE) * MIN_CHUNK_SIZE;
}

/** The least size in a bin. A bin ends where the next begins, and the last never ends. */
export function binStart(bin: number): number {
  return MIN_CHUNK_SIZE * 2 ** bin;
}

export function binOf(size: number): number {
  if (size >= LAST_BIN_START) return BIN_COUNT - 1;
  return size < MIN_CHUNK_SIZE ? 0 : 31 - Math.clz32(size / MIN_CHUNK_SIZE);
}
