import type { SceneStatistics } from "../../analysis/statistics/index.ts";
import { rangeOf } from "../../library/painting.ts";
import type { SceneKey } from "../../library/places.ts";
import {
  clearestView,
  hiddenPrimitives,
  objectSteps,
  pick,
  placeFacts,
  programCamera,
  type Scenes,
  sceneProperty,
  traverse,
} from "../../library/scene.ts";
import { sceneStatistics } from "../../library/summary.ts";
import type { Camera } from "../../model/camera.ts";
import { progressOf, yieldToEventLoop } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { COLORINGS, type ColoringName, type ColoringValues } from "./colorings.ts";
import { sceneMesh } from "./worker/mesh.ts";
import { treeBoxes } from "./worker/nodes.ts";
import { treeRows } from "./worker/tree-rows.ts";

const statisticsOf = perSession(({ capture }) => sceneStatistics(capture));

function onScenes<Args, Result>(
  verb: (scenes: Scenes, args: Args) => Promise<Result>,
): (job: Job, args: Args) => Promise<Result> {
  return (job, args) => {
    job.report({ activity: "Building trees" });
    return verb(job.session().scenes, args);
  };
}

async function coloringValues(
  job: Job,
  { key, name }: { key: SceneKey; name: ColoringName },
): Promise<ColoringValues> {
  if (name === "lit" || name === "technical") return {};
  const { scale } = COLORINGS[name];
  const found = await sceneProperty(job.session().scenes, key, name, progressOf(job, "Colouring"));
  const [instances, primitives] = [found.instances, found.primitives].map((values) =>
    scale === "logarithmic" ? values?.map(Math.log1p) : values,
  );
  if (scale !== "ramp" && scale !== "logarithmic") return found;
  const { min = 0, max = 0 } = rangeOf(primitives ?? instances ?? new Float32Array()) ?? {};
  return {
    ...found,
    instances,
    primitives,
    ends: min < max ? { low: min, high: max } : { low: 0, high: max || 1 },
  };
}

export const sceneServices = {
  sceneStatistics: (job: Job, _: object): Promise<SceneStatistics> => statisticsOf(job.session()),
  sceneMesh,
  coloringValues,
  treeRows,
  treeBoxes,
  hiddenPrimitives: onScenes(hiddenPrimitives),
  placeFacts: onScenes(placeFacts),
  pick: onScenes(pick),
  clearestView: onScenes(clearestView),
  objectSteps: (job: Job, key: SceneKey): ReturnType<typeof objectSteps> =>
    objectSteps(job.session().scenes, key, progressOf(job, "Replaying rays")),
  async programCamera(job: Job, key: SceneKey): Promise<{ camera?: Camera }> {
    job.report({ activity: "Finding the camera" });
    return { camera: await programCamera(job.session().capture, key) };
  },
  traverse(job: Job, args: Parameters<typeof traverse>[1]): ReturnType<typeof traverse> {
    const onProgress = progressOf(job, "Tracing the view");
    return traverse(job.session().scenes, args, async (done, total) => {
      await yieldToEventLoop();
      onProgress(done, total);
    });
  },
};
