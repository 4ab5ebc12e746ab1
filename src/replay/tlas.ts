import { NONE } from "../model/common.ts";
import { GeometryFlag } from "../model/flags.ts";
import { memoize } from "../model/memoize.ts";
import { IDENTITY, transformBox } from "../model/space.ts";
import { primitiveCount } from "../model/structures.ts";
import { leafCountOf, type Tree } from "../model/tree.ts";
import { invert } from "../model/vectors.ts";
import { countBlasPrimitives, skippingFlag } from "./blas.ts";
import type { StoredBlas } from "./blas-store.ts";
import { buildTree, chooseShape, copyTree } from "./build-tree.ts";
import type { SceneDescription, SceneInstances } from "./description.ts";
import {
  allocateImage,
  type Image,
  type ImageMap,
  nodeReference,
  nodeStrideBytes,
  writeNodes,
} from "./image.ts";
import {
  GEOMETRY_BYTES,
  GEOMETRY_FIRST_PRIMITIVE,
  GEOMETRY_OPAQUE,
  INSTANCE_BLAS,
  INSTANCE_BYTES,
  INSTANCE_ENTRY,
  INSTANCE_FIRST_GEOMETRY,
  INSTANCE_FLAGS,
  INSTANCE_INDEX,
  INSTANCE_IS_IDENTITY,
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  TAG_INSTANCE,
} from "./layout.ts";
import { leafReferences } from "./packets.ts";

export interface BuiltTlas {
  tree: Tree;
  image: Image;
  map: ImageMap;
  /** Where the image has the records of the geometries. */
  geometriesOffset: number;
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
  blases: readonly StoredBlas[],
): Float32Array {
  const blasBoxes = new Float32Array(blases.length * 6).fill(Number.NaN);
  for (const [index, { bounds }] of blases.entries()) if (bounds) blasBoxes.set(bounds, index * 6);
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

function modelTree(description: SceneDescription, blases: readonly StoredBlas[]): Tree {
  const { flags, shape, instances, baseTransforms } = description;
  const boxes = boundInstances(instances, instances.transform, blases);
  const isRefit = baseTransforms?.length === instances.transform.length;
  const baseBoxes = isRefit ? boundInstances(instances, baseTransforms, blases) : boxes;
  // An instance that was inactive in the base may not become active, but a what-if can make it so.
  for (let at = 0; at < boxes.length; at += 6) {
    if (Number.isNaN(baseBoxes[at])) baseBoxes.set(boxes.subarray(at, at + 6), at);
  }
  const chosen = chooseShape(flags, { ...shape, leafSize: 1 });
  return copyTree(
    buildTree(
      chosen,
      instances.count,
      (out) => out.set(boxes),
      (out) => out.set(baseBoxes),
    ),
  );
}

/** Writes the inverse of three rows of four as four columns. A singular one gives values that no ray survives. */
function writeInverse(m: Float32Array, from: number, out: Float32Array, at: number): void {
  const inverse = invert(m, from);
  for (let index = 0; index < 12; index++) out[at + (index % 4) * 4 + (index >> 2)] = inverse[index];
}

function isIdentity(m: Float32Array, from: number): boolean {
  return IDENTITY.every((value, index) => m[from + index] === value);
}

/** Per BLAS of a rebraided TLAS: the reference of each node and leaf, by its offset in the driver's memory. */
const referencesByOffset = memoize((blas: StoredBlas): Map<number, number> => {
  const { tree, image, map } = blas;
  const references = new Map<number, number>();
  for (const [node, offset] of tree.nodeOffsets?.entries() ?? [])
    references.set(offset, nodeReference(tree, node));
  const leaves = leafReferences(image);
  for (const [leaf, offset] of tree.leafOffsets?.entries() ?? [])
    references.set(offset, leaves.get(map.leafOffsets[leaf]) ?? image.root);
  return references;
});

/** The `INSTANCE_ENTRY` for a driver's pointer, which is an offset in units of 8 bytes, plus a 3-bit type. */
function entryOf(blas: StoredBlas, pointer: number): number {
  if (pointer === NONE || !blas.built) return 0;
  const { root } = blas.built;
  return (referencesByOffset(blas).get((pointer >>> 3) * 64) ?? root) - root;
}

function writeGeometries({ blases }: SceneDescription, words: Uint32Array, at: number): void {
  let firstPrimitive = 0;
  for (const geometry of blases.flatMap(({ geometries }) => geometries)) {
    words[at + GEOMETRY_FIRST_PRIMITIVE / 4] = firstPrimitive;
    words[at + GEOMETRY_OPAQUE / 4] = geometry.flags & GeometryFlag.opaque;
    firstPrimitive += primitiveCount(geometry);
    at += GEOMETRY_BYTES / 4;
  }
}

function runningSums(counts: number[]): number[] {
  const sums = [0];
  for (const count of counts) sums.push(sums[sums.length - 1] + count);
  return sums;
}

export function buildTlas(description: SceneDescription, blases: readonly StoredBlas[]): BuiltTlas {
  const { instances } = description;
  const tree = description.tree ?? modelTree(description, blases);
  const { leafStart, itemPrimitive } = tree;
  const firstGeometry = runningSums(description.blases.map(({ geometries }) => geometries.length));
  const firstPrimitive = runningSums(description.blases.map(countBlasPrimitives));
  const skippedBy = description.blases.map(skippingFlag);
  const leafOffsets = new Uint32Array(leafCountOf(tree));
  const recordsOf = (leaf: number): number => Math.max(leafStart[leaf + 1] - leafStart[leaf], 1);
  const recordBytes = leafOffsets.reduce((sum, _, leaf) => sum + recordsOf(leaf), 0) * INSTANCE_BYTES;
  const image = allocateImage(tree, recordBytes + firstGeometry[blases.length] * GEOMETRY_BYTES);
  const { words } = image;
  const floats = new Float32Array(words.buffer);

  /** A record that stays blank has a mask of 0, and so is never entered. */
  const writeInstance = (at: number, item: number): void => {
    const instance = itemPrimitive[item];
    const blas = instances.blas[instance];
    if (!(blases[blas]?.bounds && blases[blas].primitiveCount > 0)) return;
    writeInverse(instances.transform, instance * 12, floats, at);
    words[at + INSTANCE_IS_IDENTITY / 4] = Number(isIdentity(instances.transform, instance * 12));
    words[at + INSTANCE_BLAS / 4] = blas;
    words[at + INSTANCE_ENTRY / 4] = entryOf(blases[blas], tree.itemEntry?.[item] ?? NONE);
    words[at + INSTANCE_INDEX / 4] = instance;
    words[at + INSTANCE_MASK / 4] = instances.mask[instance];
    words[at + INSTANCE_FLAGS / 4] = instances.flags[instance];
    words[at + INSTANCE_SKIPPED_BY / 4] = skippedBy[blas];
    words[at + INSTANCE_FIRST_GEOMETRY / 4] = firstGeometry[blas];
  };

  let offset = image.nodeBytes;
  for (let leaf = 0; leaf < leafOffsets.length; leaf++) {
    const first = leafStart[leaf];
    const end = leafStart[leaf + 1];
    leafOffsets[leaf] = offset;
    words[(offset + INSTANCE_STEPS) / 4] = 1;
    for (let item = first; item < end; item++) {
      const at = (offset + (item - first) * INSTANCE_BYTES) / 4;
      writeInstance(at, item);
      if (item + 1 < end) words[at + INSTANCE_NEXT / 4] = INSTANCE_BYTES + TAG_INSTANCE;
    }
    offset += recordsOf(leaf) * INSTANCE_BYTES;
  }
  writeNodes(
    image,
    tree,
    leafOffsets.map((start) => start + TAG_INSTANCE),
  );
  writeGeometries(description, words, offset / 4);
  const map = { address: 0, nodeBytes: image.nodeBytes, nodeStrideBytes: nodeStrideBytes(tree), leafOffsets };
  return { tree, image, map, geometriesOffset: offset, firstGeometry, firstPrimitive };
}
