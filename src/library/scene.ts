// Looking into a scene: its figures per instance and primitive, its trees, and fresh rays through it.

import type { SceneSteps } from "../analysis/scene/causes.ts";
import type { SceneKey } from "../analysis/scene/places.ts";
import {
  type PropertyValues,
  propertyValues,
  type SceneProperty,
  stepsOfScene,
} from "../analysis/scene/properties.ts";
import { recoverCamera } from "../analysis/scene/recover-camera.ts";
import type { Scenes } from "../analysis/scene/scenes.ts";
import { rayCosts } from "../analysis/traversal/ray-costs.ts";
import type { Camera } from "../model/camera.ts";
import type { Capture } from "../model/capture.ts";
import { memoize } from "../model/memoize.ts";
import type { ProgressListener } from "../model/progress.ts";

export { hiddenPrimitives, type PlaceFacts, placeFacts } from "../analysis/scene/facts.ts";
export { clearestView, type Probe, pick, type TraversalCounter, traverse } from "../analysis/scene/probes.ts";
export {
  boxOf,
  itemsOf,
  leavesWith,
  pathTo,
  slotsOf,
  walk,
  withoutNodes,
} from "../analysis/scene/tree-walk.ts";
export { primitiveStarts } from "../replay/primitives.ts";
export type { PropertyValues, SceneProperty, Scenes };

/** A frame may hold hundreds of dispatches, and the camera is in one of the first few that are tried. */
const MAX_CAMERA_TRIES = 4;

export function sceneProperty(
  scenes: Scenes,
  key: SceneKey,
  name: SceneProperty,
  onProgress?: ProgressListener,
): Promise<PropertyValues> {
  return propertyValues(name, { scenes, key, costs: () => rayCosts(scenes.replay, onProgress) });
}

/** The steps of the recorded rays by instance and by object. */
export function objectSteps(
  scenes: Scenes,
  key: SceneKey,
  onProgress?: ProgressListener,
): Promise<SceneSteps> {
  return stepsOfScene({ scenes, key, costs: () => rayCosts(scenes.replay, onProgress) });
}

const camerasOf = memoize((_: Capture) => new Map<number, Promise<Camera | undefined>>());

/** The program's camera, from the given dispatch or else from another one that traces this TLAS. */
export async function programCamera(
  capture: Capture,
  { build, dispatch }: SceneKey,
): Promise<Camera | undefined> {
  const { dispatches } = capture;
  const users = [...dispatches.keys()].filter((at) => dispatches[at].tlasBuilds.includes(build));
  users.sort((a, b) => Number(b === dispatch) - Number(a === dispatch));
  for (const user of users.slice(0, MAX_CAMERA_TRIES)) {
    const found = camerasOf(capture).get(user) ?? recoverCamera(capture, user);
    camerasOf(capture).set(user, found);
    if (await found) return found;
  }
  return undefined;
}
