// What one thread works with. A workspace starts with a table for one chunk of rays, and goes on with these.

import { CHUNK_BYTES, GEOMETRY_BYTES, RAY_BYTES, RAYS_IN_FLIGHT, TAG_DONE, TAG_MASK } from "../../layout";

/** Per tag, a queue of rays and the references that they visit. Vectors reach past its last entry. */
export const QUEUE_BYTES = (RAYS_IN_FLIGHT + 8) * 8;

export const RAYS = CHUNK_BYTES;
export const QUEUES = RAYS + RAYS_IN_FLIGHT * RAY_BYTES;
export const QUEUED_KEYS = QUEUES + (TAG_MASK + 1) * QUEUE_BYTES;
export const CANDIDATE = QUEUED_KEYS + RAYS_IN_FLIGHT * 16;
/** An address per queue. */
export const QUEUE_ENDS = CANDIDATE + 32;
export const TOUCHED = QUEUE_ENDS + (TAG_MASK + 1) * 4;
/** Room for a `Bundle` with its rows and spaces. */
export const BUNDLE = (TOUCHED + 64) & ~63;
/** A `Crossing` for each ray in flight. */
export const CROSSINGS = BUNDLE + 2560;
export const CROSSING_BYTES = 16 + 9 * 16;

export let workspace: usize = 0;

export namespace Scene {
  /** The image of the TLAS, the reference of its root, and its records of geometries. */
  export let tlas: usize = 0;
  export let root: usize = 0;
  export let geometries: usize = 0;
  /** Per BLAS the reference of its root, or 0 for one that is not in this memory. */
  export let blasRoots: usize = 0;

  export function select(image: usize, rootOffset: usize, geometriesOffset: usize, roots: usize): void {
    tlas = image;
    root = rootOffset === TAG_DONE ? rootOffset : image + rootOffset;
    geometries = image + geometriesOffset;
    blasRoots = roots;
  }

  export function geometry(sceneGeometry: u32): usize {
    return geometries + sceneGeometry * GEOMETRY_BYTES;
  }
}

/** A stack for each ray in flight, which the host sizes from the depth of the trees. */
export let stacks: usize = 0;
export let stackBytes: usize = 0;

export function setWorkspace(address: usize, firstStack: usize, bytesPerStack: usize): void {
  workspace = address;
  stacks = firstStack;
  stackBytes = bytesPerStack;
}

export function setScene(image: usize, rootOffset: usize, geometriesOffset: usize, blasRoots: usize): void {
  Scene.select(image, rootOffset, geometriesOffset, blasRoots);
}
