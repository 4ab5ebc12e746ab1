// An image is a tree in the kernel's layout: box nodes in the order of the `Tree`, then the records of its leaves.
// References count from the start of the image until it is loaded.

import { NONE } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import { LEAF_BIT, type Tree } from "../model/tree.ts";
import {
  BOX_TESTS,
  NODE_BYTES,
  NODE_CHILDREN,
  NODE_COUNTS,
  STEPS,
  TAG_DONE,
  TAG_NODE,
  TAG_WIDE_NODE,
} from "./layout.ts";

export interface Image {
  words: Uint32Array<ArrayBuffer>;
  /** Where the records of the leaves start. */
  nodeBytes: number;
  /** `TAG_DONE` for an empty tree. */
  root: number;
  /** The most references that a ray can have waiting in this tree. */
  stackDepth: number;
}

export interface BlasImage extends Image, Pick<Tree, "width" | "nodeCount"> {
  leafCount: number;
  itemCount: number;
}

/** Where the nodes and leaves of a tree lie, in bytes from `address`. */
export interface ImageMap {
  address: number;
  nodeBytes: number;
  nodeStrideBytes: number;
  /** Of the first record of each leaf. */
  leafOffsets: Uint32Array;
}

// A damaged tree may share nodes, which multiplies the ways through it.
const MAX_PATHS_PER_NODE = 16;

export function nodeStrideBytes({ width }: Pick<Tree, "width">): number {
  return (width / 4) * NODE_BYTES;
}

function childCount({ width, children }: Tree, node: number): number {
  let count = 0;
  while (count < width && children[node * width + count] !== NONE) count++;
  return count;
}

/** Visits parents before children, without recursion, and refuses a tree in which a ray could run for ever. */
function measureStackDepth(tree: Tree): number {
  const { nodeCount, width, children } = tree;
  const parents = new Uint32Array(nodeCount);
  for (let slot = 0; slot < nodeCount * width; slot++)
    if (children[slot] < LEAF_BIT) parents[children[slot]]++;
  const ready: number[] = [];
  for (let node = 0; node < nodeCount; node++) if (parents[node] === 0) ready.push(node);
  const waiting = new Uint32Array(nodeCount);
  const paths = new Float64Array(nodeCount).fill(1, 0, 1);
  let deepest = 0;
  let allPaths = 0;
  let visited = 0;
  for (let node = ready.pop(); node !== undefined; node = ready.pop(), visited++) {
    const count = childCount(tree, node);
    deepest = Math.max(deepest, waiting[node] + count);
    allPaths += paths[node];
    for (let slot = node * width; slot < node * width + count; slot++) {
      const child = children[slot];
      if (child >= LEAF_BIT) continue;
      waiting[child] = Math.max(waiting[child], waiting[node] + count - 1);
      paths[child] += paths[node];
      if (--parents[child] === 0) ready.push(child);
    }
  }
  if (visited !== nodeCount || allPaths > MAX_PATHS_PER_NODE * nodeCount) {
    throw new InputError(
      "a tree has cycles or many shared nodes, and cannot be replayed. Choose a builder to model new trees.",
    );
  }
  return deepest;
}

export function nodeReference(tree: Tree, node: number): number {
  const isWide = tree.width === 8 && tree.children[node * 8 + 4] !== NONE;
  return node * nodeStrideBytes(tree) + (isWide ? TAG_WIDE_NODE : TAG_NODE);
}

export function allocateImage(tree: Tree, recordBytes: number): Image {
  const nodeBytes = tree.nodeCount * nodeStrideBytes(tree);
  return {
    words: new Uint32Array((nodeBytes + recordBytes) / 4),
    nodeBytes,
    root: tree.nodeCount === 0 ? TAG_DONE : nodeReference(tree, 0),
    stackDepth: measureStackDepth(tree),
  };
}

export function writeNodes(image: Image, tree: Tree, leafReferences: Uint32Array): void {
  const { nodeCount, width, children, childBounds } = tree;
  const { words } = image;
  const floats = new Float32Array(words.buffer);
  for (let node = 0; node < nodeCount; node++) {
    const count = childCount(tree, node);
    const start = (node * nodeStrideBytes(tree)) / 4;
    words[start + NODE_COUNTS / 4 + STEPS] = 1;
    words[start + NODE_COUNTS / 4 + BOX_TESTS] = count;
    for (let index = 0; index < width; index++) {
      const slot = node * width + index;
      const lane = start + (index >> 2) * (NODE_BYTES / 4) + (index & 3);
      for (let axis = 0; axis < 3; axis++) {
        floats[lane + axis * 8] = index < count ? childBounds[slot * 6 + axis] : Number.POSITIVE_INFINITY;
        floats[lane + axis * 8 + 4] =
          index < count ? childBounds[slot * 6 + 3 + axis] : Number.NEGATIVE_INFINITY;
      }
      if (index >= count) continue;
      const child = children[slot];
      words[lane + NODE_CHILDREN / 4] =
        child >= LEAF_BIT ? leafReferences[child - LEAF_BIT] : nodeReference(tree, child);
    }
  }
}

/** Copies an image to `address`, of which `target` is a view, and makes its references count from 0. */
export function loadImage({ words, nodeBytes }: Image, target: Uint32Array, address: number): void {
  target.set(words);
  for (let at = NODE_CHILDREN / 4; at < nodeBytes / 4; at += NODE_BYTES / 4) {
    for (let lane = 0; lane < 4; lane++) target[at + lane] += address;
  }
}
