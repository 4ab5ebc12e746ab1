// Meister and Bittner, "Parallel Locally-Ordered Clustering for Bounding Volume Hierarchy Construction", 2018.

import { BinaryTree, BOX_BYTES, Box, enclosePair } from "./binary-tree";
import { sortItems } from "./morton";

const SEARCH_RADIUS: u32 = 8;
// Nested boxes merge one pair a round, which would take quadratic time. Below this rate, neighbours pair up.
const MIN_MERGE_RATE: u32 = 64;

/** Per cluster, the area of its best union in the high half and the partner in the low half. */
const CHOICE_BYTES: usize = 8;

export function buildPloc(scratch: usize): void {
  sortItems(scratch);
  let count = BinaryTree.itemCount;
  const clusters = changetype<Box>(scratch);
  const choices = scratch + count * BOX_BYTES;
  for (let index: u32 = 0; index < count; index++) {
    const item = BinaryTree.boxes.at(index);
    clusters.at(index).set(item.min, item.max, index, 1);
  }
  while (count > 1) {
    findNeighbours(clusters, count, choices);
    let remaining = mergeMutual(clusters, count, choices);
    if ((count - remaining) * MIN_MERGE_RATE < count) {
      for (let index: u32 = 0; index < remaining; index++) {
        store<u32>(choices + index * CHOICE_BYTES, min(index ^ 1, remaining - 1));
      }
      remaining = mergeMutual(clusters, remaining, choices);
    }
    count = remaining;
  }
  BinaryTree.root().copy(clusters);
}

function findNeighbours(clusters: Box, count: u32, choices: usize): void {
  memory.fill(choices, 0xff, count * CHOICE_BYTES);
  for (let index: u32 = 0; index < count; index++) {
    const low = clusters.at(index).min;
    const high = clusters.at(index).max;
    let best = load<u64>(choices + index * CHOICE_BYTES);
    const end = min(count, index + SEARCH_RADIUS + 1);
    for (let other = index + 1; other < end; other++) {
      const box = clusters.at(other);
      const area = BinaryTree.halfArea(f32x4.pmin(low, box.min), f32x4.pmax(high, box.max));
      const rank = u64(reinterpret<u32>(area)) << 32;
      const theirs = choices + other * CHOICE_BYTES;
      best = min(best, rank | other);
      store<u64>(theirs, min(load<u64>(theirs), rank | index));
    }
    store<u64>(choices + index * CHOICE_BYTES, best);
  }
}

/** Merges the clusters that chose each other, and returns how many remain. */
function mergeMutual(clusters: Box, count: u32, choices: usize): u32 {
  let remaining: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const other = load<u32>(choices + index * CHOICE_BYTES);
    if (other === index || load<u32>(choices + other * CHOICE_BYTES) !== index) {
      clusters.at(remaining++).copy(clusters.at(index));
    } else if (index < other) {
      const pair = BinaryTree.addPair();
      BinaryTree.boxes.at(pair).copy(clusters.at(index));
      BinaryTree.boxes.at(pair + 1).copy(clusters.at(other));
      enclosePair(clusters.at(remaining++), pair);
    }
  }
  return remaining;
}
