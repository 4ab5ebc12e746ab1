import type { Diff } from "../../analysis/diff/index.ts";
import { diff } from "../../library/diff.ts";
import { type HeatmapDifference, heatmapDifference } from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { progressOf } from "../worker/progress.ts";
import { type HeatmapRequest, type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const diffsOf = perSession(() => perSession(() => new SharedWork<Diff>(1)));

export const compareServices = {
  diff(job: Job, { names }: { names: [string, string] }): Promise<Diff> {
    const [before, after] = [job.session("main"), job.session("other")];
    return diffsOf(before)(after).get("", job, (reporter) =>
      diff(before.capture, after.capture, { names, onProgress: progressOf(reporter, "Replaying rays") }),
    );
  },
  heatmapDifference: async (
    job: Job,
    args: HeatmapRequest & { otherDispatch: DispatchIndex },
  ): Promise<HeatmapDifference> =>
    heatmapDifference(
      await job.session("main").heatmap(job, args),
      await job.session("other").heatmap(job, { ...args, dispatch: args.otherDispatch }),
    ),
};
