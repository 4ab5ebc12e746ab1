// The public library, for Node and browsers. Everything here is a promise: see docs/library.md.

export type { CheckReport, Finding, Severity, Vendor } from "./analysis/advisor/findings.ts";
export type { Budget } from "./analysis/budget/index.ts";
export type { Diff } from "./analysis/diff/index.ts";
export { type Summary, summarize } from "./analysis/statistics/summary.ts";
export { type FrameTimes, frameTimes } from "./analysis/timing/index.ts";
export type { ReplayReport } from "./analysis/traversal/report.ts";
export type { WhatIf, WhatIfReport } from "./analysis/what-if/index.ts";
export { type CheckOptions, type CheckResult, check, parseBudget } from "./library/check.ts";
export { type DiffOptions, diff, outcomesPng } from "./library/diff.ts";
export { type Info, type InfoOptions, info } from "./library/info.ts";
export { listTables } from "./library/list-tables.ts";
export {
  chooseChanges,
  compareRuns,
  type MeasureOptions,
  measure,
  measureFinding,
  parseRun,
} from "./library/measure.ts";
export { joinCaptures, openCapture } from "./library/open.ts";
export { type Profile, type ProfileOptions, profile } from "./library/profile.ts";
export { type DispatchRecorder, RayscopeWriter, Recorder } from "./library/recording.ts";
export { type ReplayOptions, type ReplayResult, replay } from "./library/replay.ts";
export { chooseWhatIfs, type WhatIfOptions, whatIf } from "./library/what-if.ts";
export { keepTrees, type WorkOptions } from "./library/work.ts";
export { type WriteOptions, writeCapture } from "./library/write.ts";
export type { RunComparison } from "./measure/compare.ts";
export type { Gpu } from "./measure/runner.ts";
export type { DriverWhatIf, MeasuredFix, MeasureReport } from "./measure/types.ts";
export { type ByteSink, type ByteSource, BytesSink } from "./model/bytes.ts";
export type { Capture, CaptureTables } from "./model/capture.ts";
export { NONE } from "./model/common.ts";
export type { Dispatch } from "./model/dispatches.ts";
export { InputError } from "./model/errors.ts";
export { BuildFlag, GeometryFlag, HitKind, InstanceFlag, RayFlag } from "./model/flags.ts";
export type { Pipeline } from "./model/pipelines.ts";
export { allocateRays, Outcome, type RayBatch, RayKind } from "./model/rays.ts";
export { type CaptureSink, memorySink } from "./model/sink.ts";
export {
  allocateInstances,
  type Build,
  type Geometry,
  type Instances,
  type Structure,
  triangleCorners,
} from "./model/structures.ts";
export type { Span, Timeline } from "./model/timeline.ts";
export type { Tree } from "./model/tree.ts";
export type { Warning } from "./model/warnings.ts";
export { pipelineApiHash } from "./recorder/api-hash.ts";
export type { Ray, RayHit } from "./recorder/ray-history.ts";
export type { RecorderOptions } from "./recorder/recorder.ts";
export type { RecordedStructure } from "./recorder/structure-tracker.ts";
