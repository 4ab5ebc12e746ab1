// Sets of lanes for the four children of a node are four bits each, side by side in one number.

import { BOX_HITS, BOX_TESTS, NODE_CHILDREN, NODE_COUNTS, STEPS, TAG_MASK, TAG_NODE } from "../../../layout";
import { farMargins } from "../nodes";
import { ALL_LANES, ENTRY_BYTES, maskOf, onesOf, pushEntry, Quad } from "./quad";

const EACH_CHILD: u32 = 0x1111;

function bitsOf(a: v128, b: v128, c: v128, d: v128): u32 {
  return i8x16.bitmask(i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d)));
}

/** The lowest bit of each child that has any lane. */
function childrenWithAny(lanes: u32): u32 {
  const pairs = lanes | (lanes >> 2);
  return (pairs | (pairs >> 1)) & EACH_CHILD;
}

function lanesAt(lanes: u32, shift: u32): u32 {
  return (lanes >> shift) & ALL_LANES;
}

/** A child's place in a set of lanes, in bits, is also that of its reference, in bytes. */
function childAt(node: usize, shift: u32): usize {
  return load<usize>(node + shift, NODE_CHILDREN);
}

/**
 * Pushes three or four children so that each ray gets the order of `pushChildren`, ties included. A child is pushed
 * once for all its rays, unless they disagree.
 */
function pushMany(top: usize, node: usize, hits: u32, keys: usize): usize {
  const a = v128.load(keys);
  const b = v128.load(keys, 16);
  const c = v128.load(keys, 32);
  const d = v128.load(keys, 48);
  const ab = i32x4.gt_s(a, b);
  const bc = i32x4.gt_s(b, c);
  const cd = i32x4.gt_s(c, d);
  const da = i32x4.gt_s(d, a);
  const ac = i32x4.gt_s(a, c);
  const bd = i32x4.gt_s(b, d);
  // `winsOf` each child, less one.
  const one = i32x4.splat(1);
  const winsA = i32x4.sub(i32x4.sub(da, ab), ac);
  const winsB = i32x4.sub(i32x4.sub(ab, bc), bd);
  const winsC = i32x4.add(i32x4.add(i32x4.sub(bc, cd), ac), one);
  const winsD = i32x4.add(i32x4.add(i32x4.sub(cd, da), bd), one);
  // The lanes in which a later child is pushed before an earlier one.
  const none = i32x4.splat(0);
  const beforeA = bitsOf(none, i32x4.gt_s(winsB, winsA), i32x4.gt_s(winsC, winsA), i32x4.gt_s(winsD, winsA));
  const others = bitsOf(none, i32x4.gt_s(winsD, winsC), i32x4.gt_s(winsC, winsB), i32x4.gt_s(winsD, winsB));
  // Per child, the lanes in which it holds up each of the others.
  const afterA = beforeA ^ 0xfff0;
  const afterB = lanesAt(beforeA, 4) | (~others & 0xff00);
  const afterC = lanesAt(beforeA, 8) | (lanesAt(others, 8) << 4) | (lanesAt(~others, 4) << 12);
  const afterD = lanesAt(beforeA, 12) | (lanesAt(others, 12) << 4) | (lanesAt(others, 4) << 8);
  do {
    const waiting =
      hits &
      ((afterA & (lanesAt(hits, 0) * EACH_CHILD)) |
        (afterB & (lanesAt(hits, 4) * EACH_CHILD)) |
        (afterC & (lanesAt(hits, 8) * EACH_CHILD)) |
        (afterD & (lanesAt(hits, 12) * EACH_CHILD)));
    const ready = hits ^ waiting;
    const whole = childrenWithAny(ready) & ~childrenWithAny(waiting);
    const shift = ctz(select(whole, ready, whole !== 0)) & 12;
    top = pushEntry(top, childAt(node, shift), lanesAt(ready, shift));
    hits ^= ready & (ALL_LANES << shift);
  } while (hits);
  return top;
}

/** The same for two children, whose keys lie at `keys`. */
function pushTwo(top: usize, node: usize, hits: u32, children: u32, keys: usize): usize {
  let first = ctz(children);
  let second = 31 - clz(children);
  // Of two equal keys the earlier child is visited first, where the last counts as earlier than the first.
  if (children === 0x1001) {
    first = 12;
    second = 0;
  }
  const firstLanes = lanesAt(hits, first);
  const secondLanes = lanesAt(hits, second);
  const both = firstLanes & secondLanes;
  const swapped = both & i32x4.bitmask(i32x4.gt_s(v128.load(keys + first * 4), v128.load(keys + second * 4)));
  const early = select<u32>(firstLanes, swapped, swapped === both);
  if (early) top = pushEntry(top, childAt(node, first), early);
  top = pushEntry(top, childAt(node, second), secondLanes);
  return early === firstLanes ? top : pushEntry(top, childAt(node, first), firstLanes ^ early);
}

function distances(planes: v128, origin: v128, inverse: v128): v128 {
  return f32x4.mul(f32x4.sub(planes, origin), inverse);
}

function keysOf(near: v128, far: v128, margin: v128): v128 {
  return v128.or(near, f32x4.lt(f32x4.mul(far, margin), near));
}

/** Goes through box nodes until the top of the stack is something else. The box test is that of `enterBoxes`. */
export function descend(quad: Quad, node: usize, lanes: u32): void {
  const space = select(quad.local, quad.world, quad.instance !== 0);
  const originX = space.originX;
  const originY = space.originY;
  const originZ = space.originZ;
  const inverseX = space.inverseX;
  const inverseY = space.inverseY;
  const inverseZ = space.inverseZ;
  const margin = farMargins();
  const keys = quad.keys;
  let top = quad.stackTop;
  while (true) {
    const mask = maskOf(lanes);
    const childCount = load<u32>(node, NODE_COUNTS + BOX_TESTS * 4);
    quad.nodeVisits++;
    quad.count(STEPS, onesOf(lanes));
    quad.count(BOX_TESTS, v128.and(mask, i32x4.splat(childCount)));
    const tMin = quad.tMin;
    const tMax = quad.tMax;
    const x = node + space.nearX;
    const y = node + space.nearY + 32;
    const z = node + space.nearZ + 64;
    const farX = x ^ 16;
    const farY = y ^ 16;
    const farZ = z ^ 16;
    // Written out, as only constant offsets cost nothing. Storing each child's keys before the next is begun keeps
    // V8 from loading all 24 planes at once, for which it has no registers.
    let near = f32x4.pmax(tMin, distances(v128.load32_splat(x, 0), originX, inverseX));
    let far = f32x4.pmin(tMax, distances(v128.load32_splat(farX, 0), originX, inverseX));
    near = f32x4.pmax(near, distances(v128.load32_splat(y, 0), originY, inverseY));
    far = f32x4.pmin(far, distances(v128.load32_splat(farY, 0), originY, inverseY));
    near = f32x4.pmax(near, distances(v128.load32_splat(z, 0), originZ, inverseZ));
    far = f32x4.pmin(far, distances(v128.load32_splat(farZ, 0), originZ, inverseZ));
    v128.store(keys, keysOf(near, far, margin));
    near = f32x4.pmax(tMin, distances(v128.load32_splat(x, 4), originX, inverseX));
    far = f32x4.pmin(tMax, distances(v128.load32_splat(farX, 4), originX, inverseX));
    near = f32x4.pmax(near, distances(v128.load32_splat(y, 4), originY, inverseY));
    far = f32x4.pmin(far, distances(v128.load32_splat(farY, 4), originY, inverseY));
    near = f32x4.pmax(near, distances(v128.load32_splat(z, 4), originZ, inverseZ));
    far = f32x4.pmin(far, distances(v128.load32_splat(farZ, 4), originZ, inverseZ));
    v128.store(keys, keysOf(near, far, margin), 16);
    let third = i32x4.splat(-1);
    let fourth = third;
    if (childCount > 2) {
      near = f32x4.pmax(tMin, distances(v128.load32_splat(x, 8), originX, inverseX));
      far = f32x4.pmin(tMax, distances(v128.load32_splat(farX, 8), originX, inverseX));
      near = f32x4.pmax(near, distances(v128.load32_splat(y, 8), originY, inverseY));
      far = f32x4.pmin(far, distances(v128.load32_splat(farY, 8), originY, inverseY));
      near = f32x4.pmax(near, distances(v128.load32_splat(z, 8), originZ, inverseZ));
      far = f32x4.pmin(far, distances(v128.load32_splat(farZ, 8), originZ, inverseZ));
      third = keysOf(near, far, margin);
      v128.store(keys, third, 32);
      near = f32x4.pmax(tMin, distances(v128.load32_splat(x, 12), originX, inverseX));
      far = f32x4.pmin(tMax, distances(v128.load32_splat(farX, 12), originX, inverseX));
      near = f32x4.pmax(near, distances(v128.load32_splat(y, 12), originY, inverseY));
      far = f32x4.pmin(far, distances(v128.load32_splat(farY, 12), originY, inverseY));
      near = f32x4.pmax(near, distances(v128.load32_splat(z, 12), originZ, inverseZ));
      far = f32x4.pmin(far, distances(v128.load32_splat(farZ, 12), originZ, inverseZ));
      fourth = keysOf(near, far, margin);
      v128.store(keys, fourth, 48);
    }
    const hits = ~bitsOf(v128.load(keys), v128.load(keys, 16), third, fourth) & (lanes * EACH_CHILD);
    if (hits) {
      const first = ctz(hits) & 12;
      if (hits >> first <= ALL_LANES) {
        // Branches, where an index would do, let the processor start on the child before the node is done.
        if (first === 0) node = load<usize>(node, NODE_CHILDREN);
        else if (first === 4) node = load<usize>(node, NODE_CHILDREN + 4);
        else if (first === 8) node = load<usize>(node, NODE_CHILDREN + 8);
        else node = load<usize>(node, NODE_CHILDREN + 12);
        lanes = hits >> first;
        quad.count(BOX_HITS, onesOf(lanes));
        if ((node & TAG_MASK) === TAG_NODE) continue;
        top = pushEntry(top, node, lanes);
        break;
      }
      const lower = i32x4.add(maskOf(lanesAt(hits, 0)), maskOf(lanesAt(hits, 4)));
      quad.count(
        BOX_HITS,
        i32x4.neg(i32x4.add(lower, i32x4.add(maskOf(lanesAt(hits, 8)), maskOf(hits >> 12)))),
      );
      const children = childrenWithAny(hits);
      top = popcnt(children) > 2 ? pushMany(top, node, hits, keys) : pushTwo(top, node, hits, children, keys);
    }
    node = load<usize>(top - ENTRY_BYTES);
    lanes = load<u32>(top - ENTRY_BYTES, 4) & quad.alive;
    if ((node & TAG_MASK) !== TAG_NODE || !lanes) break;
    top -= ENTRY_BYTES;
  }
  quad.stackTop = top;
}
