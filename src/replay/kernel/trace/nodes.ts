import {
  BOX_HITS,
  NODE_BYTES,
  NODE_CHILDREN,
  NODE_COUNTS,
  ORDER_MIDPOINT,
  ORDER_NEAREST,
  SHUFFLES,
} from "../../layout";
import { Ray } from "./ray";
import { pickLane } from "./shuffles";

// Widens the far distance past the rounding of the box and triangle tests. Ize, "Robust BVH Ray Traversal", 2013.
export const FAR_MARGIN: f32 = 1.000001;

// Kept in memory, because the runtime would rebuild a constant vector in every turn of a loop.
const farMargin = memory.data<f32>([FAR_MARGIN, FAR_MARGIN, FAR_MARGIN, FAR_MARGIN], 16);
const slots = memory.data<i32>([0, 1, 2, 3, 4, 5, 6, 7, 7, 7, 7, 7], 16);

export let childOrder: i32 = ORDER_NEAREST;

export function setChildOrder(order: i32): void {
  childOrder = order;
}

export function farMargins(): v128 {
  return v128.load(farMargin);
}

/** Not negative, and lowest for the box to visit first. */
function keysOf(near: v128, far: v128, order: i32): v128 {
  if (order === ORDER_NEAREST) return near;
  if (order === ORDER_MIDPOINT) return f32x4.add(near, far);
  return i32x4.sub(i32x4.splat(i32.MAX_VALUE), f32x4.pmax(f32x4.splat(0), f32x4.sub(far, near)));
}

export function isAboveNext(keys: v128, others: v128): v128 {
  return i32x4.gt_s(keys, v128.shuffle<i32>(others, others, 1, 2, 3, 0));
}

export function isAboveOpposite(keys: v128, others: v128): v128 {
  return i32x4.gt_s(keys, v128.shuffle<i32>(others, others, 2, 3, 0, 1));
}

function orderOf(keys: v128): usize {
  return (i32x4.bitmask(isAboveNext(keys, keys)) << 4) | (i32x4.bitmask(isAboveOpposite(keys, keys)) << 8);
}

/** How many other lanes a lane beats, given the bits of `orderOf`. Lanes that beat each other in a ring are equal. */
function winsOf(lane: i32, bits: i32): i32 {
  const beatsNext = (bits >> lane) & 1;
  const beatsPrevious = (~bits >> ((lane + 3) & 3)) & 1;
  const beatsOpposite = ((bits >> (4 + (lane & 1))) ^ (lane >> 1)) & 1;
  return beatsNext + beatsPrevious + beatsOpposite;
}

/**
 * For each outcome of `orderOf`, the byte shuffle that sorts four lanes from the largest key down. Every thread
 * writes the same bytes, so none disturbs another.
 */
function fillShuffles(): void {
  for (let bits = 0; bits < 256; bits++) {
    for (let wins = 3, place = 0; wins >= 0; wins--) {
      for (let lane = 0; lane < 4; lane++)
        if (winsOf(lane, bits) === wins) pickLane(SHUFFLES + bits * 16, place++, lane);
    }
  }
}
fillShuffles();

/**
 * The keys of four boxes, which order as integers, and -1 for those missed. A ray that runs within
 * a plane gives NaN, which `pmin` and `pmax` ignore in their second operand.
 */
export function enterBoxes(ray: Ray, node: usize, margin: v128, order: i32): v128 {
  const x = node + ray.nearPlanesOn(0);
  const y = node + ray.nearPlanesOn(4);
  const z = node + ray.nearPlanesOn(8);
  // V8 keeps a register for each offset at which it loads a splat, and would run out of them.
  const origin = ray.originAndTMin;
  const scale = ray.inverseAndTMax;
  const originX = v128.shuffle<f32>(origin, origin, 0, 0, 0, 0);
  const originY = v128.shuffle<f32>(origin, origin, 1, 1, 1, 1);
  const originZ = v128.shuffle<f32>(origin, origin, 2, 2, 2, 2);
  const scaleX = v128.shuffle<f32>(scale, scale, 0, 0, 0, 0);
  const scaleY = v128.shuffle<f32>(scale, scale, 1, 1, 1, 1);
  const scaleZ = v128.shuffle<f32>(scale, scale, 2, 2, 2, 2);
  let near = v128.shuffle<f32>(origin, origin, 3, 3, 3, 3);
  let far = v128.shuffle<f32>(scale, scale, 3, 3, 3, 3);
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(x), originX), scaleX));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(x ^ 16), originX), scaleX));
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(y, 32), originY), scaleY));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(y ^ 16, 32), originY), scaleY));
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(z, 64), originZ), scaleZ));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(z ^ 16, 64), originZ), scaleZ));
  return v128.or(keysOf(near, far, order), f32x4.lt(f32x4.mul(far, margin), near));
}

/** All children have gone on the stack, the highest key first and the missed last. Returns a top that covers those hit. */
function finishNode(ray: Ray, node: usize, top: usize, hits: i32): usize {
  ray.counts = i32x4.add(ray.counts, i32x4.replace_lane(v128.load(node, NODE_COUNTS), u8(BOX_HITS), hits));
  return top + hits * 4;
}

/** From the highest key down. */
export function sortChildren(node: usize, keys: v128): v128 {
  return v128.swizzle(v128.load(node, NODE_CHILDREN), v128.load(orderOf(keys), SHUFFLES));
}

/** Returns the new top of the stack, for the caller to set. */
export function pushChildren(ray: Ray, node: usize, keys: v128): usize {
  const top = ray.stackTop;
  v128.store(top, sortChildren(node, keys));
  return finishNode(ray, node, top, popcnt(i32x4.bitmask(keys) ^ 15));
}

/** Per lane of `keys`, minus the number of lanes of `others` that are above it. */
function countAbove(keys: v128, others: v128): v128 {
  const first = i32x4.gt_s(others, keys);
  const second = i32x4.gt_s(v128.shuffle<i32>(others, others, 1, 2, 3, 0), keys);
  const third = i32x4.gt_s(v128.shuffle<i32>(others, others, 2, 3, 0, 1), keys);
  const fourth = i32x4.gt_s(v128.shuffle<i32>(others, others, 3, 0, 1, 2), keys);
  return i32x4.add(i32x4.add(first, second), i32x4.add(third, fourth));
}

/** Writes four children of eight to the places on the stack that their keys earn them. */
function placeChildren(top: usize, node: usize, keys: v128, otherKeys: v128): void {
  const above = i32x4.add(countAbove(keys, keys), countAbove(keys, otherKeys));
  const places = i32x4.sub(i32x4.splat(i32(top)), i32x4.shl(above, 2));
  store<u32>(i32x4.extract_lane(places, 0), load<u32>(node, NODE_CHILDREN));
  store<u32>(i32x4.extract_lane(places, 1), load<u32>(node, NODE_CHILDREN + 4));
  store<u32>(i32x4.extract_lane(places, 2), load<u32>(node, NODE_CHILDREN + 8));
  store<u32>(i32x4.extract_lane(places, 3), load<u32>(node, NODE_CHILDREN + 12));
}

export function testWideNode(ray: Ray, node: usize): void {
  const margin = farMargins();
  // The slot replaces the lowest bits of a key, so that no two are equal and each has a place of its own.
  const slotBits = v128.load(slots, 32);
  const low = v128.bitselect(v128.load(slots), enterBoxes(ray, node, margin, childOrder), slotBits);
  const high = v128.bitselect(
    v128.load(slots, 16),
    enterBoxes(ray, node + NODE_BYTES, margin, childOrder),
    slotBits,
  );
  const top = ray.stackTop;
  placeChildren(top, node, low, high);
  placeChildren(top, node + NODE_BYTES, high, low);
  ray.stackTop = finishNode(ray, node, top, 8 - popcnt(i32x4.bitmask(low) | (i32x4.bitmask(high) << 4)));
}
