// Most directions have length 1, so their longest component follows from the other two, up to its sign and rounding.

import { DIRECTION, UNIT_CODES } from "../layout";
import { SEEN_BITS, SEEN_DIRECTIONS } from "./memory";
import { MIX } from "./words";

/** In units of the last place. Three axes, two signs and these errors fit in a byte, with 0 for any other direction. */
const MAX_ERROR = 20;
const ERROR_COUNT: u32 = 2 * MAX_ERROR + 1;
const MAGNITUDE = 0x7fffffff;

/**
 * The bits of the root of 1 - a² - b², where that is from 1/3 to 1. Sums and products round alike in every language, so
 * this takes two of Newton's steps from a cubic that is close to the root's reciprocal.
 */
function remainingBits(aBits: i32, bBits: i32): i32 {
  const a = f64(reinterpret<f32>(aBits));
  const b = f64(reinterpret<f32>(bBits));
  const square = 1 - a * a - b * b;
  const guess = 2.84 + square * (-4.63 + square * (4.346 - square * 1.56));
  const better = guess * (1.5 - 0.5 * square * guess * guess);
  const rough = square * better;
  const root = f32(rough * (1.5 - 0.5 * rough * better));
  // Processors differ in the bits of a NaN that they compute.
  return F32.isNaN(root) ? 0 : reinterpret<i32>(root);
}

/** Fills `UNIT_CODES`. A direction that gets a code keeps its other two components, and then 0. */
export function shortenDirections(count: u32): void {
  for (let row: u32 = 0, at: usize = DIRECTION; row < count; row++, at += 12) {
    const x = load<i32>(at) & MAGNITUDE;
    const y = load<i32>(at, 4) & MAGNITUDE;
    const z = load<i32>(at, 8) & MAGNITUDE;
    // Without branches, as the axis of a bounce is as good as random.
    const isNotZ = u32(z < x) | u32(z < y);
    const isX = isNotZ & u32(y < x);
    const axis = 2 - isNotZ - isX;
    const longest = load<i32>(at + 4 * axis);
    const a = load<i32>(at + 4 * isX);
    const b = load<i32>(at + 4 * isNotZ, 4);
    const error = u32((longest & MAGNITUDE) - remainingBits(a, b) + MAX_ERROR);
    if (error >= ERROR_COUNT) continue;
    store<u8>(UNIT_CODES + row, 1 + (2 * axis + u32(longest < 0)) * ERROR_COUNT + error);
    store<i32>(at, a);
    store<i32>(at, b, 4);
    store<i32>(at, 0, 8);
  }
}

/** Returns whether every code is valid. */
export function restoreDirections(count: u32): bool {
  for (let row: u32 = 0, at: usize = DIRECTION; row < count; row++, at += 12) {
    const code = u32(load<u8>(UNIT_CODES + row));
    if (code === 0) continue;
    const side = (code - 1) / ERROR_COUNT;
    const axis = side >> 1;
    if (axis > 2) return false;
    const a = load<i32>(at);
    const b = load<i32>(at, 4);
    const error = i32(code - 1 - side * ERROR_COUNT) - MAX_ERROR;
    store<i32>(at + 4 * u32(axis === 0), a);
    store<i32>(at + 4 * u32(axis < 2), b, 4);
    store<i32>(at + 4 * axis, (remainingBits(a, b) + error) | (side << 31));
  }
  return true;
}

/** About how many directions were there before, though not in the row before. */
export function countReturns(count: u32): u32 {
  memory.fill(SEEN_DIRECTIONS, 0, 4 << SEEN_BITS);
  let returnCount: u32 = 0;
  for (let row: u32 = 0, at: usize = DIRECTION, last: u32 = 0; row < count; row++, at += 12) {
    const hash = (load<u32>(at) + rotl(load<u32>(at, 4), 11) + rotl(load<u32>(at, 8), 22)) * MIX;
    const slot = SEEN_DIRECTIONS + 4 * (hash >>> (32 - SEEN_BITS));
    returnCount += u32(load<u32>(slot) === hash) & u32(hash !== last);
    store<u32>(slot, hash);
    last = hash;
  }
  return returnCount;
}
