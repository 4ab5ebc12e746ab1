// What a captured dispatch takes in the program itself, when rayscope is not recording it.

import { dispatchIdentity, framePeriods, frameTime } from "../analysis/timing/frame-times.ts";
import type { CaptureTables } from "../model/capture.ts";
import { groupsOf } from "../model/collections.ts";
import type { DispatchIndex } from "../model/common.ts";
import { byStart, type Span } from "../model/timeline.ts";

/** Enough for a median. Further frames may show another scene or view, and so take another time. */
const NEAREST_FRAMES = 7;

/** From the frames around the captured one. A dispatch that ran only with rayscope's overhead has no entry. */
export function programTimes({ timeline }: CaptureTables): Map<DispatchIndex, number> {
  const times = new Map<DispatchIndex, number>();
  if (timeline.clock === "cpu") return times;
  const periods = framePeriods(timeline.spans.toSorted(byStart));
  const periodOf = (span: Span): number => periods.periodOf(span) ?? 0;
  const dispatchSpans = periods.spans.filter((span) => dispatchIdentity(span).length > 0);
  for (const alike of groupsOf(dispatchSpans, (span) => dispatchIdentity(span)[0])) {
    const frames = groupsOf(alike, periods.periodOf);
    for (const frame of frames) {
      for (const [position, { dispatch }] of frame.entries()) {
        if (dispatch === undefined) continue;
        const distanceOf = (span: Span): number => Math.abs(periodOf(span) - periodOf(frame[position]));
        const repeats = frames.flatMap((other) => other[position] ?? []);
        const nearest = repeats
          .filter((span) => !periods.disturbed.has(periodOf(span)))
          .sort((a, b) => distanceOf(a) - distanceOf(b))
          .slice(0, NEAREST_FRAMES);
        const { basis, medianNs } = frameTime(nearest.length > 0 ? nearest : repeats, periods);
        if (basis === "clean" || basis === "disturbed") times.set(dispatch, Math.round(medianNs));
      }
    }
  }
  return times;
}
