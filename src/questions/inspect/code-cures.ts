import { present, sumOf } from "../../base/arrays.js";
import type { Program } from "../../model/program.js";
import { bytesOfPass } from "../holders/inside.js";

/** A change to the user's program, and the most that it could save at the peak. */
export interface CodeCure {
  id: "donate" | "checkpoint";
  upToBytes: number;
  program: string;
  /** The arguments to donate. */
  arguments: string[];
  /** Whether it closes the gap only together with the other cure. */
  needsOther: boolean;
  /** Whether the compiler has already recomputed what it could, which leaves a checkpoint less to save. */
  isRematerialized: boolean;
  /** A loop may gather its results in the outputs, and needs other room for them if those are donated. */
  hasLoop: boolean;
}

/** An argument with a smaller share of the saving is not worth naming. */
const SHARE_NAMED = 0.02;

/** The cures that could close a gap of some bytes, largest first. */
export function codeCures(program: Program, gap: number): CodeCure[] {
  const { name, donatable, values } = program;
  const donated = sumOf(donatable, ({ bytes }) => bytes);
  const named = donatable
    .filter(({ bytes }) => bytes >= SHARE_NAMED * donated)
    .map(({ argument }) => argument);
  const cures = present<Pick<CodeCure, "id" | "upToBytes" | "arguments">>([
    donated > 0 && named.every(Boolean) && { id: "donate", upToBytes: donated, arguments: named },
    // What a checkpoint has left is the inputs of its blocks, which another cannot save.
    !values.some(({ op }) => op?.includes("rematted_computation")) && {
      id: "checkpoint",
      upToBytes: bytesOfPass(values, "forward"),
      arguments: [],
    },
  ]).sort((a, b) => b.upToBytes - a.upToBytes);
  const least = Math.max(1, gap);
  const enough = cures.filter(({ upToBytes }) => upToBytes >= least);
  const needsOther = enough.length === 0;
  const offered = needsOther && sumOf(cures, ({ upToBytes }) => upToBytes) >= least ? cures : enough;
  return offered.map((cure) => ({
    ...cure,
    program: name,
    needsOther,
    isRematerialized: program.isRematerialized,
    hasLoop: values.some(({ op }) => op?.split("/").includes("while")),
  }));
}
