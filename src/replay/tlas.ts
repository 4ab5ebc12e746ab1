import { NONE } from "../model/common.ts";
import { transformBox } from "../model/space.ts";
import { boundChildren, leafCountOf, type Tree } from "../model/tree.ts";
import { invert } from "../model/vectors.ts";
import type { BuiltBlas } from "./blas.ts";
import { buildTree, chooseShape } from "./build-tree.ts";
import type { SceneDescription, SceneInstances } from "./description.ts";
import { allocateImage, type Image, nodeReference, writeNodes } from "./image.ts";
import {
  INSTANCE_BLAS,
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
  /** Until it is loaded, each record's `INSTANCE_ROOT` counts from the start of its BLAS's image. */
  image: Image;
  leafReferences: Uint32Array;
  /** Per BLAS its first row in a tally, and then the number of all rows. */
  firstGeometry: number[];
  firstPrimitive: number[];
}

// A ray is rounded on its way into an instance, so the box around the instance leaves a little room.
const BOX_MARGIN = 2 ** -22;
const LARGEST_COORDINATE = 3e38;

/** As drivers do, this bounds the transformed box of the BLAS, not its transformed primitives. */
function boundInstances(
  instances: SceneInstances,
  transforms: Float32Array,
  blases: readonly BuiltBlas[],
): Float32Array {
  const blasBoxes = new Float32Array(blases.length * 6).fill(Number.NaN);
  for (const [index, { tree }] of blases.entries())
    if (tree.nodeCount > 0) boundChildren(tree, 0, blasBoxes, index * 6);
  const boxes = new Float32Array(instances.count * 6);
  const box = new Float32Array(6);
  for (let instance = 0; instance < instances.count; instance++) {
    transformBox(blasBoxes, instances.blas[instance] * 6, transforms, instance * 12, box);
    let isActive = true;
    for (let axis = 0; axis < 3; axis++) {
      const low = Math.max(box[axis] - Math.abs(box[axis]) * BOX_MARGIN, -LARGEST_COORDINATE);
      const high = Math.min(box[3 + axis] + Math.abs(box[3 + axis]) * BOX_MARGIN, LARGEST_COORDINATE);
      boxes[instance * 6 + axis] = low;
      boxes[instance * 6 + 3 + axis] = high;
      isActive &&= low <= high;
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
  const inverse = invert(m, from);
  for (let index = 0; index < 12; index++) out[at + (index % 4) * 4 + (index >> 2)] = inverse[index];
}

/** Per BLAS of a rebraided TLAS: the reference of each node and leaf, by its offset in the driver's memory. */
const referencesByOffset = new WeakMap<BuiltBlas, Map<number, number>>();

/** Where a ray starts in a BLAS. A driver's pointer is an offset in units of 8 bytes, plus a 3-bit type. */
function entryReference(blas: BuiltBlas, pointer: number): number {
  const { tree, image, leafReferences } = blas;
  if (pointer === NONE) return image.root;
  let references = referencesByOffset.get(blas);
  if (!references) {
    references = new Map();
    for (const [node, offset] of tree.nodeOffsets?.entries() ?? [])
      references.set(offset, nodeReference(tree, node));
    for (const [leaf, offset] of tree.leafOffsets?.entries() ?? [])
      references.set(offset, leafReferences[leaf]);
    referencesByOffset.set(blas, references);
  }
  return references.get((pointer >>> 3) * 64) ?? image.root;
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
  const leafReferences = new Uint32Array(leafCountOf(tree));
  const recordsOf = (leaf: number): number => Math.max(leafStart[leaf + 1] - leafStart[leaf], 1);
  const image = allocateImage(
    tree,
    leafReferences.reduce((sum, _, leaf) => sum + recordsOf(leaf), 0) * INSTANCE_BYTES,
  );
  const { words } = image;
  const floats = new Float32Array(words.buffer);

  /** A record that stays blank has a mask of 0, and so is never entered. */
  const writeInstance = (at: number, item: number): void => {
    const instance = itemPrimitive[item];
    const blas = instances.blas[instance];
    if (!(blases[blas]?.tree.nodeCount > 0 && blases[blas].primitiveCount > 0)) return;
    writeInverse(instances.transform, instance * 12, floats, at);
    words[at + INSTANCE_BLAS / 4] = blas;
    words[at + INSTANCE_ROOT / 4] = entryReference(blases[blas], tree.itemEntry?.[item] ?? NONE);
    words[at + INSTANCE_INDEX / 4] = instance;
    words[at + INSTANCE_MASK / 4] = instances.mask[instance];
    words[at + INSTANCE_FLAGS / 4] = instances.flags[instance];
    words[at + INSTANCE_SKIPPED_BY / 4] = blases[blas].skippedBy;
    words[at + INSTANCE_FIRST_GEOMETRY / 4] = firstGeometry[blas];
    words[at + INSTANCE_FIRST_PRIMITIVE / 4] = firstPrimitive[blas];
  };

  let offset = image.nodeBytes;
  for (let leaf = 0; leaf < leafReferences.length; leaf++) {
    const first = leafStart[leaf];
    const end = leafStart[leaf + 1];
    leafReferences[leaf] = offset + TAG_INSTANCE;
    words[(offset + INSTANCE_STEPS) / 4] = 1;
    for (let item = first; item < end; item++) {
      const at = (offset + (item - first) * INSTANCE_BYTES) / 4;
      writeInstance(at, item);
      if (item + 1 < end) words[at + INSTANCE_NEXT / 4] = INSTANCE_BYTES + TAG_INSTANCE;
    }
    offset += recordsOf(leaf) * INSTANCE_BYTES;
  }
  writeNodes(image, tree, leafReferences);
  return { tree, image, leafReferences, firstGeometry, firstPrimitive };
}
