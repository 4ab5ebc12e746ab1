// Turns the binary tree into the columns of a wide one, but for its bounds. A child's number is above its parent's.

import { LEAF_BIT, NONE } from "../flags";
import { BinaryTree, Box } from "./binary-tree";

let children: usize = 0;
let leafStarts: usize = 0;
let items: usize = 0;
let pending: usize = 0;
let nodeCount: u32 = 0;
let leafCount: u32 = 0;
let itemCount: u32 = 0;

const opened = memory.data(8 * 4, 16);

export function collapsedChildren(): usize {
  return children;
}

export function collapsedLeafStarts(): usize {
  return leafStarts;
}

export function collapsedItems(): usize {
  return items;
}

export function collapsedLeafCount(): u32 {
  return leafCount;
}

function push(box: Box): u32 {
  store<Box>(pending, box);
  store<u32>(pending, nodeCount, 4);
  pending += 8;
  return nodeCount++;
}

function listItems(box: Box): void {
  const first = BinaryTree.boxes.at(box.link);
  if (box.link >= BinaryTree.itemCount) {
    listItems(first);
    listItems(first.at(1));
    return;
  }
  for (let index: u32 = 0; index < box.count; index++)
    store<u32>(items + itemCount++ * 4, first.at(index).link);
}

function addLeaf(box: Box): u32 {
  listItems(box);
  store<u32>(leafStarts + (leafCount + 1) * 4, itemCount);
  return LEAF_BIT | leafCount++;
}

/** Fills a wide node by opening the largest of its boxes until it is full. */
function openNode(box: Box, node: u32, width: u32): void {
  store<Box>(opened, box);
  let count: u32 = 1;
  for (; count < width; count++) {
    let largest: usize = 0;
    let largestArea: f32 = -1;
    for (let slot = opened; slot < opened + count * 4; slot += 4) {
      const child = load<Box>(slot);
      const area = BinaryTree.halfArea(child.min, child.max);
      if (child.count <= BinaryTree.leafSize || area <= largestArea) continue;
      largest = slot;
      largestArea = area;
    }
    if (!largest) break;
    const pair = BinaryTree.boxes.at(load<Box>(largest).link);
    store<Box>(largest, pair);
    store<Box>(opened + count * 4, pair.at(1));
  }
  for (let slot: u32 = 0; slot < width; slot++) {
    let reference = NONE;
    if (slot < count) {
      const child = load<Box>(opened + slot * 4);
      reference = child.count <= BinaryTree.leafSize ? addLeaf(child) : push(child);
    }
    store<u32>(children + (node * width + slot) * 4, reference);
  }
}

/** Returns the number of nodes, which is at most that of the items. */
export function collapse(scratch: usize, width: u32): u32 {
  const columnBytes = (BinaryTree.itemCount + 1) * 4;
  leafStarts = scratch;
  items = leafStarts + columnBytes;
  const bottom = items + columnBytes;
  children = bottom + 2 * columnBytes;
  pending = bottom;
  nodeCount = leafCount = itemCount = 0;
  store<u32>(leafStarts, 0);
  push(BinaryTree.root());
  while (pending > bottom) {
    pending -= 8;
    openNode(load<Box>(pending), load<u32>(pending, 4), width);
  }
  return nodeCount;
}
