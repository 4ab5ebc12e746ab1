// The one selection that all views share, and the links between them.
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { choiceParameter, indexParameter, type Patch, textParameter } from "./url.ts";

export const VIEW_NAMES = [
  "overview",
  "scene",
  "rays",
  "tables",
  "pipelines",
  "timeline",
  "findings",
  "compare",
] as const;
export type ViewName = (typeof VIEW_NAMES)[number];

export const view = choiceParameter("view", VIEW_NAMES);

/** Anybody can type an address, so check each of these against the capture before using it. */
export const selection = {
  dispatch: indexParameter("dispatch"),
  launch: indexParameter("launch"),
  /** Its number in the dispatch. */
  ray: indexParameter("ray"),
  /** The build that the scene shows: a TLAS, or a BLAS on its own. */
  build: indexParameter("build"),
  instance: indexParameter("instance"),
  /** In the instance's BLAS, or in `build` where that is a BLAS. */
  geometry: indexParameter("geometry"),
  primitive: indexParameter("primitive"),
  /** An API hash, as `hex64` gives it. */
  pipeline: textParameter("pipeline"),
  /** A position in `Timeline.spans`. */
  span: indexParameter("span"),
  /** A position in the ranked findings. */
  finding: indexParameter("finding"),
};

export interface SceneObject {
  build: BuildIndex;
  instance?: number;
  geometry?: number;
  primitive?: number;
}

/** Selects a structure, or something in it. */
export function selectObject({ build, instance, geometry, primitive }: SceneObject): Patch {
  const sameScene = build === selection.build.value;
  const ofOtherScene = sameScene ? {} : { hidden: undefined, isolate: undefined, camera: undefined };
  return { build, instance, geometry, primitive, also: undefined, node: undefined, ...ofOtherScene };
}

/** Selects it, and shows it framed in the scene. */
export function showObject(object: SceneObject): Patch {
  const isPart = object.instance !== undefined || object.primitive !== undefined;
  return { ...selectObject(object), view: "scene", camera: isPart ? "selection" : undefined };
}

export function selectDispatch(dispatch: DispatchIndex): Patch {
  if (dispatch === selection.dispatch.value) return {};
  return { dispatch, launch: undefined, ray: undefined, slice: undefined, region: undefined, top: undefined };
}

export function showDispatch(dispatch: DispatchIndex): Patch {
  return { ...selectDispatch(dispatch), view: "rays" };
}
