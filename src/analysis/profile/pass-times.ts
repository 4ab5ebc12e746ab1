import type { CaptureTables } from "../../model/capture.ts";
import { groupsOf } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { memoize } from "../../model/memoize.ts";
import { byStart, type Span } from "../../model/timeline.ts";
import { dispatchIdentity, type FrameTime, framePeriods, frameTime } from "../timing/frame-times.ts";

/** The time of each recorded dispatch, from its cleanest runs: those at the same place in other frames. */
export const passTimes = memoize(
  ({ timeline }: Pick<CaptureTables, "timeline">): Map<DispatchIndex, FrameTime> => {
    const periods = framePeriods(timeline.spans.toSorted(byStart));
    const turns = new Map<string, number>();
    const placeOf = (span: Span): string => {
      const identity = dispatchIdentity(span).join();
      const key = `${periods.periodOf(span)} ${identity}`;
      turns.set(key, (turns.get(key) ?? 0) + 1);
      return `${turns.get(key)} ${identity}`;
    };
    const runs = periods.spans.filter(
      (span) => span.dispatch !== undefined || dispatchIdentity(span).length > 0,
    );
    return new Map(
      groupsOf(runs, placeOf).flatMap((spans) => {
        const recorded = spans.flatMap(({ dispatch }) => dispatch ?? []);
        const time = recorded.length > 0 && frameTime(spans, periods);
        return time ? recorded.map((dispatch) => [dispatch, time] as const) : [];
      }),
    );
  },
);
