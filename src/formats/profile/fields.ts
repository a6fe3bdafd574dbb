import { DELIMITED, FIXED64, tagOf, VARINT } from "../../dump/wire-cursor.js";

// The fields of TensorFlow's xplane.proto that lead to memory events.
export const SPACE_PLANE = tagOf(1, DELIMITED);
export const PLANE_NAME = tagOf(2, DELIMITED);
export const PLANE_LINE = tagOf(3, DELIMITED);
export const PLANE_EVENT_METADATA = tagOf(4, DELIMITED);
export const PLANE_STAT_METADATA = tagOf(5, DELIMITED);
export const PLANE_STAT = tagOf(6, DELIMITED);
export const MAP_VALUE = tagOf(2, DELIMITED);
export const ID = tagOf(1, VARINT);
export const METADATA_NAME = tagOf(2, DELIMITED);
export const METADATA_STATS = 5;
export const LINE_NAME = tagOf(2, DELIMITED);
export const LINE_TIMESTAMP_NS = tagOf(3, VARINT);
export const LINE_EVENT = tagOf(4, DELIMITED);
export const EVENT_OFFSET_PS = tagOf(2, VARINT);
export const EVENT_DURATION_PS = 3;
export const EVENT_STAT = tagOf(4, DELIMITED);
export const STAT_DOUBLE = tagOf(2, FIXED64);
export const STAT_UINT64 = tagOf(3, VARINT);
export const STAT_INT64 = tagOf(4, VARINT);
export const STAT_STRING = tagOf(5, DELIMITED);
export const STAT_BYTES = 6;
export const STAT_REFERENCE = tagOf(7, VARINT);
