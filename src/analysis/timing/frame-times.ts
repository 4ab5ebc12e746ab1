// Cuts a timeline into frames, and measures a set of spans in the cleanest frames that have any of them.
import { quantile } from "../../model/collections.ts";
import { groupSpans, type Span, Stage } from "../../model/timeline.ts";
import { busyNs, CONTAINER_STAGES, type Overhead, overheadFinder } from "./span-time.ts";

/** In a timeline of one frame, a `repeat` is a run of submits that ends where one of its dispatches recurs. */
export type PeriodUnit = "frame" | "repeat";

/**
 * What a time was taken from, best first:
 * - `clean`: frames with neither the recording of rays nor the first use of a pipeline;
 * - `disturbed`: spans that hold neither, in frames that do, as the builds of a program's start are;
 * - the others: spans that hold the overhead named.
 */
const BASES = ["clean", "disturbed", "recording", "first-use", "recording-and-first-use"] as const;
export type TimeBasis = (typeof BASES)[number];

export interface FrameTime {
  basis: TimeBasis;
  /** How many frames (or repeats) the figures are of. One in which the thing did not run is not among them. */
  frameCount: number;
  medianNs: number;
  minNs: number;
  maxNs: number;
  lowerQuartileNs: number;
  upperQuartileNs: number;
}

export interface Periods {
  unit: PeriodUnit;
  count: number;
  /** The spans that belong to one period, in order of their start. */
  spans: Span[];
  periodOf(span: Span): number | undefined;
  /** The periods that hold overhead. */
  disturbed: ReadonlySet<number>;
  overheadIn(spans: readonly Span[]): Overhead;
}

/** What makes two dispatches the same one. A driver's internal dispatches name no pipeline and have none. */
export function dispatchIdentity({ stage, pipelineHash, label, args }: Span): string[] {
  if (stage !== Stage.rays && pipelineHash === undefined) return [];
  return [[stage, pipelineHash, args?.group_x, args?.group_y, args?.group_z, label].join()];
}

/** Numbers the repeats. Submits without a dispatch go with the dispatch that they prepare for. */
function repeatOfSubmits(spans: readonly Span[]): Map<number | undefined, number> {
  const repeats = new Map<number | undefined, number>();
  const seen = new Set<string>();
  let repeat = 0;
  let preparing: number[] = [];
  for (const [submit, own] of groupSpans(spans, (span) => span.submit)) {
    preparing.push(submit);
    const identities = own.flatMap(dispatchIdentity);
    if (identities.length === 0) continue;
    if (identities.some((identity) => seen.has(identity))) {
      repeat++;
      seen.clear();
    }
    for (const identity of identities) seen.add(identity);
    for (const each of preparing) repeats.set(each, repeat);
    preparing = [];
  }
  for (const each of preparing) repeats.set(each, repeat);
  return repeats;
}

const frameOf = (span: Span): number => span.frame ?? 0;

/** What a program submits after its last present, such as a read-back, has a frame's number but none of its passes. */
function withoutStubFrame(spans: readonly Span[]): readonly Span[] {
  const last = spans.reduce((most, span) => Math.max(most, frameOf(span)), 0);
  const passes = spans.filter(({ stage }) => !CONTAINER_STAGES.has(stage));
  const isStub = passes.length > 0 && !passes.some((span) => frameOf(span) === last);
  return isStub ? spans.filter((span) => frameOf(span) !== last) : spans;
}

/** `spans` are in order of start. */
export function framePeriods(spans: readonly Span[]): Periods {
  const all = withoutStubFrame(spans);
  const repeats = new Set(all.map(frameOf)).size === 1 ? repeatOfSubmits(all) : new Map();
  const unit = new Set(repeats.values()).size > 1 ? "repeat" : "frame";
  const periodOf = unit === "repeat" ? (span: Span): number | undefined => repeats.get(span.submit) : frameOf;
  return {
    unit,
    count: groupSpans(all, periodOf).size,
    spans: all.filter((span) => periodOf(span) !== undefined),
    periodOf,
    disturbed: new Set(
      all.flatMap((span) => (span.recording || span.firstUse ? (periodOf(span) ?? []) : [])),
    ),
    overheadIn: overheadFinder(all),
  };
}

function basisOf({ recording, firstUse }: Overhead): TimeBasis {
  if (recording) return firstUse ? "recording-and-first-use" : "recording";
  return firstUse ? "first-use" : "disturbed";
}

/** `spans` are some of `periods.spans`, at least one. */
export function frameTime(spans: readonly Span[], periods: Periods): FrameTime {
  const samples = [...groupSpans(spans, periods.periodOf)].map(([period, own]) => ({
    basis: periods.disturbed.has(period) ? basisOf(periods.overheadIn(own)) : "clean",
    ns: busyNs(own),
  }));
  const basis = BASES.find((each) => samples.some((sample) => sample.basis === each)) ?? "clean";
  const times = samples.flatMap((sample) => (sample.basis === basis ? sample.ns : [])).sort((a, b) => a - b);
  return {
    basis,
    frameCount: times.length,
    medianNs: quantile(times, 0.5),
    minNs: quantile(times, 0),
    maxNs: quantile(times, 1),
    lowerQuartileNs: quantile(times, 0.25),
    upperQuartileNs: quantile(times, 0.75),
  };
}
