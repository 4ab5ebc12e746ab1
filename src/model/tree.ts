import { NONE, type Provenance } from "./common.ts";
import { type Geometry, triangleCorners } from "./structures.ts";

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
  /** A driver's tree: where each box node and each leaf lies, in bytes from the structure's header. */
  nodeOffsets?: Uint32Array;
  leafOffsets?: Uint32Array;
  /** Per box node, 1 where the driver stores its bounds as 16-bit floats. Absent where it does for none. */
  halfNodes?: Uint8Array;
  /** A rebraided TLAS, whose leaves are parts of instances: per item, the driver's pointer into the BLAS. */
  itemEntry?: Uint32Array;
  /** A TLAS whose leaves hold a copy of their BLAS's root. */
  fusedInstances?: boolean;
  /** What a reader cut from a driver's tree to make it safe to walk: the first few, and how many in all. */
  defects?: TreeDefect[];
  defectCount?: number;
}

export const DEFECT_DESCRIPTIONS = {
  "wild-pointer": "points outside the structure's nodes",
  cycle: "points back to one of its ancestors",
  "shared-node": "points to a node that has another parent",
  "leaf-kind": "is a kind of node that this structure cannot hold",
  "geometry-index": "names a geometry that the structure lacks",
  "primitive-index": "has a number far beyond those of the structure",
  "bad-packet": "is a triangle packet whose fields do not fit it",
} as const;

export interface TreeDefect {
  kind: keyof typeof DEFECT_DESCRIPTIONS;
  /** The box node whose child is at fault, its place in bytes from the header, and that child's slot in the file. */
  node: number;
  nodeOffset: number;
  slot: number;
}

export function leafCountOf({ leafStart }: Tree): number {
  return Math.max(leafStart.length - 1, 0);
}

/** Writes the union of a node's child boxes, leaving out those with NaN. Without any, the box is inverted. */
export function boundChildren(tree: Tree, node: number, out: Float32Array, at = 0): void {
  const { width, children, childBounds } = tree;
  for (let axis = 0; axis < 3; axis++) {
    let low = Number.POSITIVE_INFINITY;
    let high = Number.NEGATIVE_INFINITY;
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      if (childBounds[slot * 6 + axis] < low) low = childBounds[slot * 6 + axis];
      if (childBounds[slot * 6 + 3 + axis] > high) high = childBounds[slot * 6 + 3 + axis];
    }
    out[at + axis] = low;
    out[at + 3 + axis] = high;
  }
}

/** The box nodes that the root leads to, level by level. */
export function nodesFromRoot({ nodeCount, width, children }: Tree): Uint32Array {
  const order = new Uint32Array(nodeCount);
  const seen = new Uint8Array(nodeCount).fill(1, 0, 1);
  let count = Math.min(nodeCount, 1);
  for (let next = 0; next < count; next++) {
    for (let slot = order[next] * width; slot < (order[next] + 1) * width; slot++) {
      const child = children[slot];
      if (child >= nodeCount || seen[child]) continue;
      seen[child] = 1;
      order[count++] = child;
    }
  }
  return order.subarray(0, count);
}

/** Per geometry: nine floats per triangle or six per box, in the space of the BLAS. */
export class PrimitiveCoordinates {
  readonly values: Float32Array[];
  readonly strides: number[];

  constructor(geometries: readonly Geometry[]) {
    this.strides = geometries.map(({ kind }) => (kind === "aabbs" ? 6 : 9));
    this.values = geometries.map((geometry) => {
      if (geometry.kind === "aabbs") return geometry.boxes;
      return geometry.indices || geometry.transform ? triangleCorners(geometry) : geometry.positions;
    });
  }

  /** False also for a primitive that does not exist. */
  isActive(geometry: number, primitive: number): boolean {
    const values = this.values[geometry];
    const stride = this.strides[geometry];
    const start = primitive * stride;
    if (!values || start + stride > values.length || Number.isNaN(values[start])) return false;
    return stride === 6 || !(Number.isNaN(values[start + 3]) || Number.isNaN(values[start + 6]));
  }

  /** Writes the box around the items from `first` up to `end`. It is inverted where all are inactive or absent. */
  boundItems(
    tree: Pick<Tree, "itemGeometry" | "itemPrimitive">,
    first: number,
    end: number,
    out: Float32Array,
    at = 0,
  ): void {
    let minX = Number.POSITIVE_INFINITY;
    let minY = minX;
    let minZ = minX;
    let maxX = Number.NEGATIVE_INFINITY;
    let maxY = maxX;
    let maxZ = maxX;
    for (let item = first; item < end; item++) {
      if (!this.isActive(tree.itemGeometry[item], tree.itemPrimitive[item])) continue;
      const values = this.values[tree.itemGeometry[item]];
      const stride = this.strides[tree.itemGeometry[item]];
      const start = tree.itemPrimitive[item] * stride;
      for (let corner = start; corner < start + stride; corner += 3) {
        const x = values[corner];
        const y = values[corner + 1];
        const z = values[corner + 2];
        if (x < minX) minX = x;
        if (x > maxX) maxX = x;
        if (y < minY) minY = y;
        if (y > maxY) maxY = y;
        if (z < minZ) minZ = z;
        if (z > maxZ) maxZ = z;
      }
    }
    out[at] = minX;
    out[at + 1] = minY;
    out[at + 2] = minZ;
    out[at + 3] = maxX;
    out[at + 4] = maxY;
    out[at + 5] = maxZ;
  }
}
