import type { Diff } from "../../analysis/diff/index.ts";
import { diff } from "../../library/diff.ts";
import { type HeatmapDifference, heatmapDifference } from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { progressOf } from "../worker/progress.ts";
import type { Slot } from "../worker/protocol.ts";
import { type HeatmapRequest, type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const diffsOf = perSession(() => perSession(() => new SharedWork<Diff>(1)));

/** Before, then after. */
type Pair<Value> = [Value, Value];

export const compareServices = {
  diff(job: Job, { slots, names }: { slots: Pair<Slot>; names: Pair<string> }): Promise<Diff> {
    const [before, after] = slots.map((slot) => job.session(slot));
    return diffsOf(before)(after).get("", job, (reporter) =>
      diff(before.capture, after.capture, {
        names,
        map: true,
        onProgress: progressOf(reporter, "Replaying rays"),
      }),
    );
  },
  async heatmapDifference(
    job: Job,
    {
      slots,
      dispatches,
      ...request
    }: Omit<HeatmapRequest, "dispatch"> & { slots: Pair<Slot>; dispatches: Pair<DispatchIndex> },
  ): Promise<HeatmapDifference> {
    const of = (side: number): Promise<HeatmapDifference["before"]> =>
      job.session(slots[side]).heatmap(job, { ...request, dispatch: dispatches[side] });
    return heatmapDifference(await of(0), await of(1));
  },
};
