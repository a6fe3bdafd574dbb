import { MIN_CHUNK_SIZE } from "../../allocator/sizes.js";
import type { Family } from "../../model/family.js";
import { inferSettings } from "./inference/infer-settings.js";
import { BfcProber } from "./prober/probe.js";
import { startSimulation } from "./replayer/start.js";
import { givingWay, growsAtOneEnd, isSameRun, whatIf } from "./settings/reconcile.js";
import { remedies } from "./settings/remedies.js";
import { resolve } from "./settings/resolve.js";
import { defaultsOf, isHostTarget, targetsOf } from "./settings/targets.js";
import { bothDirections, waysToRun } from "./settings/ways.js";
import { judge } from "./verdict/verdict.js";
import { inWords } from "./wording/cause.js";
import { cardUnder, recipeFor } from "./wording/recipe.js";
import { settingsLine } from "./wording/settings-line.js";
import { tipsFor } from "./wording/tips.js";

/** TensorFlow's and JAX's allocator, under the classic rules or with two ends. */
export const bfc: Family = {
  grain: MIN_CHUNK_SIZE,
  terms: { inUse: "in use", pool: "pool", chunk: "chunk", region: "region" },
  hasBins: true,
  canSuppose: true,
  targetOf: (recorder) => ({
    isHost: isHostTarget(recorder.allocator),
    usualLimit: defaultsOf(targetsOf(recorder)[0]).limit,
  }),
  resolve,
  reconcile: givingWay,
  isSameRun,
  describe: settingsLine,
  isLimitTheCard: growsAtOneEnd,
  whatIf,
  infer: inferSettings,
  start: startSimulation,
  prober: (trace, settings) => new BfcProber(trace, settings),
  ways: waysToRun,
  variants: bothDirections,
  remedies,
  cardOf: cardUnder,
  recipe: recipeFor,
  explain(snapshot, choices, isSimulated) {
    const judgement = judge(snapshot);
    // Only JAX has a pool with two ends.
    const targets = targetsOf(
      snapshot.isTwoEnded ? { allocator: null, framework: "jax" } : snapshot,
      choices,
    );
    return { ...inWords(snapshot, judgement), tips: tipsFor(snapshot, judgement, targets, isSimulated) };
  },
};
