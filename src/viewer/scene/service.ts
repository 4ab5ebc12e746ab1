import { type SceneStatistics, sceneStatistics } from "../../analysis/statistics/index.ts";
import type { Camera } from "../../model/camera.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { Job } from "../worker/job.ts";
import { perSession } from "../worker/session.ts";
import { coloringValues } from "./worker/coloring-values.ts";
import { hiddenPrimitives, sceneMesh } from "./worker/mesh.ts";
import { placeFacts, treeBoxes } from "./worker/nodes.ts";
import { pick, traverse } from "./worker/probes.ts";
import { recoverCamera } from "./worker/recover-camera.ts";
import { treeRows } from "./worker/tree-rows.ts";

/** A frame may hold hundreds of dispatches, and the camera is in one of the first few that are tried. */
const MAX_CAMERA_TRIES = 4;

const statisticsOf = perSession(({ capture }) => sceneStatistics(capture));
const camerasOf = perSession(() => new Map<number, Promise<Camera | undefined>>());

/** From the given dispatch, or else from another one that traces this TLAS. */
async function programCamera(
  job: Job,
  args: { build: BuildIndex; dispatch?: number },
): Promise<{ camera?: Camera }> {
  const session = job.session();
  const { dispatches } = session.capture;
  const users = [...dispatches.keys()].filter((at) => dispatches[at].tlasBuilds.includes(args.build));
  users.sort((a, b) => Number(b === args.dispatch) - Number(a === args.dispatch));
  for (const dispatch of users.slice(0, MAX_CAMERA_TRIES)) {
    job.report({ activity: "Finding the camera" });
    const found = camerasOf(session).get(dispatch) ?? recoverCamera(session.capture, dispatch);
    camerasOf(session).set(dispatch, found);
    if (await found) return { camera: await found };
  }
  return {};
}

export const sceneServices = {
  sceneStatistics: (job: Job, _: object): Promise<SceneStatistics> => statisticsOf(job.session()),
  sceneMesh,
  hiddenPrimitives,
  programCamera,
  coloringValues,
  treeRows,
  treeBoxes,
  placeFacts,
  pick,
  traverse,
};
