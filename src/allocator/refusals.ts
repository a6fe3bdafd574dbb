import { isCount } from "../base/checks.js";
import { BfcError, quote } from "../base/errors.js";
import { formatAddress } from "../base/units.js";

export function badSize(bytes: unknown): BfcError {
  return new BfcError(
    "invalid-size",
    `a size must be a whole number from 0 to 2^53 - 1, not ${quote(bytes)}`,
  );
}

export function notAllocated(address: unknown): BfcError {
  const shown = isCount(address) ? formatAddress(address) : quote(address);
  return new BfcError("invalid-address", `no live allocation starts at ${shown}`);
}
