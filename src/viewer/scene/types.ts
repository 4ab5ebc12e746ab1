// What the page and the worker share about a scene.

import type { Culling } from "../../library/places.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { Box } from "../../model/space.ts";
import type { Instances } from "../../model/structures.ts";

/** A structure, or something in it. */
export interface SceneObject {
  build: BuildIndex;
  instance?: number;
  geometry?: number;
  primitive?: number;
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

export const CULLINGS: Record<Culling, string> = {
  none: "No faces",
  back: "Back faces",
  front: "Front faces",
};
