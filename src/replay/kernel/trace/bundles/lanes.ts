// A bundle has 16 lanes, with a ray in each. A set of lanes is 16 bits, or a vector with a byte for each. A row has a
// 32-bit value for each, and so is four vectors, called quads.

import { LANE_MASKS } from "../../../layout";

export const LANE_COUNT: u32 = 16;
export const ALL_LANES: u32 = 0xffff;
export const QUAD_BYTES: usize = 16;
export const ROW_BYTES: usize = 64;

/** For each set of eight lanes, -1 in their bytes. Every thread writes the same, so none disturbs another. */
function fillMasks(): void {
  for (let at = 0; at < 256 * 8; at++) store<i8>(at, -((at >> (3 + (at & 7))) & 1), LANE_MASKS);
}
fillMasks();

/** -1 in the byte of each of the lanes. */
export function maskOf(lanes: u32): v128 {
  const lower = v128.load64_zero((lanes & 0xff) * 8, LANE_MASKS);
  return v128.load64_lane((lanes >> 8) * 8, lower, 1, LANE_MASKS);
}

/** The same in 32 bits, for the lowest four lanes. */
export function quadMaskOf(lanes: u32): v128 {
  return i32x4.extend_low_i16x8_s(v128.load8x8_s((lanes & 15) * 8, LANE_MASKS));
}

/** Turns four quads into bytes of the same signs. */
export function narrow(a: v128, b: v128, c: v128, d: v128): v128 {
  return i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d));
}

export function negativeLanes(row: usize): u32 {
  return i8x16.bitmask(narrow(v128.load(row), v128.load(row, 16), v128.load(row, 32), v128.load(row, 48)));
}

/** Those of `lanes` whose bit is as that of the first of them. */
export function likeFirst(bits: u32, lanes: u32): u32 {
  return lanes & (bits ^ (((bits >> ctz(lanes)) & 1) - 1));
}

/** In every lane, the least of the four. */
function spreadMin(quad: v128): v128 {
  const pairs = f32x4.pmin(quad, v128.shuffle<f32>(quad, quad, 2, 3, 0, 1));
  return f32x4.pmin(pairs, v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2));
}

function spreadMax(quad: v128): v128 {
  const pairs = f32x4.pmax(quad, v128.shuffle<f32>(quad, quad, 2, 3, 0, 1));
  return f32x4.pmax(pairs, v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2));
}

/** The least of `limit` and of the values in a row, which are ignored where they are NaN. */
export function minOfRow(limit: v128, a: v128, b: v128, c: v128, d: v128): v128 {
  return spreadMin(f32x4.pmin(f32x4.pmin(f32x4.pmin(f32x4.pmin(limit, a), b), c), d));
}

export function maxOfRow(limit: v128, a: v128, b: v128, c: v128, d: v128): v128 {
  return spreadMax(f32x4.pmax(f32x4.pmax(f32x4.pmax(f32x4.pmax(limit, a), b), c), d));
}
