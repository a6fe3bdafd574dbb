import { MIN_BLOCK_SIZE } from "../../allocator/torch/sizes.js";
import { present } from "../../base/arrays.js";
import type { Family, Recipe } from "../../model/family.js";
import { namesIn } from "../settings.js";
import { explain } from "./cause.js";
import { inferTrace } from "./infer.js";
import { CacheProber } from "./prober.js";
import { CacheReplayer } from "./replayer.js";
import { confOf, describe, isSameRun, resolve, USUAL_LIMIT } from "./settings.js";
import { bothDirections, remedies, waysToRun } from "./ways.js";

const CONTEXT =
  "The CUDA context comes on top of that, with up to about 1 GiB, and so does any other process.";

/** Every release reads this variable, and where both are set it wins over PYTORCH_ALLOC_CONF. */
const recipe: Family["recipe"] = (trace, choices, changes): Recipe => {
  const { settings } = resolve(trace, choices);
  const { allocConf = "", memoryFraction = 1 } = { ...settings, ...changes };
  // The call and the setting make the same cap, and a recording does not tell which of them it was.
  const hasCall =
    (settings.memoryFraction ?? 1) < 1 && !settings.allocConf?.includes("per_process_memory_fraction");
  const liftsCall = hasCall && memoryFraction === 1;
  const value = /^[\w:,.]*$/.test(allocConf) ? allocConf : `'${allocConf}'`;
  const cautions = present([
    changes.limit !== undefined && CONTEXT,
    hasCall &&
      !liftsCall &&
      `This is with the program's own call of set_per_process_memory_fraction(${memoryFraction}). --memory-fraction 1 shows it without.`,
    !liftsCall &&
      !!trace.settings.allocConf &&
      (changes.allocConf ?? settings.allocConf) !== trace.settings.allocConf &&
      `The job ran with ${trace.settings.allocConf}. If its script sets that itself, change it there.`,
  ]);
  return {
    tensorflow: [],
    jax: [],
    // No line makes a card larger.
    pytorch: namesIn(changes).every((name) => name === "limit")
      ? []
      : liftsCall
        ? [
            "# In Python, in place of the program's own call:",
            "torch.cuda.set_per_process_memory_fraction(1.0)",
          ]
        : present([
            value === "" && "# No setting is needed. This clears any.",
            `export PYTORCH_CUDA_ALLOC_CONF=${value}`,
          ]),
    cautions,
    notes: cautions,
  };
};

/** PyTorch's CUDA caching allocator. It has no limit of its own, so the limit is what the card can give it. */
export const torch: Family = {
  grain: MIN_BLOCK_SIZE,
  terms: { inUse: "allocated", pool: "reserved", chunk: "block", region: "segment" },
  hasBins: false,
  canSuppose: false,
  targetOf: () => ({ isHost: false, usualLimit: USUAL_LIMIT }),
  resolve,
  // Expandable segments do not depend on addresses.
  reconcile: (settings) => (confOf(settings).isExpandable ? { ...settings, regions: "down" } : settings),
  isSameRun,
  describe,
  isLimitTheCard: () => true,
  whatIf: (settings, changes) => ({
    settings: { ...settings, ...changes },
    controls: ["limit", "allocConf", "memoryFraction"],
    changed: (more) => ({ ...changes, ...more }),
    searchChoices: {},
  }),
  infer: (trace) => (trace.hasAddresses ? inferTrace({ ...trace, hasStacks: true }) : trace),
  start: (trace, settings, options = {}, mayFollow = false) =>
    new CacheReplayer(trace, settings, options, mayFollow && trace.hasAddresses && !options.device),
  prober: (trace, settings) => new CacheProber(trace, settings),
  ways: waysToRun,
  variants: bothDirections,
  remedies,
  cardOf: () => ({}),
  recipe,
  explain,
};
