import { type RecordReach, recordReach } from "../../library/launch.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { progressOf } from "../worker/progress.ts";
import type { Job } from "../worker/session.ts";

export const pipelinesServices = {
  recordReach: (job: Job, { dispatch }: { dispatch: DispatchIndex }): Promise<RecordReach> =>
    recordReach(job.session().capture, dispatch, progressOf(job, "Reading rays")),
};
