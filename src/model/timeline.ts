import { groupBy } from "./collections.ts";
import type { DispatchIndex, QueueIndex } from "./common.ts";

/** The stages that rayscope itself records. They have Intel's names; a driver's log can hold others. */
export const Stage = {
  queue: "queue",
  frame: "frame",
  commandBuffer: "cmd-buffer",
  compute: "compute",
  build: "as-build",
  rays: "RT",
  renderPass: "render-pass",
} as const;

/** The names of the spans that rayscope itself records. */
export const Tracepoint = {
  queueLabel: "queue_annotation",
  frame: "frame",
  commandBuffer: "cmd_buffer",
  label: "cmd_buffer_annotation",
  compute: "compute",
  build: "as_build",
  copy: "as_copy",
  rays: "rays",
  renderPass: "render_pass",
} as const;

export interface Queue {
  name: string;
  kind?: "graphics" | "compute" | "transfer";
}

/** A stretch of GPU time on one stage of one queue. Spans of a stage may nest, as the phases of a build do. */
export interface Span {
  queue: QueueIndex;
  stage: string;
  name: string;
  /** From `Timeline.originNs`. */
  startNs: number;
  durationNs: number;
  /** The tracepoint's arguments under the driver's names: `group_x`, `n_blas`, `str` for a label's text. */
  args?: Record<string, string | number>;
  frame?: number;
  submit?: number;
  /** The debug labels around it, outermost first, joined by `/`. A label's own span includes itself. */
  label?: string;
  pipelineHash?: bigint;
  /** The dispatch whose rays were recorded during this span. */
  dispatch?: DispatchIndex;
  /** The `Build.batch` of the builds that ran during this span. */
  batch?: number;
  /** Holds the first use of a pipeline, at which some drivers compile it. */
  firstUse?: boolean;
  /** Holds the cost of recording rays. Spans without it show the program's own speed. */
  recording?: boolean;
}

export interface PipelineBind {
  apiHash: bigint;
  bindPoint: "graphics" | "compute" | "ray-tracing";
  queue?: QueueIndex;
  submit?: number;
  /** Set where the bind is known to come right before this position in `Timeline.spans`. */
  beforeSpan?: number;
}

export interface Submit {
  /** As in `Span.submit`. */
  id: number;
  queue: QueueIndex;
  frame?: number;
  cpuNs?: bigint;
}

/** The GPU's clock and the CPU's monotonic clock, read at one moment. */
export interface ClockCalibration {
  cpuNs: bigint;
  gpuNs: bigint;
}

export interface Timeline {
  /** The GPU time that span starts count from, which keeps them exact as plain numbers. */
  originNs: bigint;
  /** Set where the spans were timed on the CPU, as those of the embedded tracer are. */
  clock?: "cpu";
  queues: Queue[];
  spans: Span[];
  binds: PipelineBind[];
  submits: Submit[];
  calibrations: ClockCalibration[];
}

/** The part of a timeline that grows with every frame. */
export type TimelineEvents = Pick<Timeline, "originNs" | "spans" | "binds" | "submits">;

export function emptyTimeline(): Timeline {
  return { originNs: 0n, queues: [], spans: [], binds: [], submits: [], calibrations: [] };
}

export function endNs(span: Span): number {
  return span.startNs + span.durationNs;
}

/** Whether this is a debug label's own span, rather than work done under a label. */
export function isLabel({ name }: Pick<Span, "name">): boolean {
  return name === Tracepoint.label || name === Tracepoint.queueLabel;
}

/** Of spans that cover the same time, those named earlier here enclose the others. */
const OUTERMOST_FIRST: readonly string[] = [
  Tracepoint.frame,
  Tracepoint.queueLabel,
  Tracepoint.commandBuffer,
  Tracepoint.label,
  Tracepoint.renderPass,
  Tracepoint.build,
];

function nestingRank({ name }: Span): number {
  const rank = OUTERMOST_FIRST.indexOf(name);
  return rank < 0 ? OUTERMOST_FIRST.length : rank;
}

/** Orders spans by their start, each before those that it encloses. */
export function byStart(a: Span, b: Span): number {
  return (
    a.startNs - b.startNs ||
    b.durationNs - a.durationNs ||
    nestingRank(a) - nestingRank(b) ||
    (a.label?.length ?? 0) - (b.label?.length ?? 0)
  );
}

/** Sorts spans into groups, keeping their order. Those whose key is `undefined` are left out. */
export function groupSpans<Key>(
  spans: readonly Span[],
  keyOf: (span: Span) => Key | undefined,
): Map<Key, Span[]> {
  const groups = groupBy(spans, keyOf);
  groups.delete(undefined);
  return groups as Map<Key, Span[]>;
}
