import { groupBy } from "../base/arrays.js";
import type { PassedOver } from "../base/passed-over.js";
import type { Trace } from "../model/trace.js";
import { type FitAdvice, type SizingOptions, sizeTraces } from "../questions/fit/advice.js";
import type { Fit } from "../questions/fit/fit.js";
import { cutAt, type Until } from "../questions/holders/demand.js";
import { choicesIn, type Evidence, type OnNote } from "../questions/run/evidence.js";
import { chooseTrace, type RunTrace, tracesIn } from "../questions/run/run.js";

/** The value of `fit --json`. Each file with traces is another run of the job, and brings all its GPUs. */
export async function fitRuns(
  evidence: Evidence,
  { until, onNote, ...options }: SizingOptions & { until?: Until; onNote?: OnNote },
): Promise<Fit & FitAdvice & { passedOver: PassedOver[] }> {
  const all = tracesIn(evidence).map((each) => ({ ...each, trace: cutAt(each.trace, until) }));
  const named = [...groupBy(all, ({ input }) => input).values()].flatMap((own) => {
    const { peers, ...main } = chooseTrace(own);
    return withPeers(peers.length > 0 ? main : chooseTrace(own, onNote), peers);
  });
  return {
    ...(await sizeTraces(named, choicesIn(evidence.given), options)),
    passedOver: evidence.passedOver,
  };
}

export function withPeers(main: RunTrace, peers: readonly RunTrace[]): { name: string; trace: Trace }[] {
  return [main, ...peers].map(({ file, trace }) => ({
    name: peers.length > 0 ? `${file}, ${trace.allocator}` : file,
    trace,
  }));
}
