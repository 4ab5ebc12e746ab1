// Lauterbach et al., "Fast BVH Construction on GPUs", 2009.

import { BinaryTree, Box, encloseItems, enclosePair } from "./binary-tree";
import { KEY_BYTES, sortItems } from "./morton";

export function buildLbvh(scratch: usize): void {
  sortItems(scratch);
  subdivide(BinaryTree.root(), scratch, 0, BinaryTree.itemCount);
}

/** The first item whose code has the highest differing bit set, or the middle one of equal codes. */
function findSplit(keys: usize, first: u32, count: u32): u32 {
  let low = first;
  let high = first + count - 1;
  const difference = load<u64>(keys + low * KEY_BYTES) ^ load<u64>(keys + high * KEY_BYTES);
  if (difference === 0) return first + count / 2;
  const bit = u64(1) << (63 - clz(difference));
  while (high - low > 1) {
    const middle = (low + high) / 2;
    if (load<u64>(keys + middle * KEY_BYTES) & bit) high = middle;
    else low = middle;
  }
  return high;
}

/** Each level uses up a bit of the code or halves the count, which bounds the recursion. */
function subdivide(node: Box, keys: usize, first: u32, count: u32): void {
  if (count <= BinaryTree.leafSize) {
    encloseItems(node, first, count);
    return;
  }
  const split = findSplit(keys, first, count);
  const pair = BinaryTree.addPair();
  subdivide(BinaryTree.boxes.at(pair), keys, first, split - first);
  subdivide(BinaryTree.boxes.at(pair + 1), keys, split, first + count - split);
  enclosePair(node, pair);
}
