// Wald, "On fast Construction of SAH-based Bounding Volume Hierarchies", 2007.

import { BinaryTree, BOX_BYTES, Box, boundCentres, encloseItems } from "./binary-tree";

const MAX_BINS: u32 = 32;

const bins = changetype<Box>(memory.data(3 * MAX_BINS * 32, 16));
const binCounts = memory.data(3 * MAX_BINS * 4, 16);
const rightCosts = memory.data(MAX_BINS * 4, 16);
const centres = changetype<Box>(memory.data(32, 16));
const lanes = memory.data(32, 16);

export function buildSah(): void {
  encloseItems(BinaryTree.root(), 0, BinaryTree.itemCount);
  subdivide(BinaryTree.root());
}

/** Recurses only into the smaller side, so that no input can exhaust the call stack. */
function subdivide(node: Box): void {
  while (node.count > BinaryTree.leafSize) {
    splitBySah(node);
    const left = BinaryTree.boxes.at(node.link);
    const smaller = u32(left.at(1).count < left.count);
    subdivide(left.at(smaller));
    node = left.at(smaller ^ 1);
  }
}

function addToBin(bin: u32, min: v128, max: v128): void {
  bins.at(bin).grow(min, max);
  store<u32>(binCounts + bin * 4, load<u32>(binCounts + bin * 4) + 1);
}

function fillBins(items: Box, count: u32, binCount: u32, low: v128, scale: v128): void {
  for (let bin: u32 = 0; bin < 3 * binCount; bin++) {
    bins.at(bin).clear();
    store<u32>(binCounts + bin * 4, 0);
  }
  const lastBin = i32x4.splat(binCount - 1);
  for (let index: u32 = 0; index < count; index++) {
    const item = items.at(index);
    const min = item.min;
    const max = item.max;
    const bin = i32x4.min_s(i32x4.trunc_sat_f32x4_s(f32x4.mul(f32x4.sub(item.centre, low), scale)), lastBin);
    addToBin(i32x4.extract_lane(bin, 0), min, max);
    addToBin(i32x4.extract_lane(bin, 1) + binCount, min, max);
    addToBin(i32x4.extract_lane(bin, 2) + 2 * binCount, min, max);
  }
}

/** The first bin of the right side, counted through all three axes, or 0 where no plane parts the items. */
function cheapestSplit(count: u32, binCount: u32): u32 {
  // A leaf costs one step however full it is, so items count in whole leaves.
  const leavesPerItem = f32(1) / f32(BinaryTree.leafSize);
  let best: u32 = 0;
  let bestCost: f32 = Infinity;
  for (let first: u32 = 0; first < 3 * binCount; first += binCount) {
    let min = f32x4.splat(Infinity);
    let max = f32x4.splat(-Infinity);
    let items: u32 = 0;
    for (let bin = binCount - 1; bin > 0; bin--) {
      min = f32x4.pmin(min, bins.at(first + bin).min);
      max = f32x4.pmax(max, bins.at(first + bin).max);
      items += load<u32>(binCounts + (first + bin) * 4);
      store<f32>(rightCosts + bin * 4, BinaryTree.halfArea(min, max) * ceil(f32(i32(items)) * leavesPerItem));
    }
    min = f32x4.splat(Infinity);
    max = f32x4.splat(-Infinity);
    items = 0;
    for (let bin: u32 = 1; bin < binCount; bin++) {
      min = f32x4.pmin(min, bins.at(first + bin - 1).min);
      max = f32x4.pmax(max, bins.at(first + bin - 1).max);
      items += load<u32>(binCounts + (first + bin - 1) * 4);
      if (items === count) break;
      const leftCost = BinaryTree.halfArea(min, max) * ceil(f32(i32(items)) * leavesPerItem);
      const cost = leftCost + load<f32>(rightCosts + bin * 4);
      best = select(first + bin, best, cost < bestCost);
      bestCost = select(cost, bestCost, cost < bestCost);
    }
  }
  return best;
}

/** Moves the items left of `bin` to the front, without a branch on each, and returns their number. */
function partition(items: Box, count: u32, axis: u32, bin: u32, low: f32, scale: f32): u32 {
  const limit = f32(i32(bin));
  let leftCount: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const item = items.at(index);
    const onAxis = changetype<usize>(item) + axis * 4;
    const isLeft = (load<f32>(onAxis) + load<f32>(onAxis, BOX_BYTES / 2) - low) * scale < limit;
    const min = item.min;
    const max = item.max;
    const boundary = items.at(leftCount);
    item.copy(boundary);
    boundary.min = min;
    boundary.max = max;
    leftCount += u32(isLeft);
  }
  return leftCount;
}

/** Makes `node` the parent of the items that filled some bins, without reading them again. */
function encloseBins(node: Box, firstBin: u32, endBin: u32, first: u32, count: u32): void {
  node.clear();
  for (let bin = firstBin; bin < endBin; bin++) node.grow(bins.at(bin).min, bins.at(bin).max);
  node.set(node.min, node.max, first, count);
}

function splitBySah(node: Box): void {
  const first = node.link;
  const count = node.count;
  const items = BinaryTree.boxes.at(first);
  const binCount = min(MAX_BINS, 4 + count / 4);
  boundCentres(first, count, centres);
  const scale = f32x4.div(f32x4.splat(f32(binCount)), f32x4.sub(centres.max, centres.min));
  fillBins(items, count, binCount, centres.min, scale);
  const split = cheapestSplit(count, binCount);
  let leftCount: u32 = 0;
  if (split) {
    const axis = split / binCount;
    v128.store(lanes, centres.min);
    v128.store(lanes, scale, 16);
    const low = load<f32>(lanes + axis * 4);
    leftCount = partition(items, count, axis, split % binCount, low, load<f32>(lanes + axis * 4, 16));
  }
  const pair = BinaryTree.addPair();
  const left = BinaryTree.boxes.at(pair);
  if (leftCount === 0 || leftCount === count) {
    encloseItems(left, first, count / 2);
    encloseItems(left.at(1), first + count / 2, count - count / 2);
  } else {
    const firstBin = split - (split % binCount);
    encloseBins(left, firstBin, split, first, leftCount);
    encloseBins(left.at(1), split, firstBin + binCount, first + leftCount, count - leftCount);
  }
  node.set(node.min, node.max, pair, count);
}
