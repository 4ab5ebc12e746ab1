import {
  inspectRays,
  type Launch,
  type LaunchKey,
  type RayVisits,
  type SelectedRays,
  selectLaunches,
  visitsOf,
} from "../../library/launch.ts";
import { outlineNodes } from "../scene/worker/nodes.ts";
import { progressOf } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const MAX_RAYS = 1000;
const KEPT_LAUNCHES = 16;

const launchesOf = perSession(() => new SharedWork<SelectedRays>(KEPT_LAUNCHES));

function raysOf(job: Job, { dispatch, launch }: LaunchKey): Promise<SelectedRays> {
  const session = job.session();
  return launchesOf(session).get([dispatch, launch], job, (reporter) =>
    selectLaunches(session.capture, {
      dispatch,
      launches: new Set([launch]),
      maxRays: MAX_RAYS,
      onProgress: progressOf(reporter, "Finding the launch's rays"),
    }),
  );
}

export interface RayPath extends RayVisits {
  /** The outlines of their boxes. */
  lines: Float32Array;
}

export const raysServices = {
  launch: async (job: Job, key: LaunchKey): Promise<Launch> =>
    inspectRays(job.session().scenes, await raysOf(job, key)),
  async rayPath(job: Job, args: LaunchKey & { ray: number }): Promise<RayPath> {
    const { tlas, visits } = await visitsOf(job.session().scenes, await raysOf(job, args), args.ray);
    if (tlas === undefined) return { visits, lines: new Float32Array() };
    return { tlas, visits, lines: await outlineNodes(job, { build: tlas, dispatch: args.dispatch }, visits) };
  },
};
