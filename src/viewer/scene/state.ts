import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import { residentBuilds } from "../../model/scene.ts";
import { currentDispatch } from "../state/captures.ts";
import { selection } from "../state/selection.ts";
import {
  choiceParameter,
  indexParameter,
  numberParameter,
  numbersOf,
  switchParameter,
  textParameter,
} from "../state/url.ts";
import { COLORINGS, type ColoringName, TRAVERSAL_COUNTERS, type TraversalCounter } from "./colorings.ts";
import type { SceneKey, Visibility } from "./types.ts";
import type { Place } from "./worker/nodes.ts";

export const options = {
  mode: choiceParameter("mode", ["geometry", "traversal"]),
  coloring: choiceParameter("color", Object.keys(COLORINGS) as ColoringName[]),
  counter: choiceParameter("counter", Object.keys(TRAVERSAL_COUNTERS) as TraversalCounter[]),
  counterTop: numberParameter("counter-top"),
  firstHit: switchParameter("first-hit"),
  surfaces: switchParameter("surfaces", true),
  wireframe: switchParameter("wireframe"),
  cull: switchParameter("cull"),
  boxes: switchParameter("boxes"),
  boxColor: choiceParameter("box-color", ["depth", "kind"]),
  fromDepth: indexParameter("from"),
  toDepth: indexParameter("to"),
  mask: indexParameter("mask"),
  hidden: textParameter("hidden"),
  isolated: textParameter("isolate"),
  /** Instances selected besides the main one. */
  also: textParameter("also"),
  node: indexParameter("node"),
  /** Numbers, or `selection` to frame that. */
  camera: textParameter("camera"),
  controls: choiceParameter("controls", ["orbit", "fly"]),
  speed: indexParameter("speed"),
};

export function isTlas({ builds, structures }: CaptureTables, build: BuildIndex): boolean {
  return structures[builds[build]?.structure]?.type === "tlas";
}

export function keyOf(capture: CaptureTables, build: BuildIndex): SceneKey {
  const dispatch = currentDispatch.value;
  return capture.dispatches[dispatch ?? -1]?.tlasBuilds.includes(build) ? { build, dispatch } : { build };
}

/** The selected structure, or else what the current dispatch traces, or else any. */
export function currentBuild(capture: CaptureTables): BuildIndex | undefined {
  const chosen = [selection.build.value, capture.dispatches[currentDispatch.value ?? -1]?.tlasBuilds[0]];
  const known = chosen.find((build) => build !== undefined && build < capture.builds.length);
  if (known !== undefined) return known;
  const resident = residentBuilds(capture);
  return resident.find((build) => isTlas(capture, build)) ?? resident[0];
}

export function currentVisibility(): Visibility {
  return {
    mask: (options.mask.value ?? 0xff) & 0xff,
    hidden: numbersOf(options.hidden.value),
    isolated: numbersOf(options.isolated.value),
  };
}

/** A BLAS on its own is instance 0 of its scene. */
export function currentPlace(capture: CaptureTables, build: BuildIndex): Place {
  const part = {
    node: options.node.value,
    geometry: selection.geometry.value,
    primitive: selection.primitive.value,
  };
  if (!isTlas(capture, build))
    return Object.values(part).some((it) => it !== undefined) ? { instance: 0, ...part } : {};
  const instance = selection.instance.value;
  if (instance === undefined) return { node: part.node };
  return instance < capture.builds[build].instanceCount ? { instance, ...part } : {};
}
