import type { Framework } from "../../model/recorder.js";

const XLA_PATH = /external[\\/](?:xla|tsl|org_tensorflow)[\\/]/;
const TENSORFLOW_PATH = /local_xla|local_tsl|common_runtime|tensorflow[\\/]tsl/;

/** Each framework builds the allocator from a path of its own, which a line's prefix may show. */
export function frameworkOfPrefix(prefix: string): Framework | null {
  if (XLA_PATH.test(prefix)) return "jax";
  return TENSORFLOW_PATH.test(prefix) ? "tensorflow" : null;
}
