import { checkChoice, checkCount, checkFlag, checkKeys } from "../base/checks.js";
import { badOption } from "../base/errors.js";
import { MIN_CHUNK_SIZE } from "./sizes.js";

/** Where an allocator gets its regions. */
export interface Device {
  /** Whether a region that starts where an earlier one ends extends that one. */
  readonly coalesce: boolean;
  /** A pool with two ends grows by multiples of this. Default: 256. */
  readonly grain?: number;
  /** The address of a new region of `bytes`, or null to refuse. */
  map(bytes: number): number | null;
  /** For a device that gives more than was asked for: the real size of the region that it mapped last. */
  readonly sizeGiven?: number;
  unmap(address: number, bytes: number): void;
  /** For PyTorch's expandable segments: a range of addresses with no memory behind it; and memory for a part of one, or false to refuse. */
  reserve?(bytes: number): number | null;
  back?(address: number, bytes: number): boolean;
}

export const DIRECTIONS = ["up", "down"] as const;
export type Direction = (typeof DIRECTIONS)[number];

/** How a `VirtualDevice` places regions. */
export interface VirtualDeviceOptions {
  /** The most bytes mapped at once. Default: `Infinity`. */
  capacity?: number;
  /** Where the first region starts or, going down, ends. Default: `0x7f0000000000`. */
  base?: number;
  /** Bytes left between one region and the next. Default: 0. */
  gap?: number;
  /** Whether later regions lie above or below earlier ones. Default: `"up"`. */
  direction?: Direction;
  /** Whether regions that touch are joined. Default: false. */
  coalesce?: boolean;
  /** A pool with two ends grows by multiples of this, which is itself a multiple of 256. Default: 256. */
  grain?: number;
}

/** A device of made-up addresses. It places each region beyond the last, and never reuses an address. */
export class VirtualDevice implements Device {
  readonly coalesce: boolean;
  readonly grain: number;
  private readonly gap: number;
  private readonly direction: Direction;
  private room: number;
  private cursor: number;

  constructor(options: VirtualDeviceOptions = {}) {
    checkKeys(options, ["capacity", "base", "gap", "direction", "coalesce", "grain"]);
    const {
      capacity = Infinity,
      base = 0x7f0000000000,
      gap = 0,
      direction = "up",
      coalesce = false,
      grain = MIN_CHUNK_SIZE,
    } = options;
    this.room = capacity === Infinity ? capacity : checkCount("capacity", capacity);
    this.cursor = checkCount("base", base);
    this.gap = checkCount("gap", gap);
    this.direction = checkChoice("direction", direction, DIRECTIONS);
    this.coalesce = checkFlag("coalesce", coalesce);
    this.grain = checkGrain(grain);
  }

  /** The bytes that it could still map. */
  get free(): number {
    return this.room;
  }

  map(bytes: number): number | null {
    const address = bytes > this.room ? null : this.reserve(bytes);
    if (address !== null) this.room -= bytes;
    return address;
  }

  reserve(bytes: number): number | null {
    const address = this.direction === "up" ? this.cursor : this.cursor - bytes;
    // The address space ends where numbers stop being exact.
    if (address < 0 || address + bytes > Number.MAX_SAFE_INTEGER) return null;
    this.cursor = this.direction === "up" ? address + bytes + this.gap : address - this.gap;
    return address;
  }

  back(_address: number, bytes: number): boolean {
    if (bytes > this.room) return false;
    this.room -= bytes;
    return true;
  }

  unmap(_address: number, bytes: number): void {
    this.room += bytes;
  }
}

export function checkGrain(grain: number): number {
  if (checkCount("grain", grain) > 0 && grain % MIN_CHUNK_SIZE === 0) return grain;
  throw badOption(`grain must be a positive multiple of 256, not ${grain}`);
}
