import { BinaryTree, BOX_BYTES, Box, boundCentres } from "./binary-tree";

/** A sort key: a 48-bit Morton code, then the position of its item. */
export const KEY_BYTES: usize = 16;

const CELLS_PER_AXIS: f32 = 65535;
const DIGIT_BITS: u64 = 12;
const DIGIT_VALUES = 4096;

const digitStarts = memory.data(DIGIT_VALUES * 4, 16);
const centres = changetype<Box>(memory.data(32, 16));

/** Puts two zero bits between each of sixteen. */
function spread(cell: u32): u64 {
  let bits = u64(cell);
  bits = (bits | (bits << 16)) & 0x0000ff0000ff;
  bits = (bits | (bits << 8)) & 0x00f00f00f00f;
  bits = (bits | (bits << 4)) & 0x0c30c30c30c3;
  return (bits | (bits << 2)) & 0x249249249249;
}

function writeKeys(keys: usize): void {
  boundCentres(0, BinaryTree.itemCount, centres);
  // Cells are cubes, or a flat scene would spend a third of its bits on its thickness.
  const size = f32x4.sub(centres.max, centres.min);
  const longest = max(
    f32x4.extract_lane(size, 0),
    max(f32x4.extract_lane(size, 1), f32x4.extract_lane(size, 2)),
  );
  for (let index: u32 = 0; index < BinaryTree.itemCount; index++) {
    const place = f32x4.div(f32x4.sub(BinaryTree.boxes.at(index).centre, centres.min), f32x4.splat(longest));
    const cell = i32x4.trunc_sat_f32x4_s(f32x4.mul(place, f32x4.splat(CELLS_PER_AXIS)));
    const code =
      (spread(i32x4.extract_lane(cell, 0)) << 2) |
      (spread(i32x4.extract_lane(cell, 1)) << 1) |
      spread(i32x4.extract_lane(cell, 2));
    store<u64>(keys + index * KEY_BYTES, code);
    store<u32>(keys + index * KEY_BYTES, index, 8);
  }
}

function digitSlot(key: usize, shift: u64): usize {
  return digitStarts + usize((load<u64>(key) >> shift) & (DIGIT_VALUES - 1)) * 4;
}

function sortByDigit(from: usize, to: usize, shift: u64): void {
  const end = from + BinaryTree.itemCount * KEY_BYTES;
  memory.fill(digitStarts, 0, DIGIT_VALUES * 4);
  for (let key = from; key < end; key += KEY_BYTES) {
    const slot = digitSlot(key, shift);
    store<usize>(slot, load<usize>(slot) + KEY_BYTES);
  }
  for (let slot = digitStarts; slot < digitStarts + DIGIT_VALUES * 4; slot += 4) {
    const bytes = load<usize>(slot);
    store<usize>(slot, to);
    to += bytes;
  }
  for (let key = from; key < end; key += KEY_BYTES) {
    const slot = digitSlot(key, shift);
    v128.store(load<usize>(slot), v128.load(key));
    store<usize>(slot, load<usize>(slot) + KEY_BYTES);
  }
}

/** Orders the items along a Morton curve and leaves their keys at `scratch`. */
export function sortItems(scratch: usize): void {
  const count = BinaryTree.itemCount;
  const spare = scratch + count * KEY_BYTES;
  writeKeys(scratch);
  for (let shift: u64 = 0; shift < 48; shift += 2 * DIGIT_BITS) {
    sortByDigit(scratch, spare, shift);
    sortByDigit(spare, scratch, shift + DIGIT_BITS);
  }
  const sorted = changetype<Box>(spare);
  for (let index: u32 = 0; index < count; index++) {
    sorted.at(index).copy(BinaryTree.boxes.at(load<u32>(scratch + index * KEY_BYTES, 8)));
  }
  memory.copy(changetype<usize>(BinaryTree.boxes), spare, count * BOX_BYTES);
}
