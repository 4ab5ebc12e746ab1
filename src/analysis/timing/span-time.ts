// The time that a set of spans covers. Spans are given in order of their start.
import { lastAtOrBelow } from "../../model/collections.ts";
import { endNs, groupSpans, type Span, Stage } from "../../model/timeline.ts";

type Interval = [startNs: number, endNs: number];

/** Per queue, the stretches in which at least one of the spans was running. */
function busyIntervals(spans: readonly Span[]): Map<number, Interval[]> {
  const ofQueue = new Map<number, Interval[]>();
  for (const [queue, own] of groupSpans(spans, (span) => span.queue)) {
    const merged: Interval[] = [];
    for (const span of own) {
      const last = merged.at(-1);
      if (last && span.startNs <= last[1]) last[1] = Math.max(last[1], endNs(span));
      else merged.push([span.startNs, endNs(span)]);
    }
    ofQueue.set(queue, merged);
  }
  return ofQueue;
}

export function busyNs(spans: readonly Span[]): number {
  return [...busyIntervals(spans).values()].flat().reduce((sum, [start, end]) => sum + end - start, 0);
}

function overlapsAny(span: Span, intervals: readonly Interval[] = []): boolean {
  const next = lastAtOrBelow(intervals, span.startNs, ([, end]) => end) + 1;
  return next < intervals.length && intervals[next][0] < endNs(span);
}

/** Time that is not the program's steady work. */
export type Overhead = Pick<Span, "recording" | "firstUse">;

/** Overhead somewhere in one of these says nothing of the other work in it. */
export const CONTAINER_STAGES: ReadonlySet<string> = new Set([Stage.frame, Stage.queue, Stage.commandBuffer]);

/** Tells what overhead some of `all` hold. A label or a command buffer holds that of the dispatches in it. */
export function overheadFinder(all: readonly Span[]): (spans: readonly Span[]) => Overhead {
  const kinds = (["recording", "firstUse"] as const).map((kind) => ({
    kind,
    intervals: busyIntervals(all.filter((span) => span[kind] && !CONTAINER_STAGES.has(span.stage))),
  }));
  return (spans) => {
    const overhead: Overhead = {};
    for (const { kind, intervals } of kinds) {
      if (spans.some((span) => span[kind] || overlapsAny(span, intervals.get(span.queue))))
        overhead[kind] = true;
    }
    return overhead;
  };
}
