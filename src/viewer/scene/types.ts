// What the page and the worker share about a scene.

import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import type { Box } from "../../model/space.ts";
import type { Instances } from "../../model/structures.ts";
import type { BlasNode } from "./node-names.ts";

/** A TLAS as a dispatch saw it, or a BLAS, which is shown as the only instance of a scene. */
export interface SceneKey {
  build: BuildIndex;
  dispatch?: DispatchIndex;
}

/** Something in a scene. A node is in the BLAS of the instance, or without an instance in the TLAS. */
export interface Place {
  instance?: number;
  node?: number;
  geometry?: number;
  primitive?: number;
}

/** What is drawn, picked and traced. */
export interface Visibility {
  mask: number;
  hidden: readonly number[];
  /** Where there are any, only these. */
  isolated: readonly number[];
  hiddenNodes: readonly BlasNode[];
}

export const ALL_VISIBLE: Visibility = { mask: 0xff, hidden: [], isolated: [], hiddenNodes: [] };

/** Whether the user hid anything by hand. */
export function hidesParts({ hidden, isolated, hiddenNodes }: Visibility): boolean {
  return hidden.length + isolated.length + hiddenNodes.length > 0;
}

export function visibleInstances(masks: Uint8Array, { mask, hidden, isolated }: Visibility): Uint8Array {
  const visible = masks.map((own) => Number(isolated.length === 0 && (own & mask) !== 0));
  for (const instance of isolated) visible[instance] = 1;
  for (const instance of hidden) visible[instance] = 0;
  return visible;
}

/** The vertices of a box drawn as triangles. */
export const BOX_VERTICES = 36;

export interface MeshBlas {
  build: BuildIndex;
  /** Its vertices are followed by those of its bounding box. */
  firstVertex: number;
  vertexCount: number;
  /** Primitives are numbered through all BLASes. */
  firstPrimitive: number;
  /** Per geometry the number in this BLAS of its first primitive, and then the number of all. */
  geometryStarts: Uint32Array;
  /** Absent without an active primitive. */
  bounds?: Box;
}

export interface SceneMesh {
  /** Four floats each: x, y, z and the number n of its primitive in the BLAS, which for a box is -1 - n. */
  vertices: Float32Array;
  blases: MeshBlas[];
  /** Here `blas` is a position in `blases`. */
  instances: Instances;
  /** A box per instance, with NaN in one that has none. */
  instanceBounds: Float32Array;
  bounds: Box;
}

/** `orbit` turns about the target and `fly` about the eye. `free` does too, but keeps no direction up. */
export const CONTROLS = { orbit: "Orbit", fly: "Fly", free: "Free" };
export type Controls = keyof typeof CONTROLS;

export const CULLINGS = { none: "No faces", back: "Back faces", front: "Front faces" };
export type Culling = keyof typeof CULLINGS;
