// Pushes the children of a node so that each ray gets the order of `pushChildren`, ties included. A child is pushed
// once for all its rays, unless they disagree. The sets of lanes for four children lie side by side in 64 bits.

import { NODE_CHILDREN } from "../../../layout";
import { sortChildren } from "../nodes";
import { ENTRY_BYTES, pushEntry } from "./bundle";
import { ALL_LANES, LANE_COUNT, maskOf, narrow, ROW_BYTES } from "./lanes";

const EACH_CHILD: u64 = 0x0001000100010001;

export function forChild(child: u32, lanes: u32): u64 {
  return u64(lanes) << (child * LANE_COUNT);
}

function lanesOf(sets: u64, child: u32): u32 {
  return u32(sets >> (child * LANE_COUNT)) & ALL_LANES;
}

export function childOf(node: usize, child: u32): usize {
  return load<usize>(node + child * 4, NODE_CHILDREN);
}

/** The highest bit of each child that has any lane. */
function childrenWithAny(sets: u64): u64 {
  const lowerBits = EACH_CHILD * 0x7fff;
  return (((sets & lowerBits) + lowerBits) | sets) & ~lowerBits;
}

/** The lanes that enter one child later than another. */
function entersLater(keys: usize, child: u32, other: u32): v128 {
  const a = keys + child * ROW_BYTES;
  const b = keys + other * ROW_BYTES;
  return narrow(
    i32x4.gt_s(v128.load(a), v128.load(b)),
    i32x4.gt_s(v128.load(a, 16), v128.load(b, 16)),
    i32x4.gt_s(v128.load(a, 32), v128.load(b, 32)),
    i32x4.gt_s(v128.load(a, 48), v128.load(b, 48)),
  );
}

/** A child that is hit beats one that is missed, whatever their keys. */
function beats(isLater: v128, isHit: v128, isOtherHit: v128): v128 {
  return v128.andnot(isHit, v128.andnot(isOtherHit, isLater));
}

function lanesAbove(wins: v128, otherWins: v128): u32 {
  return i8x16.bitmask(i8x16.gt_s(wins, otherWins));
}

function pushMany(top: usize, node: usize, hits: u64, keys: usize): usize {
  const a = maskOf(lanesOf(hits, 0));
  const b = maskOf(lanesOf(hits, 1));
  const c = maskOf(lanesOf(hits, 2));
  const d = maskOf(lanesOf(hits, 3));
  const ab = beats(entersLater(keys, 0, 1), a, b);
  const bc = beats(entersLater(keys, 1, 2), b, c);
  const cd = beats(entersLater(keys, 2, 3), c, d);
  const da = beats(entersLater(keys, 3, 0), d, a);
  const ac = beats(entersLater(keys, 0, 2), a, c);
  const bd = beats(entersLater(keys, 1, 3), b, d);
  // `winsOf` each child, less one.
  const minusOne = i32x4.splat(-1);
  const winsA = i8x16.sub(i8x16.sub(da, ab), ac);
  const winsB = i8x16.sub(i8x16.sub(ab, bc), bd);
  const winsC = i8x16.sub(i8x16.add(i8x16.sub(bc, cd), ac), minusOne);
  const winsD = i8x16.sub(i8x16.add(i8x16.sub(cd, da), bd), minusOne);
  // The lanes in which a later child is pushed before an earlier one.
  const ba = lanesAbove(winsB, winsA);
  const ca = lanesAbove(winsC, winsA);
  const dBeforeA = lanesAbove(winsD, winsA);
  const cb = lanesAbove(winsC, winsB);
  const db = lanesAbove(winsD, winsB);
  const dc = lanesAbove(winsD, winsC);
  // Per child, the lanes in which it holds up each of the others.
  const afterA =
    forChild(1, ba ^ ALL_LANES) | forChild(2, ca ^ ALL_LANES) | forChild(3, dBeforeA ^ ALL_LANES);
  const afterB = forChild(0, ba) | forChild(2, cb ^ ALL_LANES) | forChild(3, db ^ ALL_LANES);
  const afterC = forChild(0, ca) | forChild(1, cb) | forChild(3, dc ^ ALL_LANES);
  const afterD = forChild(0, dBeforeA) | forChild(1, db) | forChild(2, dc);
  do {
    const waiting =
      hits &
      ((afterA & (EACH_CHILD * lanesOf(hits, 0))) |
        (afterB & (EACH_CHILD * lanesOf(hits, 1))) |
        (afterC & (EACH_CHILD * lanesOf(hits, 2))) |
        (afterD & (EACH_CHILD * lanesOf(hits, 3))));
    const ready = hits ^ waiting;
    const whole = childrenWithAny(ready) & ~childrenWithAny(waiting);
    const child = u32(ctz(select(whole, ready, whole !== 0))) / LANE_COUNT;
    top = pushEntry(top, childOf(node, child), lanesOf(ready, child));
    hits ^= ready & forChild(child, ALL_LANES);
  } while (hits);
  return top;
}

/** The same where only two children are hit, `first` being the lower. */
function pushTwo(top: usize, node: usize, hits: u64, keys: usize, first: u32, second: u32): usize {
  // Of two equal keys the earlier child is visited first, where the last counts as earlier than the first.
  if (second - first === 3) {
    first = 3;
    second = 0;
  }
  const firstLanes = lanesOf(hits, first);
  const secondLanes = lanesOf(hits, second);
  const both = firstLanes & secondLanes;
  const swapped = both & i8x16.bitmask(entersLater(keys, first, second));
  const early = select<u32>(firstLanes, swapped, swapped === both);
  top = select(pushEntry(top, childOf(node, first), early), top, early !== 0);
  top = pushEntry(top, childOf(node, second), secondLanes);
  return select(pushEntry(top, childOf(node, first), firstLanes ^ early), top, early !== firstLanes);
}

/** `keys` has a row for each child. Returns the new top. */
export function pushHits(top: usize, node: usize, hits: u64, keys: usize): usize {
  if (!hits) return top;
  const first = u32(ctz(hits)) / LANE_COUNT;
  const last = u32(63 - clz(hits)) / LANE_COUNT;
  if (first === last) return pushEntry(top, childOf(node, first), lanesOf(hits, first));
  if (popcnt(childrenWithAny(hits)) === 2) return pushTwo(top, node, hits, keys, first, last);
  return pushMany(top, node, hits, keys);
}

/** For rays that all order the children as `keys` does. */
export function pushAlike(top: usize, node: usize, keys: v128, lanes: u32): usize {
  const children = sortChildren(node, keys);
  const sets = i32x4.splat(lanes);
  v128.store(top, v128.shuffle<i32>(children, sets, 0, 4, 1, 5));
  v128.store(top, v128.shuffle<i32>(children, sets, 2, 6, 3, 7), 16);
  return top + popcnt(i32x4.bitmask(keys) ^ 15) * ENTRY_BYTES;
}
