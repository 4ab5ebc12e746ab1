// A ray mostly starts where the one before it in its launch started or ended. What is stored is how far off that is.

import {
  COLUMN,
  DIRECTION,
  END,
  GROUP,
  GROUP_PREDICTORS,
  LAUNCH,
  LIFTED_END,
  NO_PREDICTOR,
  ORIGIN,
  PREDICTOR_COUNT,
  SHARED,
  START,
  T,
} from "../layout";
import { LATEST_ROWS, LAUNCH_SLOTS, PREDECESSORS, PREDICTORS } from "./memory";
import { bitLength, undoZigzag, zigzag } from "./words";

/** An origin that is off by more is smaller as it is. */
const MAX_ERROR_BITS = 72;
/** Keeps rays in one group where the lift gains little. */
const LIFT_PENALTY_BITS = 3;

function slotOf(row: u32): u32 {
  return load<u32>(LAUNCH + 4 * row) & (LAUNCH_SLOTS - 1);
}

/** For each row the nearest earlier one whose launch has the same slot, or -1. Returns how many have one. */
export function findPredecessors(count: u32): u32 {
  let foundCount: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const slot = slotOf(row);
    const before = u32(load<u16>(LATEST_ROWS + 2 * slot));
    // The table still holds rows of other batches.
    const isFound = u32(before < row) & u32(slotOf(before) === slot);
    store<i32>(PREDECESSORS + 4 * row, before | (isFound - 1));
    store<u16>(LATEST_ROWS + 2 * slot, row);
    foundCount += isFound;
  }
  return foundCount;
}

function vectorAt(column: usize, row: i32): v128 {
  return v128.and(v128.load(column + 12 * row), i32x4(-1, -1, -1, 0));
}

function isSame(a: v128, b: v128): bool {
  return !v128.any_true(v128.xor(a, b));
}

/** The low two of `origin + t * direction`, with a product that is not rounded. */
function fusedPair(origin: v128, direction: v128, t: v128): v128 {
  const product = f64x2.mul(t, f64x2.promote_low_f32x4(direction));
  return f32x4.demote_f64x2_zero(f64x2.add(f64x2.promote_low_f32x4(origin), product));
}

/** A ray's hit, or without one its origin. Some drivers round the product, and others do not. */
function endOf(row: i32, isFused: bool): v128 {
  const origin = vectorAt(ORIGIN, row);
  const direction = vectorAt(DIRECTION, row);
  const t = load<f32>(T + 4 * row);
  if (F32.isNaN(t)) return origin;
  if (!isFused) return f32x4.add(origin, f32x4.mul(f32x4.splat(t), direction));
  const wideT = f64x2.splat(t);
  const z = fusedPair(i64x2.shuffle(origin, origin, 1, 1), i64x2.shuffle(direction, direction, 1, 1), wideT);
  return i64x2.shuffle(fusedPair(origin, direction, wideT), z, 0, 2);
}

/** Processors differ in the bits of a NaN that they compute, so that counts as 0. */
function bitsOf(point: v128): v128 {
  return v128.and(point, f32x4.eq(point, point));
}

function errorOf(origin: v128, predicted: v128): v128 {
  return zigzag(i32x4.sub(origin, predicted));
}

function errorBits(error: v128): i32 {
  const x = bitLength(i32x4.extract_lane(error, 0));
  return x + bitLength(i32x4.extract_lane(error, 1)) + bitLength(i32x4.extract_lane(error, 2));
}

/**
 * From `firstRow` on, fills `PREDICTORS`, and `COLUMN` with what is to be stored. Returns the bits by which the best
 * predictions are off.
 */
export function predictOrigins(firstRow: i32, count: i32, isFused: bool): i32 {
  let lift = f32x4.splat(0);
  let totalBits = 0;
  for (let row = firstRow; row < count; row++) {
    const origin = vectorAt(ORIGIN, row);
    const before = load<i32>(PREDECESSORS + 4 * row);
    let predictor = NO_PREDICTOR;
    let stored = origin;
    if (before >= 0 && isSame(origin, vectorAt(ORIGIN, before))) {
      predictor = START;
      stored = i32x4.splat(0);
    } else if (
      (row > 0 && isSame(origin, vectorAt(ORIGIN, row - 1))) ||
      (row + 1 < count && isSame(origin, vectorAt(ORIGIN, row + 1)))
    ) {
      predictor = SHARED;
    } else if (before >= 0) {
      const end = endOf(before, isFused);
      const fromStart = errorOf(origin, vectorAt(ORIGIN, before));
      const fromEnd = errorOf(origin, bitsOf(end));
      const fromLifted = errorOf(origin, bitsOf(f32x4.add(end, lift)));
      const startBits = errorBits(fromStart);
      const endBits = errorBits(fromEnd);
      const bestBits = min(min(startBits, endBits), errorBits(fromLifted) + LIFT_PENALTY_BITS);
      totalBits += bestBits;
      if (bestBits <= MAX_ERROR_BITS) {
        predictor = bestBits === endBits ? END : bestBits === startBits ? START : LIFTED_END;
        stored = predictor === END ? fromEnd : predictor === START ? fromStart : fromLifted;
        if (predictor >= END) lift = f32x4.sub(origin, end);
      }
    }
    store<u8>(PREDICTORS + row, predictor);
    v128.store(COLUMN + 12 * row, stored);
  }
  return totalBits;
}

/** Takes what was stored in `ORIGIN`. Returns whether every predictor is valid, and has a ray to go by. */
export function restoreOrigins(count: i32, isFused: bool): bool {
  let lift = f32x4.splat(0);
  for (let row = 0; row < count; row++) {
    const predictor = i32(load<u8>(GROUP_PREDICTORS + i32(load<u8>(GROUP + row))));
    if (predictor < START) continue;
    const before = load<i32>(PREDECESSORS + 4 * row);
    if (predictor >= PREDICTOR_COUNT || before < 0) return false;
    let origin = undoZigzag(vectorAt(ORIGIN, row));
    if (predictor === START) {
      origin = i32x4.add(origin, vectorAt(ORIGIN, before));
    } else {
      const end = endOf(before, isFused);
      origin = i32x4.add(origin, bitsOf(predictor === END ? end : f32x4.add(end, lift)));
      lift = f32x4.sub(origin, end);
    }
    v128.store64_lane(ORIGIN + 12 * row, origin, 0);
    v128.store32_lane(ORIGIN + 12 * row, origin, 2, 8);
  }
  return true;
}
