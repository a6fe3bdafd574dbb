export { type AllocateOptions, BfcAllocator } from "./allocator/allocator.js";
export { type Device, VirtualDevice, type VirtualDeviceOptions } from "./allocator/device.js";
export type { AllocatorState, AllocatorStats } from "./allocator/engine.js";
export { checkInvariants } from "./allocator/invariants.js";
export type { AllocatorObserver } from "./allocator/observer.js";
export type { AllocatorOptions } from "./allocator/options.js";
export {
  type CachingAllocateOptions,
  CachingAllocator,
  type CachingAllocatorOptions,
  type CachingStats,
} from "./allocator/torch/caching-allocator.js";
export type { Rules } from "./allocator/xla/rules.js";
export { BfcError, type BfcErrorCode } from "./base/errors.js";
export { checkDump, type DumpEncoding, decodeDump, encodeDump } from "./dump/codec.js";
export type { Settings } from "./families/settings.js";
export { type BrokenFixture, brokenFixtures } from "./fixtures/broken.js";
export type { Figures } from "./fixtures/figures.js";
export { type Fixture, type FixtureOptions, fixture, fixtures } from "./fixtures/fixtures.js";
export { type SnapshotFixture, snapshotFixtures } from "./fixtures/snapshots.js";
export { formatOomLog } from "./formats/log/write-oom-log.js";
export { readTraces } from "./formats/read.js";
export type { MemoryDump } from "./gen/tensorflow/bfc_memory_map_pb.js";
export { type BatchInput, batch, batchTrace } from "./library/batch.js";
export { type ConvertOptions, convert, type OutputFormat } from "./library/convert.js";
export { type Difference, type DiffOptions, diff } from "./library/diff.js";
export type { Input } from "./library/input.js";
export { type InspectOptions, inspect } from "./library/inspect.js";
export { createTrace, type TraceOptions, type TraceRow, traceEvents } from "./library/trace-rows.js";
export type { Verdict } from "./model/cause.js";
export type { Problem } from "./model/snapshot.js";
export type { Trace } from "./model/trace.js";
export type { BatchOptions } from "./questions/batch/batch.js";
export type { BatchNeed, BatchPrediction } from "./questions/batch/prediction.js";
export type { Change } from "./questions/diff/moments.js";
export { type Fit, type FitOptions, findLimits } from "./questions/fit/fit.js";
export type { Scope } from "./questions/holders/scopes.js";
export type { Holder } from "./questions/holders/tally.js";
export type { TraceReport } from "./questions/inspect/diagnosis.js";
export type { Inspection } from "./questions/inspect/inspection.js";
export type { Report } from "./questions/inspect/report.js";
export type { Leak } from "./questions/leaks/leak.js";
export { type ReplayOptions, type ReplayResult, replay } from "./questions/replay/replay.js";
export { type WorkloadOptions, workload } from "./workloads/workloads.js";
