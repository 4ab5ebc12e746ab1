// Where the nodes of a tree go in a structure: boxes first, then leaves.

import { NONE } from "../../../model/common.ts";
import { LEAF_BIT, leafCountOf, nodesFromRoot, type Tree } from "../../../model/tree.ts";
import { HEADER_BYTES, LARGE_NODE_BYTES, SMALL_NODE_BYTES } from "./layout.ts";

// Drivers leave gaps between nodes, but the size of a file must follow from its trees and not from their offsets.
const MAX_SPARSENESS = 64;

export interface Placement {
  nodeOffsets: Uint32Array;
  leafOffsets: Uint32Array;
  leavesOffset: number;
  endOffset: number;
}

function boxBytes({ halfNodes }: Tree, node: number): number {
  return halfNodes?.[node] ? SMALL_NODE_BYTES : LARGE_NODE_BYTES;
}

/** Siblings lie side by side, as eight-wide nodes need. */
export function placeFromScratch(tree: Tree, leafBytes: (leaf: number) => number): Placement {
  const { width, children } = tree;
  const nodeOffsets = new Uint32Array(tree.nodeCount);
  const leafOffsets = new Uint32Array(leafCountOf(tree));
  const order = nodesFromRoot(tree);
  let offset = HEADER_BYTES;
  for (const node of order) {
    nodeOffsets[node] = offset;
    offset += boxBytes(tree, node);
  }
  const leavesOffset = offset;
  for (const node of order) {
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      if (children[slot] < LEAF_BIT) continue;
      leafOffsets[children[slot] - LEAF_BIT] = offset;
      offset += leafBytes(children[slot] - LEAF_BIT);
    }
  }
  return { nodeOffsets, leafOffsets, leavesOffset, endOffset: offset };
}

/**
 * The driver's own places, so that node addresses stay what they were. Absent where the tree has none or they
 * cannot be used again. Only the leaves of a packet may share a place.
 */
export function placeAsBefore(tree: Tree, leafBytes: number, sharesLeaves = false): Placement | undefined {
  const { nodeOffsets, leafOffsets, defects } = tree;
  if (!nodeOffsets || !leafOffsets || defects || nodeOffsets[0] !== HEADER_BYTES) return undefined;
  const leavesOffset = leafOffsets.reduce((least, offset) => Math.min(least, offset));
  const endOffset = leafOffsets.reduce((most, offset) => Math.max(most, offset)) + leafBytes;
  const stepBytes = tree.width === 8 ? LARGE_NODE_BYTES : SMALL_NODE_BYTES;
  const isAligned = (offset: number): boolean => offset >= HEADER_BYTES && offset % stepBytes === 0;
  const roomBytes = MAX_SPARSENESS * (tree.nodeCount + leafOffsets.length) * LARGE_NODE_BYTES;
  if (endOffset > roomBytes || !nodeOffsets.every(isAligned) || !leafOffsets.every(isAligned))
    return undefined;
  const taken = new Uint8Array(endOffset / SMALL_NODE_BYTES);
  const take = (offset: number, sizeBytes: number): boolean => {
    for (let place = offset / SMALL_NODE_BYTES; place < (offset + sizeBytes) / SMALL_NODE_BYTES; place++) {
      if (taken[place]++ > 0) return false;
    }
    return true;
  };
  const isUsable =
    nodeOffsets.every(
      (offset, node) => offset + boxBytes(tree, node) <= leavesOffset && take(offset, boxBytes(tree, node)),
    ) &&
    (sharesLeaves || leafOffsets.every((offset) => take(offset, leafBytes)));
  return isUsable ? { nodeOffsets, leafOffsets, leavesOffset, endOffset } : undefined;
}
