import { roundUp } from "../../../allocator/sizes.js";
import type { AllocatorView } from "../../../allocator/view.js";
import type { Probe, Prober } from "../../../model/replayer.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { type Checkpoint, canResume, nextBase, stretched } from "../replayer/checkpoint.js";
import { deviceFor } from "../replayer/engine-for.js";
import { Simulation } from "../replayer/simulation.js";
import { underRules } from "../settings/reconcile.js";
import { ClassicSlack, type Elastic, NOT_IN_POOL } from "./classic-slack.js";
import { withoutIdleRequests } from "./idle-requests.js";
import { TwoEndedSlack } from "./two-ended-slack.js";

/** What it costs to set a replay up, in events. */
const REPLAY_OVERHEAD = 1000;
/** An event with the timing counter takes about as long as this many without. */
const STAMPED_EVENT_COST = 6;
/** Checkpoints are this many events apart at least, and this many for each live chunk, so that they cost little. */
const [LEAST_INTERVAL, EVENTS_PER_CHUNK] = [2048, 8];

/** A moment of an earlier replay, which is also a moment of any replay with a limit from `limit` up to `tipsAt`. */
interface Saved {
  checkpoint: Checkpoint;
  elastic: Elastic;
  limit: number;
  tipsAt: number;
}

/** Replays a trace at one limit after another, each until its first failure. A replay skips the events that it shares with the last. */
export class BfcProber implements Prober {
  readonly leastLimit: number;
  readonly neverSettles: boolean;
  private readonly trace: Trace;
  /** How many of the given events each that is replayed stands for. */
  private readonly eventsPerEvent: number;
  private readonly settings: Settings;
  private readonly leastInterval: number;
  private saved: Saved[] = [];

  constructor(trace: Trace, settings: Settings, leastInterval = LEAST_INTERVAL) {
    this.settings = underRules({ ...settings, deviceCapacity: null });
    const isPlain = canResume(trace, this.settings);
    this.trace = isPlain ? withoutIdleRequests(trace) : trace;
    this.eventsPerEvent = trace.events / this.trace.events || 1;
    this.leastLimit = roundUp(this.settings.initialSize ?? 0);
    // A fraction ties the waste cap to the limit.
    this.neverSettles = settings.fragmentationFraction > 0;
    this.leastInterval = isPlain ? leastInterval : Infinity;
  }

  probe(limit: number): Probe {
    const settings = { ...this.settings, limit };
    const observer = settings.rules === "classic" ? new ClassicSlack(settings) : new TwoEndedSlack(settings);
    this.saved = this.saved.filter((each) => each.limit <= limit && limit < each.tipsAt);
    const simulation = this.start(settings, observer);
    const skipped = simulation.events;
    let interval = this.leastInterval;
    while (
      simulation.failureCount === 0 &&
      !simulation.run(simulation.events + interval, "failure") &&
      simulation.events < this.trace.events
    ) {
      const checkpoint = simulation.checkpoint();
      this.saved.push({
        checkpoint,
        elastic: (observer as ClassicSlack).elastic,
        limit,
        tipsAt: limit + observer.reach().slack,
      });
      interval =
        this.leastInterval * Math.ceil((1 + EVENTS_PER_CHUNK * checkpoint.live.length) / LEAST_INTERVAL);
    }
    const events = (simulation.events - skipped) * this.eventsPerEvent + REPLAY_OVERHEAD;
    const cost = events * (settings.timingCounter ? STAMPED_EVENT_COST : 1);
    return { fits: simulation.failureCount === 0, ...observer.reach(), events, cost };
  }

  private start(settings: Settings, observer: ClassicSlack | TwoEndedSlack): Simulation {
    const { trace } = this;
    const options = { observer, onStart: (allocator: AllocatorView) => observer.attach(allocator) };
    const saved = this.saved.at(-1);
    if (!saved) {
      const simulation = new Simulation(trace, settings, options);
      // Below this limit the start is guessed, and from it on the inferred layout is kept.
      observer.tipsAt((trace.start?.layout?.preallocated?.leastLimit ?? 0) - settings.limit);
      return simulation;
    }
    const { elastic, limit, tipsAt } = saved;
    const extra = settings.limit - limit;
    const checkpoint =
      elastic.address === NOT_IN_POOL
        ? saved.checkpoint
        : stretched(saved.checkpoint, elastic.address, extra);
    const simulation = new Simulation(trace, settings, {
      ...options,
      device: deviceFor(settings, nextBase(checkpoint, settings.regions)),
    });
    simulation.resume(checkpoint);
    (observer as ClassicSlack).resume({ ...elastic, size: elastic.size + extra }, tipsAt - settings.limit);
    return simulation;
  }
}
