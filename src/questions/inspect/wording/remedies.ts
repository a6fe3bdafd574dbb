import { present } from "../../../base/arrays.js";
import { formatBytes, formatLimit, GiB, plural } from "../../../base/units.js";
import type { Card } from "../../../model/card.js";
import type { Trace } from "../../../model/trace.js";
import type { CodeCure } from "../code-cures.js";

export const OBSTACLES: Record<string, string> = {
  "too-late": "The failure comes too late for quick advice. A search for the limit covers the whole trace.",
  "not-reproduced": "These settings do not fail in a simulation, so it cannot tell which others would help.",
};

export function sameLimitWords(
  change: string,
  isCard: boolean,
  cap?: number,
): { summary: string; title: string } {
  const summary = cap === undefined ? change : `${change}, in the ${formatBytes(cap)} that the card can give`;
  return { summary, title: `The same ${isCard || cap ? "GPU" : "limit"} works with ${summary}` };
}

export function higherLimitWords(limit: number, isCard: boolean): { summary: string; title: string } {
  const summary = `${isCard ? "a GPU that has" : "a limit of"} ${formatLimit(limit)}`;
  return { summary, title: `The same settings work with ${summary}` };
}

/** Where the run's own card would be large enough, but for what was held elsewhere. Its context takes up to 1 GiB. */
export function freeingWords(
  { deviceBytes = 0, freeForPool }: Card,
  had: number,
  need: number,
): { summary: string; title: string; limitSet: number; cautions: string[] } | null {
  if (had !== freeForPool || need > deviceBytes - GiB) return null;
  const summary = `freeing the GPU, of which ${formatBytes(deviceBytes - had)} was held elsewhere`;
  return {
    summary,
    title: `The same settings work after ${summary}`,
    limitSet: deviceBytes - GiB,
    cautions: [],
  };
}

export function roomLeftText(bytes: number): string {
  return `At most ${formatBytes(bytes)} is then left, and the rest of the job may need more.`;
}

export function shortfallText(
  { atLeast, about }: { atLeast: number; about: number | null },
  device: number | null,
): string {
  return present([
    device === null
      ? "No setting gets past it at this limit."
      : `No setting helps: the device gives only ${formatBytes(device)}, whatever the limit.`,
    about !== null &&
      about > atLeast &&
      `With padding and holes, the requests need about ${formatBytes(about)} more.`,
    atLeast > 0 && `Even a perfect allocator would be ${formatBytes(atLeast)} short.`,
  ]).join(" ");
}

export function reachOf(tried: Trace, whole: Trace, coversStep: boolean): string[] {
  return present([
    tried.firstFailure !== null
      ? `The run died here, so a remedy is only known to ${coversStep ? "finish that step" : "get that far"}. The rest of the job may need more.`
      : tried.events < whole.events &&
        `The trace has ${plural(whole.events, "event")}, and the rest may need more.`,
    whole.start !== null && "The trace starts in mid-run, so these are estimates.",
  ]);
}

export function codeCureText(
  { id, upToBytes, program, arguments: names, needsOther, isRematerialized, hasLoop }: CodeCure,
  needsLimit: boolean,
): string {
  const most = formatBytes(upToBytes);
  const quoted = names.map((name) => `\`${name}\``);
  const list = [quoted.slice(0, -1).join(", "), quoted.at(-1)].filter(Boolean).join(" and ");
  return present([
    id === "donate"
      ? `Donate ${list}: up to ${most}. Name them in ${names.some((name) => name.startsWith("args[")) ? "donate_argnums" : "donate_argnames"} for ${program}. Leave out any that the caller uses again.`
      : `Forward values hold ${most} in ${program}; jax.checkpoint on each block could save up to that.`,
    id === "checkpoint" &&
      isRematerialized &&
      "XLA recomputes already, so outside a scan it may save nothing.",
    id === "donate" && hasLoop && "With a scan it may save nothing.",
    needsOther && "It takes both cures.",
    needsLimit && "It takes a higher limit too.",
  ]).join(" ");
}

export const UNREPLAYABLE = "The recording does not replay, so no other settings could be tried.";
