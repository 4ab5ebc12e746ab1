import {
  countRays,
  inspectRays,
  type Launch,
  type LaunchKey,
  mergeGroups,
  type RayGroup,
  type RayVisits,
  type SelectedRays,
  selectLaunches,
  visitsOf,
} from "../../library/launch.ts";
import type { Pixels } from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { outlineNodes } from "../scene/worker/nodes.ts";
import { progressOf } from "../worker/progress.ts";
import type { Slot } from "../worker/protocol.ts";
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

const groupsOf = perSession(() => new SharedWork<RayGroup[]>(KEPT_LAUNCHES));

async function rayGroups(
  job: Job,
  { dispatch }: { dispatch: DispatchIndex },
): Promise<Record<"kind" | "bounce" | "site", RayGroup[]>> {
  const session = job.session();
  const groups = await groupsOf(session).get(dispatch, job, (reporter) =>
    countRays(session.capture, {
      dispatches: [dispatch],
      onProgress: progressOf(reporter, "Following paths"),
    }),
  );
  return {
    kind: mergeGroups(groups, ["kind"]),
    bounce: mergeGroups(groups, ["bounce"]),
    site: mergeGroups(groups, ["site"]),
  };
}

async function picture(job: Job, args: { picture: number; slot?: Slot }): Promise<Pixels> {
  const found = await job.session(args.slot).capture.readPicture(args.picture);
  if (!found) throw new InputError("The picture of this frame is damaged.");
  const { width, height, rgb } = found;
  const data = new Uint8ClampedArray(width * height * 4).fill(255);
  for (let at = 0; at < rgb.length; at++) data[at + Math.floor(at / 3)] = rgb[at];
  job.transfer(data);
  return { width, height, data };
}

export const raysServices = {
  rayGroups,
  picture,
  launch: async (job: Job, key: LaunchKey): Promise<Launch> =>
    inspectRays(job.session().scenes, await raysOf(job, key)),
  async rayPath(job: Job, args: LaunchKey & { ray: number }): Promise<RayPath> {
    const { tlas, visits } = await visitsOf(job.session().scenes, await raysOf(job, args), args.ray);
    if (tlas === undefined) return { visits, lines: new Float32Array() };
    return { tlas, visits, lines: await outlineNodes(job, { build: tlas, dispatch: args.dispatch }, visits) };
  },
};
