// The one selection that all views share, and the links between them.

import { computed } from "@preact/signals";
import { busiestDispatch } from "../../library/painting.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { residentBuilds } from "../../model/scene.ts";
import type { SceneObject } from "../scene/types.ts";
import { shownCapture } from "./captures.ts";
import { indexParameter, type Patch, textParameter } from "./url.ts";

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
  /** As `findingId` gives it. */
  finding: textParameter("finding"),
};

/** The selected dispatch, or else the one with most rays. Absent in a capture without any. */
export const currentDispatch = computed((): DispatchIndex | undefined => {
  const capture = shownCapture.value;
  const chosen = selection.dispatch.value;
  return capture && (capture.dispatches[chosen ?? -1] ? chosen : busiestDispatch(capture));
});

export function isTlas({ builds, structures }: CaptureTables, build: BuildIndex): boolean {
  return structures[builds[build]?.structure]?.type === "tlas";
}

/** The selected structure, or else what the current dispatch traces, or else any. */
export const currentBuild = computed((): BuildIndex | undefined => {
  const capture = shownCapture.value;
  if (!capture) return undefined;
  const chosen = [selection.build.value, capture.dispatches[currentDispatch.value ?? -1]?.tlasBuilds[0]];
  const known = chosen.find((build) => build !== undefined && build < capture.builds.length);
  if (known !== undefined) return known;
  const resident = residentBuilds(capture);
  return resident.find((build) => isTlas(capture, build)) ?? resident[0];
});

export const SHOW_ALL: Patch = { hide: undefined, isolate: undefined, "hide-nodes": undefined };

/** Selects a structure, or something in it. */
export function selectObject({ build, instance, geometry, primitive }: SceneObject): Patch {
  const sameScene = build === currentBuild.value;
  const ofOtherScene = sameScene ? {} : { ...SHOW_ALL, camera: undefined };
  const rest = { also: undefined, node: undefined, row: undefined };
  return { build, instance, geometry, primitive, ...rest, ...ofOtherScene };
}

/** Selects it, and shows it framed in the scene. */
export function showObject(object: SceneObject): Patch {
  const isPart = object.instance !== undefined || object.primitive !== undefined;
  return { ...selectObject(object), view: "scene", camera: isPart ? "selection" : undefined };
}

export function selectDispatch(dispatch: DispatchIndex): Patch {
  if (dispatch === currentDispatch.value) return {};
  return { dispatch, launch: undefined, ray: undefined, slice: undefined, region: undefined };
}

export function showDispatch(dispatch: DispatchIndex): Patch {
  return { ...selectDispatch(dispatch), view: "rays" };
}

export function showLaunch(dispatch: DispatchIndex, launch?: number, ray?: number): Patch {
  // Without a chosen slice, the heatmap shows that of the launch.
  return { ...showDispatch(dispatch), launch, ray, slice: undefined };
}
