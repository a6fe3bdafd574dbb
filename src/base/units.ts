import { BfcError, quote } from "./errors.js";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

const PREFIXES = "KMGTPE";
const PLAIN = /^\d{1,15}$/;
const SIZE = /^(\d{1,30})(?:\.(\d{1,30}))?(?:e([+-]?\d{1,2}))?\s*(?:([kmgtp])(ib|i|b)?|b|bytes?)?$/i;

/** Digits in threes, as sizes are printed. */
const GROUPED = /^[1-9]\d{0,2}(?:,\d{3}){1,5}(?![\d,])/;

/** Reads `16GiB` and `16G` (binary), `16 GB` (decimal), `1.5e9`, `16,384` and plain bytes. */
export function parseSize(text: string): number {
  if (PLAIN.test(text)) return Number(text);
  const refuse = (why: string): BfcError => new BfcError("invalid-size", `${quote(text)} ${why}`);
  const match = SIZE.exec(text.trim().replace(GROUPED, (digits) => digits.replaceAll(",", "")));
  if (!match) {
    if (/^\s*-\d/.test(text)) throw refuse("is negative, and a size cannot be");
    throw refuse("is not a size; write it like 16GiB, 16G, 16GB, 1.5e9 or 4096");
  }
  const [, whole, decimals = "", exponent = "0", prefix, suffix] = match;
  const base = suffix?.toLowerCase() === "b" ? 1000n : 1024n;
  const unit = prefix ? base ** BigInt(PREFIXES.indexOf(prefix.toUpperCase()) + 1) : 1n;

  // In bigints, because 8.2 * 1e9 is not 8200000000 in floating point.
  const shift = BigInt(Number(exponent) - decimals.length);
  const scaled = BigInt(whole + decimals) * unit * (shift > 0n ? 10n ** shift : 1n);
  const divisor = shift < 0n ? 10n ** -shift : 1n;
  if (!prefix && scaled % divisor !== 0n) throw refuse("is not a whole number of bytes");
  const bytes = Number((scaled + divisor / 2n) / divisor);
  if (!Number.isSafeInteger(bytes)) throw refuse("is too large; a size must be below 8 PiB");
  return bytes;
}

/** Four significant digits in a binary unit, such as `125.3 MiB`. */
export function formatBytes(bytes: number): string {
  let value = bytes;
  let power = 0;
  while (Math.abs(value) >= 1024 && power < PREFIXES.length) {
    value /= 1024;
    power++;
  }
  return power === 0 ? `${bytes} B` : `${Number(value.toPrecision(4))} ${PREFIXES[power - 1]}iB`;
}

/** Never below the true size, for a limit that someone may copy. */
export function formatLimit(bytes: number): string {
  const nearest = formatBytes(bytes);
  const [digits, unit] = nearest.split(" ");
  if (parseSize(nearest) >= bytes) return nearest;
  return `${Number((Number(digits) + 10 ** (digits.split(".")[0].length - 4)).toPrecision(4))} ${unit}`;
}

/** A size that falls short of a request, and by how much if the two would read the same. */
export function formatShortOf(bytes: number, request: number): string {
  const text = formatBytes(bytes);
  return bytes < request && text === formatBytes(request)
    ? `${text}, ${formatBytes(request - bytes)} too little`
    : text;
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatPercent(part: number, whole = 1): string {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}

export function formatAddress(address: number): string {
  return `0x${address.toString(16)}`;
}

export function roundUpTo(bytes: number, grain: number): number {
  return Math.ceil(bytes / grain) * grain;
}

export function roundDownTo(bytes: number, grain: number): number {
  return Math.floor(bytes / grain) * grain;
}

export function capitalized(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}
