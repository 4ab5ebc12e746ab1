import type { DispatchProfile } from "../../analysis/profile/index.ts";
import { profile } from "../../library/profile.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { progressOf } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const KEPT_PROFILES = 16;

const profilesOf = perSession(() => new SharedWork<DispatchProfile>(KEPT_PROFILES));

export const profileServices = {
  profile(job: Job, { dispatch }: { dispatch: DispatchIndex }): Promise<DispatchProfile> {
    const session = job.session();
    return profilesOf(session).get([dispatch], job, async (reporter) => {
      const onProgress = progressOf(reporter, "Adding up the times");
      return (await profile(session.capture, { dispatch, onProgress })).dispatches[0];
    });
  },
};
