// Between a column, one of its lanes in `SORTED`, and the planes of one group.

import { COLUMN, IN_STEPS, PLANE_BYTES, PLANES } from "../layout";
import { GROUP_ENDS, GROUP_STARTS, PLACES } from "./memory";
import { bitLength, loadNumber, undoZigzag, zigzag } from "./words";

const SAMPLE_COUNT: u32 = 128;

/** Whether `COLUMN` holds one value over and over. */
export function isRepeated(sizeBytes: u32, valueBytes: u32): bool {
  let at = valueBytes;
  for (; at + 16 <= sizeBytes; at += 16)
    if (v128.any_true(v128.xor(v128.load(at, COLUMN), v128.load(at - valueBytes, COLUMN)))) return false;
  for (; at < sizeBytes; at++) if (load<u8>(at, COLUMN) !== load<u8>(at - valueBytes, COLUMN)) return false;
  return true;
}

export function sortLane(count: u32, address: usize, strideBytes: u32, sizeBytes: u32): void {
  for (let at: u32 = 0; at < 4 * count; at += 4, address += strideBytes)
    store<u32>(load<u32>(at, PLACES), loadNumber(address, sizeBytes));
}

export function unsortLane(count: u32, address: usize, strideBytes: u32): void {
  // The high bytes of a narrow value land on the next rows, which are written after it.
  for (let at: u32 = 0; at < 4 * count; at += 4, address += strideBytes)
    store<u32>(address, load<u32>(load<u32>(at, PLACES)));
}

function startOf(group: u32): usize {
  return load<u32>(GROUP_STARTS + 4 * group);
}

function endOf(group: u32): usize {
  return load<u32>(GROUP_ENDS + 4 * group);
}

export function firstOf(group: u32): u32 {
  return load<u32>(startOf(group));
}

function transposed(bytes: v128): v128 {
  return i8x16.shuffle(bytes, bytes, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

/** Estimates from a sample. zstd makes little of a byte that repeats the one before it. */
function prefersSteps(start: usize, end: usize): bool {
  const strideBytes = 4 * ((u32(end - start) / 4 / SAMPLE_COUNT) | 1);
  let plainBits = 0;
  let stepBits = 0;
  for (let at = start + 8; at < end; at += strideBytes) {
    const change = i32x4.splat(load<i32>(at) ^ load<i32>(at - 4));
    plainBits += 2 * popcnt(i8x16.bitmask(i8x16.ne(change, i8x16.splat(0))));
    const steps = zigzag(i32x4.sub(v128.load(at - 4), v128.load(at - 8)));
    const step = i32x4.extract_lane(steps, 1);
    const stepChange = step ^ i32x4.extract_lane(steps, 0);
    if (stepChange !== 0) stepBits += 2 + min(bitLength(step), bitLength(stepChange));
  }
  return stepBits + stepBits / 32 < plainBits;
}

function isUniform(start: usize, end: usize): bool {
  const first = v128.load32_splat(start);
  for (let at = start; at < end; at += 16) if (v128.any_true(v128.xor(v128.load(at), first))) return false;
  return true;
}

/** Fills `PLANES`, unless all values are equal. */
export function splitGroup(group: u32, allowsSteps: bool): u32 {
  const start = startOf(group);
  const end = endOf(group);
  const first = v128.load32_splat(start);
  // Neither the word before the group nor those after it may set a bit.
  store<u32>(start - 4, load<u32>(start));
  v128.store(end, v128.load32_splat(end - 4));
  if (isUniform(start, end)) return 0;
  const inSteps = allowsSteps && prefersSteps(start, end);
  let used = i32x4.splat(0);
  for (let at = start, out: usize = 0; at < end; at += 16, out += 4) {
    const values = v128.load(at);
    const bytes = transposed(
      inSteps ? zigzag(i32x4.sub(values, v128.load(at - 4))) : v128.xor(values, first),
    );
    used = v128.or(used, bytes);
    v128.store32_lane(out, bytes, 0, PLANES);
    v128.store32_lane(out, bytes, 1, PLANES + PLANE_BYTES);
    v128.store32_lane(out, bytes, 2, PLANES + 2 * PLANE_BYTES);
    v128.store32_lane(out, bytes, 3, PLANES + 3 * PLANE_BYTES);
  }
  return i32x4.bitmask(i32x4.ne(used, i32x4.splat(0))) | (inSteps ? IN_STEPS : 0);
}

export function fillGroup(group: u32, value: u32): void {
  const values = i32x4.splat(value);
  for (let at = startOf(group), end = endOf(group); at < end; at += 16) v128.store(at, values);
}

/** Takes all four of `PLANES`. */
export function joinGroup(group: u32, first: u32, inSteps: bool): void {
  const zeros = i32x4.splat(0);
  let base = i32x4.splat(first);
  for (let at = startOf(group), end = endOf(group), from: usize = 0; at < end; at += 16, from += 4) {
    let bytes = v128.load32_zero(from, PLANES);
    bytes = v128.load32_lane(from, bytes, 1, PLANES + PLANE_BYTES);
    bytes = v128.load32_lane(from, bytes, 2, PLANES + 2 * PLANE_BYTES);
    bytes = v128.load32_lane(from, bytes, 3, PLANES + 3 * PLANE_BYTES);
    if (inSteps) {
      let sums = undoZigzag(transposed(bytes));
      sums = i32x4.add(sums, i32x4.shuffle(zeros, sums, 3, 4, 5, 6));
      sums = i32x4.add(i32x4.add(sums, i32x4.shuffle(zeros, sums, 2, 3, 4, 5)), base);
      v128.store(at, sums);
      base = i32x4.shuffle(sums, sums, 3, 3, 3, 3);
    } else {
      v128.store(at, v128.xor(transposed(bytes), base));
    }
  }
}
