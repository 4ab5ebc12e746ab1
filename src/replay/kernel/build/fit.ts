// Gives the collapsed tree its bounds. Fitting it to other boxes than it was built over is a refit.

import { LEAF_BIT, NONE } from "../flags";
import { collapsedChildren, collapsedItems, collapsedLeafStarts } from "./collapse";

/** Minimum x, y, z then maximum x, y, z. */
const BOUNDS_BYTES: usize = 24;

function storeBounds(at: usize, min: v128, max: v128): void {
  v128.store(at, v128.shuffle<f32>(min, max, 0, 1, 2, 4));
  v128.store64_lane(at, v128.shuffle<f32>(max, max, 1, 2, 1, 2), 0, 16);
}

function fitLeaf(leaf: u32, boxes: usize, out: usize): void {
  let min = f32x4.splat(Infinity);
  let max = f32x4.splat(-Infinity);
  const starts = collapsedLeafStarts() + leaf * 4;
  for (let item = load<u32>(starts); item < load<u32>(starts, 4); item++) {
    const box = boxes + load<u32>(collapsedItems() + item * 4) * BOUNDS_BYTES;
    if (F32.isNaN(load<f32>(box))) continue;
    min = f32x4.pmin(min, v128.load(box));
    max = f32x4.pmax(max, v128.load(box, 12));
  }
  storeBounds(out, min, max);
}

function fitNode(node: u32, width: u32, bounds: usize, out: usize): void {
  let min = f32x4.splat(Infinity);
  let max = f32x4.splat(-Infinity);
  for (let slot = node * width; slot < (node + 1) * width; slot++) {
    if (load<u32>(collapsedChildren() + slot * 4) === NONE) break;
    min = f32x4.pmin(min, v128.load(bounds + slot * BOUNDS_BYTES));
    max = f32x4.pmax(max, v128.load(bounds + slot * BOUNDS_BYTES, 12));
  }
  storeBounds(out, min, max);
}

/** Children are numbered above their parents, so one pass backwards fits all. */
export function fitTree(nodeCount: u32, width: u32, boxes: usize, bounds: usize): void {
  for (let slot = i32(nodeCount * width) - 1; slot >= 0; slot--) {
    const child = load<u32>(collapsedChildren() + slot * 4);
    const out = bounds + slot * BOUNDS_BYTES;
    if (child === NONE) storeBounds(out, f32x4.splat(0), f32x4.splat(0));
    else if (child & LEAF_BIT) fitLeaf(child ^ LEAF_BIT, boxes, out);
    else fitNode(child, width, bounds, out);
  }
}
