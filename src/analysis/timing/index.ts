// Time per stage, pipeline and label: in total over the captured frames, and per frame with its spread.
import type { CaptureTables } from "../../model/capture.ts";
import { hex64 } from "../../model/common.ts";
import { byStart, endNs, groupSpans, isLabel, type Span, Tracepoint } from "../../model/timeline.ts";
import { type FrameTime, framePeriods, frameTime, type PeriodUnit } from "./frame-times.ts";
import { busyNs, overheadFinder } from "./span-time.ts";

export type { FrameTime, PeriodUnit, TimeBasis } from "./frame-times.ts";

export type TimedCapture = Pick<CaptureTables, "origin" | "pipelines" | "timeline">;

export interface Named {
  /** A stage's name, a label's path, or a pipeline's debug name or else its hash. */
  name: string;
}

export interface NamedPipeline extends Named {
  apiHash: bigint;
}

export interface TotalTime {
  /** How often it ran. The phases of a build and the labels in a command buffer are not counted. */
  spanCount: number;
  /** For how long it was running. Spans that nest or overlap on one queue count once; queues add up. */
  totalNs: number;
  /** The total holds the cost of recording rays. */
  recording?: boolean;
  /** The total holds the first use of a pipeline, and so perhaps its compilation. */
  firstUse?: boolean;
}

export interface StageTotal extends Named, TotalTime {
  /** By the name of the span, where the stage has several: the phases of builds, for one. */
  tracepoints?: (Named & TotalTime)[];
}

export interface TimeTotals {
  /** `cpu` for the embedded tracer, whose times must not be called GPU times. */
  clock: "gpu" | "cpu";
  /** Stages and pipelines are sorted by time, longest first. Labels are in order, each before those inside it. */
  stages: StageTotal[];
  pipelines: (NamedPipeline & TotalTime)[];
  labels: (Named & TotalTime)[];
}

export interface FrameTimes {
  clock: "gpu" | "cpu";
  unit: PeriodUnit;
  /** Frames (or repeats) that have spans. */
  frameCount: number;
  /** Those of them that hold neither the recording of rays nor the first use of a pipeline. */
  cleanFrameCount: number;
  stages: (Named & FrameTime)[];
  pipelines: (NamedPipeline & FrameTime)[];
  labels: (Named & FrameTime)[];
}

/** Spans that are commands in their own right, even where the GPU ran one wholly during another. */
const COMMANDS: ReadonlySet<string> = new Set([
  Tracepoint.commandBuffer,
  Tracepoint.compute,
  Tracepoint.build,
  Tracepoint.copy,
  Tracepoint.rays,
  Tracepoint.renderPass,
]);

/** How many of the spans, given in order, are not part of a span of another kind. */
function countOutermost(spans: readonly Span[]): number {
  const outerOfQueue = new Map<number, Span>();
  let count = 0;
  for (const span of spans) {
    const outer = outerOfQueue.get(span.queue);
    const inside = outer !== undefined && endNs(span) <= endNs(outer);
    if (!inside) outerOfQueue.set(span.queue, span);
    if (!inside || outer.name === span.name || COMMANDS.has(span.name)) count++;
  }
  return count;
}

/** Each label with all the spans under it, at any depth. A label comes before those inside it. */
function groupByLabel(spans: readonly Span[]): [path: string, spans: Span[]][] {
  const order = new Map(
    [...groupSpans(spans, (span) => span.label || undefined).keys()].map((path, at) => [path, at]),
  );
  // A label's text may itself hold a slash, so only paths that some span has are taken for labels.
  const lineage = new Map<string, string[]>();
  for (const path of order.keys()) {
    const prefixes = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
    lineage.set(path, [...prefixes.filter((prefix) => order.has(prefix)), path]);
  }
  const groups = new Map([...order.keys()].map((path) => [path, [] as Span[]]));
  for (const span of spans) {
    for (const path of lineage.get(span.label ?? "") ?? []) groups.get(path)?.push(span);
  }
  const ranks = (path: string): number[] => (lineage.get(path) ?? []).map((each) => order.get(each) ?? 0);
  return [...groups].sort(([a], [b]) => {
    const [ranksA, ranksB] = [ranks(a), ranks(b)];
    const at = ranksA.findIndex((rank, depth) => rank !== ranksB[depth]);
    return at < 0 ? ranksA.length - ranksB.length : ranksA[at] - (ranksB[at] ?? -1);
  });
}

/** A row per pipeline, made by `measure` from its spans. */
function perPipeline<Time>(
  capture: TimedCapture,
  spans: readonly Span[],
  measure: (spans: Span[]) => Time,
): (NamedPipeline & Time)[] {
  const names = new Map(capture.pipelines.map(({ apiHash, name }) => [apiHash, name]));
  return [...groupSpans(spans, (span) => span.pipelineHash)].map(([apiHash, own]) => ({
    name: names.get(apiHash) || String(own[0].args?.pipeline ?? hex64(apiHash)),
    apiHash,
    ...measure(own),
  }));
}

function longestFirst<Row extends TotalTime>(rows: Row[]): Row[] {
  return rows.sort((a, b) => b.totalNs - a.totalNs);
}

/** The spans of the frames whose rays were recorded, or all of them where the capture singles out none. */
function capturedSpans({ origin, timeline }: TimedCapture): Span[] {
  const frames = origin.frames && new Set(origin.frames);
  return timeline.spans.filter(({ frame }) => !frames || frame === undefined || frames.has(frame));
}

/** Totals over the captured frames. */
export function timeTotals(capture: TimedCapture): TimeTotals {
  const spans = capturedSpans(capture).sort(byStart);
  const overheadIn = overheadFinder(spans);
  const total = (own: Span[], spanCount = countOutermost(own)): TotalTime => ({
    spanCount,
    totalNs: busyNs(own),
    ...overheadIn(own),
  });
  const stages = [...groupSpans(spans, (span) => span.stage)].map(([name, own]): StageTotal => {
    const kinds = [...groupSpans(own, (span) => span.name)];
    const tracepoints = longestFirst(kinds.map(([kind, some]) => ({ name: kind, ...total(some) })));
    return { name, ...total(own), ...(kinds.length > 1 && { tracepoints }) };
  });
  const labels = groupByLabel(spans).map(([name, under]) => {
    const entries = under.filter((span) => isLabel(span) && span.label === name).length;
    return { name, ...total(under, entries || undefined) };
  });
  return {
    clock: capture.timeline.clock ?? "gpu",
    stages: longestFirst(stages),
    pipelines: longestFirst(perPipeline(capture, spans, total)),
    labels,
  };
}

/** What a frame takes when rayscope is not in the way, from all frames that have spans. For comparing runs. */
export function frameTimes(capture: TimedCapture): FrameTimes {
  const periods = framePeriods(capture.timeline.spans.toSorted(byStart));
  const { spans, unit, count, disturbed } = periods;
  const named = ([name, own]: [string, Span[]]): Named & FrameTime => ({ name, ...frameTime(own, periods) });
  const slowestFirst = (a: FrameTime, b: FrameTime): number => b.medianNs - a.medianNs;
  return {
    clock: capture.timeline.clock ?? "gpu",
    unit,
    frameCount: count,
    cleanFrameCount: count - disturbed.size,
    stages: [...groupSpans(spans, (span) => span.stage)].map(named).sort(slowestFirst),
    pipelines: perPipeline(capture, spans, (own) => frameTime(own, periods)).sort(slowestFirst),
    labels: groupByLabel(spans).map(named),
  };
}
