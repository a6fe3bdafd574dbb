// TensorFlow's DataType enum, from 1, under the names that its Python API uses.
const NAMES = (
  "float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16 " +
  "qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64 float8_e5m2 float8_e4m3fn " +
  "float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4"
).split(" ");

/** Empty for 0 and NaN, which mean that the allocation is not a tensor. */
export function dataTypeName(code: number): string {
  return code > 0 ? (NAMES[code - 1] ?? `type ${code}`) : "";
}

/** 0 for a name that TensorFlow has no number for. */
export function dataTypeCode(name = ""): number {
  return NAMES.indexOf(name) + 1;
}
