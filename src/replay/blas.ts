// Builds the image of a BLAS, and tells what a TLAS needs to know of one that is not built.

import { boundsOf } from "../model/boxes.ts";
import { lastAtOrBelow, sumOf } from "../model/collections.ts";
import { RayFlag } from "../model/flags.ts";
import { type Geometry, primitiveCount } from "../model/structures.ts";
import { boundChildren, type Tree } from "../model/tree.ts";
import { buildTree, chooseShape } from "./build-tree.ts";
import type { BlasDescription, TreeShape } from "./description.ts";
import type { BlasImage } from "./image.ts";
import { packBlas } from "./packets.ts";
import { boundGeometries, boundPrimitives, placed, primitiveStarts } from "./primitives.ts";

const isBoxes = (geometry: Geometry): boolean => geometry.kind === "aabbs";

export function countBlasPrimitives(blas: BlasDescription): number {
  return sumOf(blas.geometries, primitiveCount);
}

export function shapeOf({ flags, shape, geometries }: BlasDescription): Required<TreeShape> {
  return chooseShape(flags, geometries.some(isBoxes) ? { ...shape, leafSize: 1 } : shape);
}

/** The `RayFlag` that skips all of its primitives, or 0. */
export function skippingFlag({ geometries }: BlasDescription): number {
  if (geometries.every(isBoxes)) return RayFlag.skipAabbs;
  return geometries.some(isBoxes) ? 0 : RayFlag.skipTriangles;
}

/** What the tree takes its shape from, where that is not the geometry itself. */
function refitBase({ geometries, base }: BlasDescription): readonly Geometry[] | undefined {
  return base && primitiveStarts(base).join() === primitiveStarts(geometries).join() ? base : undefined;
}

/** The box that the root of its tree has or will have. Absent where that tree has no nodes. */
export function boundBlas(blas: BlasDescription): Float32Array | undefined {
  if (blas.tree) {
    if (blas.tree.nodeCount === 0) return undefined;
    const bounds = new Float32Array(6);
    boundChildren(blas.tree, 0, bounds);
    return bounds;
  }
  const base = refitBase(blas);
  if (!base) {
    const own = boundGeometries(blas.geometries);
    return own[0] <= own[3] ? Float32Array.from(own) : undefined;
  }
  const [boxes, baseBoxes] = [blas.geometries, base].map((geometries) => {
    const each = new Float32Array(countBlasPrimitives(blas) * 6);
    boundPrimitives(geometries, each);
    return each;
  });
  // A refitted tree has only the primitives that were active when it was built.
  let hasItems = false;
  for (let at = 0; at < boxes.length; at += 6) {
    if (Number.isNaN(baseBoxes[at])) boxes[at] = Number.NaN;
    else hasItems = true;
  }
  return hasItems ? Float32Array.from(boundsOf(boxes)) : undefined;
}

/** Turns positions among all primitives into geometries and their primitives. */
function nameItems({ itemGeometry, itemPrimitive }: Tree, starts: Uint32Array): void {
  let geometry = 0;
  for (let item = 0; item < itemPrimitive.length; item++) {
    const position = itemPrimitive[item];
    if (position < starts[geometry] || position >= starts[geometry + 1])
      geometry = lastAtOrBelow(starts, position, (start) => start);
    itemGeometry[item] = geometry;
    itemPrimitive[item] -= starts[geometry];
  }
}

function modelTree(blas: BlasDescription): Tree {
  const { geometries } = blas;
  const base = refitBase(blas) ?? geometries;
  const tree = buildTree(
    shapeOf(blas),
    countBlasPrimitives(blas),
    (boxes) => boundPrimitives(geometries, boxes),
    (boxes) => boundPrimitives(base, boxes),
  );
  if (geometries.length > 1) nameItems(tree, primitiveStarts(geometries));
  return tree;
}

export function buildBlas(blas: BlasDescription): BlasImage {
  const geometries = blas.geometries.map(placed);
  const tree = blas.tree ?? modelTree({ ...blas, geometries });
  const { width, nodeCount, leafStart, itemPrimitive } = tree;
  const leafCount = Math.max(leafStart.length - 1, 0);
  return { ...packBlas(tree, geometries), width, nodeCount, leafCount, itemCount: itemPrimitive.length };
}
