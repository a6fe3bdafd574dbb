import { startReplay } from "../../families/families.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";

/** A replay's figures as a CSV: a row for the start, and one after each event. */
export function* writeCurves(trace: Trace, choices: SettingChoices): Generator<string> {
  const replayer = startReplay(trace, choices);
  yield "events,bytes_in_use,pool_bytes,largest_free_chunk,failures\n";
  for (let events = 0; events <= trace.events; events++) {
    replayer.run(events);
    const { bytesInUse, pool, largestFreeChunk, failureCount } = replayer;
    yield `${events},${bytesInUse},${pool.bytes},${largestFreeChunk},${failureCount}\n`;
  }
}
