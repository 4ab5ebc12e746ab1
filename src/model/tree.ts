import type { Provenance } from "./common.ts";

/** Set in a child reference that names a leaf rather than a box node. */
export const LEAF_BIT = 0x80000000;

/** A bounding volume hierarchy over one build, whether a driver made it or rayscope did. Node 0 is the root. */
export interface Tree {
  provenance: Provenance;
  /** Child slots per box node. */
  width: 4 | 8;
  /** 0 for an empty structure. */
  nodeCount: number;
  /** `width` per node: a node number, `LEAF_BIT` plus a leaf number, or `NONE`. Used slots come first. */
  children: Uint32Array;
  /** Per child slot: minimum x, y, z then maximum x, y, z. */
  childBounds: Float32Array;
  /** Leaf `n` holds the items from `leafStart[n]` up to `leafStart[n + 1]`. */
  leafStart: Uint32Array;
  /** Per item: its geometry in a BLAS, 0 in a TLAS. */
  itemGeometry: Uint32Array;
  /** Per item: its primitive in a BLAS, its instance in a TLAS. A driver that splits lists one several times. */
  itemPrimitive: Uint32Array;
}
