export interface Tensor {
  shape: number[];
  /** The C++ name, such as `float` or `half`. The earliest versions give none. */
  dtype: string | null;
  elements: number;
}

/** Bytes for each element, by the C++ and the Python names of TensorFlow's types. The others have no fixed size. */
const WIDTHS: [width: number, names: RegExp][] = [
  [1, /^(?:bool|q?u?int8|float8_\w{1,20})$/],
  [2, /^(?:half|b?float16|q?u?int16)$/],
  [4, /^(?:float|float32|q?u?int32)$/],
  [8, /^(?:double|float64|u?int64|complex64)$/],
  [16, /^complex128$/],
];
export const ELEMENT_WIDTHS = WIDTHS.map(([width]) => width);

/** From lengths that are parted by commas. A terminal may have broken the line in the middle of one. */
export function tensorOf(lengths: string, dtype: string | null): Tensor {
  const shape = lengths
    .replace(/[\s[\]]/g, "")
    .split(",")
    .filter(Boolean)
    .map(Number);
  return { shape, dtype, elements: shape.reduce((product, length) => product * length, 1) };
}

/** NaN for a type that has no fixed size. */
export function bytesOfTensor({ dtype, elements }: Tensor): number {
  return elements * (WIDTHS.find(([, names]) => names.test(dtype ?? ""))?.[0] ?? Number.NaN);
}
