import { GeometryFlag, InstanceFlag } from "../model/flags.ts";
import type { Geometry, Instances } from "../model/structures.ts";
import type { Tree } from "../model/tree.ts";

export const BUILDERS = ["sah", "ploc", "lbvh"] as const;
export type Builder = (typeof BUILDERS)[number];

/** How to build a tree. */
export interface TreeShape {
  /** By default `sah` for a build that prefers fast tracing, `lbvh` for fast building, and else `ploc`. */
  builder?: Builder;
  /** Children per box node, 4 by default. */
  width?: 4 | 8;
  /** The most triangles in a leaf, 4 by default. Instances and boxes always get a leaf each. */
  leafSize?: 1 | 2 | 3 | 4;
}

interface StructureDescription {
  /** `BuildFlag` bits, which choose the builder. */
  flags: number;
  shape?: TreeShape;
  /** A finished tree to use as it is, in place of a build or a refit. Drop it when primitives move. */
  tree?: Tree;
}

/**
 * The inputs of a BLAS. Its tree is cached under this very object and its arrays, so never change one:
 * make another, and reuse the rest. One that differs only in the flags of its geometries shares the tree.
 */
export interface BlasDescription extends StructureDescription {
  geometries: readonly Geometry[];
  /** For an update: the tree is built over these, then refitted to `geometries`. Drop it to rebuild. */
  base?: readonly Geometry[];
}

/** Here `blas` is a position in `SceneDescription.blases`; `NONE` makes the instance inactive. */
export type SceneInstances = Pick<Instances, "count" | "transform" | "mask" | "flags" | "blas">;

/** A TLAS and what it points to, as plain data. */
export interface SceneDescription extends StructureDescription {
  blases: readonly BlasDescription[];
  instances: SceneInstances;
  /** For an update: the tree is built with the instances placed so, then refitted. Drop it to rebuild. */
  baseTransforms?: Float32Array;
  /**
   * Set this once instance, geometry or primitive numbers differ from those that the rays recorded.
   * Recorded hits then guide the replay by their distance alone.
   */
  renumbered?: boolean;
}

/** Whether it has only opaque triangles, so that no shader decides on a hit unless a ray's flags ask for that. */
export function isAllOpaque({ blases, instances }: SceneDescription): boolean {
  const isOpaque = ({ kind, flags }: Geometry): boolean =>
    kind === "triangles" && (flags & GeometryFlag.opaque) !== 0;
  return (
    blases.every(({ geometries }) => geometries.every(isOpaque)) &&
    !instances.flags.some((flags) => flags & InstanceFlag.forceNoOpaque)
  );
}

/** Applies a change to every BLAS of a scene, and gives the same result for a BLAS that scenes share. */
export function changeBlases(
  change: (blas: BlasDescription) => BlasDescription,
): (scene: SceneDescription) => SceneDescription {
  const changed = new WeakMap<BlasDescription, BlasDescription>();
  const once = (blas: BlasDescription): BlasDescription => {
    const result = changed.get(blas) ?? change(blas);
    changed.set(blas, result);
    return result;
  };
  return (scene) => ({ ...scene, tree: undefined, blases: scene.blases.map(once) });
}

/** A change that builds every tree of a scene in another way, a driver's included. */
export function reshape(shape: TreeShape): (scene: SceneDescription) => SceneDescription {
  const reshaped = <Structure extends StructureDescription>(structure: Structure): Structure => ({
    ...structure,
    tree: undefined,
    shape: { ...structure.shape, ...shape },
  });
  const reshapeBlases = changeBlases(reshaped);
  return (scene) => reshaped(reshapeBlases(scene));
}
