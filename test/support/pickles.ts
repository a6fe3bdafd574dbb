/** Plain data as a pickle of protocol 2, with no memo. */
export function pickled(value) {
  return Buffer.concat([Buffer.from([0x80, 2]), partOf(value), Buffer.from(".")]);
}

function partOf(value) {
  const all = (...parts) => Buffer.concat(parts.flat().map((part) => Buffer.from(part)));
  if (value === null) return all("N");
  if (typeof value === "boolean") return Buffer.from([value ? 0x88 : 0x89]);
  if (value % 1 > 0 && typeof value === "number")
    return all("G", Buffer.from(Float64Array.of(value).buffer).reverse());
  if (typeof value === "number") return all(Buffer.from([0x8a, 8]), BigInt64Array.of(BigInt(value)).buffer);
  if (typeof value === "string") return all("X", Uint32Array.of(Buffer.byteLength(value)).buffer, value);
  if (Array.isArray(value)) return all("](", value.map(partOf), "e");
  return all("}(", Object.entries(value).flat().map(partOf), "u");
}
