import { type Diff, diffProfiles, type Profile, profileCapture } from "../../analysis/diff/index.ts";
import { rangeOf } from "../../analysis/heatmap/grid.ts";
import type { Heatmap } from "../../analysis/heatmap/index.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { type Job, progressOf } from "../worker/job.ts";
import type { Slot } from "../worker/protocol.ts";
import { type HeatmapRequest, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const profilesOf = perSession(() => new SharedWork<Profile>(1));

function profile(job: Job, slot: Slot): Promise<Profile> {
  const session = job.session(slot);
  return profilesOf(session).get("", job, (reporter) =>
    profileCapture(session.capture, {
      replay: session.replay,
      onProgress: progressOf(reporter, "Replaying rays"),
    }),
  );
}

export interface HeatmapDifference {
  before: Heatmap;
  after: Heatmap;
  /** After minus before. */
  values: Float32Array;
  /** A size of change that a few outliers do not set. */
  reach: number;
}

async function heatmapDifference(
  job: Job,
  args: HeatmapRequest & { otherDispatch: DispatchIndex },
): Promise<HeatmapDifference> {
  const before = await job.session("main").heatmap(job, args);
  const after = await job.session("other").heatmap(job, { ...args, dispatch: args.otherDispatch });
  if (before.provenance !== after.provenance) {
    throw new InputError(
      "One capture has a driver's counts and the other modelled ones. Choose another metric.",
    );
  }
  const values = after.values.map((value, cell) => value - before.values[cell]);
  const sizes = rangeOf(values.filter((value) => value !== 0).map(Math.abs));
  return { before, after, values, reach: sizes?.percentile99 ?? 1 };
}

export const compareServices = {
  diff: async (job: Job, _: object): Promise<Diff> =>
    diffProfiles(await profile(job, "main"), await profile(job, "other")),
  heatmapDifference,
};
