import { formatAddress, formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import { eachChunkView } from "../../dump/state.js";
import { familyOf } from "../../families/families.js";
import { caveats } from "../../model/caveats.js";
import { BAR_LEGEND, occupancyBar } from "../../model/occupancy.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import type { ReplayResult } from "../../questions/replay/replay.js";
import { asText, colour, fields, paragraphs } from "../terminal.js";

export function replaySummary(title: string, trace: Trace, result: ReplayResult): string[] {
  const { events, peakBytesInUse, settings, fragmentation } = result;
  const ofAll = events < trace.events ? ` of ${formatCount(trace.events)}` : "";
  const peakPool =
    result.peakPoolBytes > result.poolBytes ? `, ${formatBytes(result.peakPoolBytes)} at most` : "";
  return [
    colour.bold(asText(`${title} on ${result.allocator}${result.estimate ? " (an estimate)" : ""}`)),
    "",
    ...fields([
      ["Events", `${formatCount(events)}${ofAll}, with ${plural(result.allocations, "allocation")}`],
      [
        "Failures",
        result.failures === 0 && trace.endsBeforeFailure
          ? "none in the trace, but the run's log has one"
          : failures(result),
      ],
      [
        "Peak in use",
        `${formatBytes(peakBytesInUse)}, ${formatPercent(peakBytesInUse, settings.limit)} of the limit`,
      ],
      ["Pool", `${formatBytes(result.poolBytes)} in ${plural(result.regions, "region")}${peakPool}`],
      [
        "At the end",
        `${formatBytes(result.bytesInUse)} in use, ${formatBytes(result.poolBytes - result.bytesInUse)} free, ` +
          `largest free chunk ${formatBytes(result.largestFreeChunk)}`,
      ],
      [
        "Fragmentation",
        fragmentation === null
          ? "none, as nothing is free"
          : `${formatPercent(fragmentation)} of the free memory lies outside that chunk`,
      ],
      ["Addresses", addresses(trace, result)],
      ["Settings", familyOf(trace).describe(settings, result.settingSources)],
    ]),
    "",
    occupancyBar(eachChunkView(result), result.poolBytes),
    ...(result.poolBytes > 0 ? [colour.dim(BAR_LEGEND)] : []),
    ...paragraphs(caveats(trace, !result.estimate)),
  ];
}

function failures({ failures, firstFailures: [first] }: ReplayResult): string {
  if (failures === 0) return "none";
  if (first.op === OLDER_THAN_TRACE)
    return `${formatCount(failures)}; the ${formatBytes(first.requestedBytes)} in use at the start does not fit`;
  const op = first.op === null ? "" : ` for ${first.op}`;
  return (
    `${formatCount(failures)}; the first asked for ${formatBytes(first.requestedBytes)}${op} after ` +
    `${plural(first.event, "event")}, with ${formatBytes(first.bytesInUse)} in use and a largest free chunk of ` +
    formatBytes(first.largestFreeChunk)
  );
}

function addresses(trace: Trace, { fidelity, start, unexplainedEvent }: ReplayResult): string | null {
  if (!trace.hasAddresses) return null;
  if (unexplainedEvent !== null)
    return `no first layout was found that explains event ${formatCount(unexplainedEvent)}`;
  if (!fidelity)
    return `not compared, as ${trace.start && !trace.start.layout && !trace.start.isStated ? "the first layout is a guess" : "the settings were changed"}`;
  const score = `${formatCount(fidelity.matched)} of ${formatCount(fidelity.compared)} match the recording`;
  if (!fidelity.firstMismatch)
    return start === "inferred" ? `${score}, from a first layout chosen to explain them` : score;
  const { event, recorded, simulated } = fidelity.firstMismatch;
  const outcome = (address: number | null): string =>
    address === null ? "a failure" : formatAddress(address);
  return `${score}; the first to differ, after ${plural(event, "event")}, was ${outcome(recorded)} there and ${outcome(simulated)} here`;
}
