import { NONE } from "../model/common.ts";
import type { Tree } from "../model/tree.ts";
import type { BuiltBlas } from "./blas.ts";
import { buildTree, chooseShape } from "./build-tree.ts";
import type { SceneDescription, SceneInstances } from "./description.ts";
import { allocateImage, type Image, writeNodes } from "./image.ts";
import {
  INSTANCE_BYTES,
  INSTANCE_FIRST_GEOMETRY,
  INSTANCE_FIRST_PRIMITIVE,
  INSTANCE_FLAGS,
  INSTANCE_INDEX,
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_ROOT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  TAG_INSTANCE,
} from "./layout.ts";
import type { Kernel } from "./wasm.ts";

export interface BuiltTlas {
  tree: Tree;
  /** Until it is loaded, each record's `INSTANCE_ROOT` holds the position of its BLAS. */
  image: Image;
  leafReferences: Uint32Array;
  /** Per BLAS its first row in a tally, and then the number of all rows. */
  firstGeometry: number[];
  firstPrimitive: number[];
}

// A ray is rounded on its way into an instance, so the box round the instance leaves a little room.
const BOX_MARGIN = 2 ** -22;
const LARGEST_COORDINATE = 3e38;

/** Inverted for a tree that holds nothing. A damaged child of a driver's root adds nothing. */
function rootBounds({ nodeCount, width, children, childBounds }: Tree): number[] {
  const bounds = [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
  for (let slot = 0; nodeCount > 0 && slot < width && children[slot] !== NONE; slot++) {
    for (let low = 0, high = 3; low < 3; low++, high++) {
      if (childBounds[slot * 6 + low] < bounds[low]) bounds[low] = childBounds[slot * 6 + low];
      if (childBounds[slot * 6 + high] > bounds[high]) bounds[high] = childBounds[slot * 6 + high];
    }
  }
  return bounds;
}

/** As drivers do, this bounds the transformed box of the BLAS, not its transformed primitives. */
function boundInstances(
  instances: SceneInstances,
  transforms: Float32Array,
  blases: readonly BuiltBlas[],
): Float32Array {
  const blasBoxes = blases.flatMap(({ tree }) => rootBounds(tree));
  const boxes = new Float32Array(instances.count * 6);
  for (let instance = 0; instance < instances.count; instance++) {
    const box = instances.blas[instance] * 6;
    let isActive = blasBoxes[box] <= blasBoxes[box + 3];
    for (let axis = 0; axis < 3 && isActive; axis++) {
      const row = instance * 12 + axis * 4;
      let low = transforms[row + 3];
      let high = low;
      for (let column = 0; column < 3; column++) {
        const a = transforms[row + column] * blasBoxes[box + column];
        const b = transforms[row + column] * blasBoxes[box + 3 + column];
        low += Math.min(a, b);
        high += Math.max(a, b);
      }
      isActive = Number.isFinite(high - low);
      boxes[instance * 6 + axis] = Math.max(low - Math.abs(low) * BOX_MARGIN, -LARGEST_COORDINATE);
      boxes[instance * 6 + 3 + axis] = Math.min(high + Math.abs(high) * BOX_MARGIN, LARGEST_COORDINATE);
    }
    if (!isActive) boxes[instance * 6] = Number.NaN;
  }
  return boxes;
}

function modelTree(kernel: Kernel, description: SceneDescription, blases: readonly BuiltBlas[]): Tree {
  const { flags, shape, instances, baseTransforms } = description;
  const boxes = boundInstances(instances, instances.transform, blases);
  const isRefit = baseTransforms?.length === instances.transform.length;
  const baseBoxes = isRefit ? boundInstances(instances, baseTransforms, blases) : boxes;
  // An instance that was inactive in the base may not become active, but a what-if can make it so.
  for (let at = 0; at < boxes.length; at += 6) {
    if (Number.isNaN(baseBoxes[at])) baseBoxes.set(boxes.subarray(at, at + 6), at);
  }
  return buildTree(kernel, chooseShape(flags, { ...shape, leafSize: 1 }), boxes, baseBoxes);
}

/** Writes the inverse of three rows of four as four columns. A singular one gives values that no ray survives. */
function writeInverse(m: Float32Array, from: number, out: Float32Array, at: number): void {
  const element = (row: number, column: number): number => m[from + (row % 3) * 4 + (column % 3)];
  const cofactor = (row: number, column: number): number =>
    element(row + 1, column + 1) * element(row + 2, column + 2) -
    element(row + 1, column + 2) * element(row + 2, column + 1);
  const determinant =
    element(0, 0) * cofactor(0, 0) + element(0, 1) * cofactor(0, 1) + element(0, 2) * cofactor(0, 2);
  for (let row = 0; row < 3; row++) {
    let translation = 0;
    for (let column = 0; column < 3; column++) {
      const value = cofactor(column, row) / determinant;
      out[at + column * 4 + row] = value;
      translation -= value * m[from + column * 4 + 3];
    }
    out[at + 12 + row] = translation;
  }
}

function runningSums(counts: number[]): number[] {
  const sums = [0];
  for (const count of counts) sums.push(sums[sums.length - 1] + count);
  return sums;
}

export function buildTlas(
  kernel: Kernel,
  description: SceneDescription,
  blases: readonly BuiltBlas[],
): BuiltTlas {
  const { instances } = description;
  const tree = description.tree ?? modelTree(kernel, description, blases);
  const { leafStart, itemPrimitive } = tree;
  const firstGeometry = runningSums(blases.map((blas) => blas.geometryCount));
  const firstPrimitive = runningSums(blases.map((blas) => blas.primitiveCount));
  const leafReferences = new Uint32Array(Math.max(leafStart.length - 1, 0));
  const recordsOf = (leaf: number): number => Math.max(leafStart[leaf + 1] - leafStart[leaf], 1);
  const image = allocateImage(
    tree,
    leafReferences.reduce((sum, _, leaf) => sum + recordsOf(leaf), 0) * INSTANCE_BYTES,
  );
  const { words } = image;
  const floats = new Float32Array(words.buffer);

  /** A record that stays blank has a mask of 0, and so is never entered. */
  const writeInstance = (at: number, instance: number): void => {
    const blas = instances.blas[instance];
    if (!(blases[blas]?.tree.nodeCount > 0 && blases[blas].primitiveCount > 0)) return;
    writeInverse(instances.transform, instance * 12, floats, at);
    words[at + INSTANCE_ROOT / 4] = blas;
    words[at + INSTANCE_INDEX / 4] = instance;
    words[at + INSTANCE_MASK / 4] = instances.mask[instance];
    words[at + INSTANCE_FLAGS / 4] = instances.flags[instance];
    words[at + INSTANCE_SKIPPED_BY / 4] = blases[blas].skippedBy;
    words[at + INSTANCE_FIRST_GEOMETRY / 4] = firstGeometry[blas];
    words[at + INSTANCE_FIRST_PRIMITIVE / 4] = firstPrimitive[blas];
  };

  for (let leaf = 0, offset = image.nodeBytes; leaf < leafReferences.length; leaf++) {
    leafReferences[leaf] = offset + TAG_INSTANCE;
    words[(offset + INSTANCE_STEPS) / 4] = 1;
    for (
      let item = leafStart[leaf], at = offset / 4;
      item < leafStart[leaf + 1];
      item++, at += INSTANCE_BYTES / 4
    ) {
      writeInstance(at, itemPrimitive[item]);
      if (item + 1 < leafStart[leaf + 1]) words[at + INSTANCE_NEXT / 4] = INSTANCE_BYTES + TAG_INSTANCE;
    }
    offset += recordsOf(leaf) * INSTANCE_BYTES;
  }
  writeNodes(image, tree, leafReferences);
  return { tree, image, leafReferences, firstGeometry, firstPrimitive };
}
