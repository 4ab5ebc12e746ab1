import {
  ALL_VISIBLE,
  type Culling,
  type Place,
  type SceneKey,
  type Visibility,
} from "../../library/places.ts";
import type { TraversalCounter } from "../../library/scene.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import { currentDispatch, isTlas, selection } from "../state/selection.ts";
import {
  choiceParameter,
  indexParameter,
  numberParameter,
  numbersOf,
  switchParameter,
  textParameter,
} from "../state/url.ts";
import { COLORINGS, type ColoringName, ORDER_TITLES, TRAVERSAL_COUNTERS } from "./colorings.ts";
import { decodeBlasNodes, decodeNode } from "./node-names.ts";
import { CONTROLS, type Controls, CULLINGS } from "./types.ts";

export const options = {
  mode: choiceParameter("mode", ["geometry", "traversal"]),
  coloring: choiceParameter("color", Object.keys(COLORINGS) as ColoringName[]),
  counter: choiceParameter("counter", Object.keys(TRAVERSAL_COUNTERS) as TraversalCounter[]),
  counterTop: numberParameter("counter-top"),
  order: choiceParameter("order", Object.keys(ORDER_TITLES) as (keyof typeof ORDER_TITLES)[]),
  firstHit: switchParameter("first-hit"),
  surfaces: switchParameter("surfaces", true),
  wireframe: switchParameter("wireframe"),
  cull: choiceParameter("cull", Object.keys(CULLINGS) as Culling[]),
  boxes: switchParameter("boxes"),
  boxColor: choiceParameter("box-color", ["depth", "kind"]),
  minDepth: indexParameter("min-depth"),
  maxDepth: indexParameter("max-depth"),
  mask: indexParameter("mask"),
  hidden: textParameter("hide"),
  isolated: textParameter("isolate"),
  hiddenNodes: textParameter("hide-nodes"),
  /** Instances selected besides the main one. */
  also: textParameter("also"),
  node: textParameter("node"),
  /** Numbers, or `selection` to frame that. */
  camera: textParameter("camera"),
  controls: choiceParameter("controls", Object.keys(CONTROLS) as Controls[]),
  speed: indexParameter("speed"),
};

export function keyOf(capture: CaptureTables, build: BuildIndex): SceneKey {
  const dispatch = currentDispatch.value;
  return capture.dispatches[dispatch ?? -1]?.tlasBuilds.includes(build) ? { build, dispatch } : { build };
}

export function currentVisibility(capture: CaptureTables, build: BuildIndex): Visibility {
  const hiddenNodes = decodeBlasNodes(options.hiddenNodes.value);
  if (!isTlas(capture, build)) return { ...ALL_VISIBLE, hiddenNodes };
  return {
    hiddenNodes,
    mask: (options.mask.value ?? 0xff) & 0xff,
    hidden: numbersOf(options.hidden.value),
    isolated: numbersOf(options.isolated.value),
  };
}

/** A BLAS on its own is instance 0 of its scene. */
export function currentPlace(capture: CaptureTables, build: BuildIndex): Place {
  const part = {
    node: decodeNode(options.node.value),
    geometry: selection.geometry.value,
    primitive: selection.primitive.value,
  };
  if (!isTlas(capture, build))
    return Object.values(part).some((it) => it !== undefined) ? { instance: 0, ...part } : {};
  const instance = selection.instance.value;
  if (instance === undefined) return { node: part.node };
  return instance < capture.builds[build].instanceCount ? { instance, ...part } : {};
}
