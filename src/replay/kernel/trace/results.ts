// A ray's hit and its rarer counters are kept where they are wanted in the end: in its row of the chunk's columns.

import {
  COLUMN_BYTES,
  OUT_COUNTERS,
  OUT_GRAZED,
  OUT_GUIDED,
  OUT_HIT_KIND,
  OUT_INSTANCE,
  OUT_T,
  OUT_U,
  OUT_WORD_COLUMNS,
} from "../../layout";
import { NONE } from "../flags";
import { workspace } from "./workspace";

/** Add the offset of a column of 32-bit values. */
export function rowAt(row: u32): usize {
  return workspace + row * 4;
}

export function counterAt(row: u32, counter: i32): usize {
  return rowAt(row) + OUT_COUNTERS + counter * COLUMN_BYTES;
}

export function countOne(row: u32, counter: i32): void {
  store<u32>(counterAt(row, counter), load<u32>(counterAt(row, counter)) + 1);
}

/** The first four counters. */
export function readCounts(row: u32): v128 {
  const at = counterAt(row, 0);
  return i32x4(
    load<i32>(at),
    load<i32>(at, COLUMN_BYTES),
    load<i32>(at, 2 * COLUMN_BYTES),
    load<i32>(at, 3 * COLUMN_BYTES),
  );
}

export function writeCounts(row: u32, counts: v128): void {
  const at = counterAt(row, 0);
  v128.store32_lane(at, counts, 0);
  v128.store32_lane(at, counts, 1, COLUMN_BYTES);
  v128.store32_lane(at, counts, 2, 2 * COLUMN_BYTES);
  v128.store32_lane(at, counts, 3, 3 * COLUMN_BYTES);
}

/** Makes misses that cost nothing, up to a whole number of vectors. */
export function clearResults(rowCount: u32): void {
  const bytes = (rowCount * 4 + 15) & ~15;
  const start = workspace;
  for (let at = start; at < start + bytes; at += 16) v128.store(at, f32x4.splat(NaN), OUT_T);
  for (let column = OUT_INSTANCE; column < OUT_T + OUT_WORD_COLUMNS * COLUMN_BYTES; column += COLUMN_BYTES)
    memory.fill(start + column, column < OUT_U ? 0xff : 0, bytes);
  for (let column = OUT_HIT_KIND; column <= OUT_GRAZED; column += COLUMN_BYTES)
    memory.fill(start + column, 0, rowCount);
}

/** Moves a row to 64 bytes at `to`, and leaves one that adds nothing to a tally. */
export function takeResults(row: u32, to: usize): void {
  for (let column = 0; column < OUT_WORD_COLUMNS; column++, to += 4) {
    const at = rowAt(row) + column * COLUMN_BYTES;
    store<u32>(to, load<u32>(at, OUT_T));
    store<u32>(at, 0, OUT_T);
  }
  store<u32>(rowAt(row), NONE, OUT_INSTANCE);
  store<u8>(to, load<u8>(workspace + row, OUT_HIT_KIND));
  store<u8>(to, load<u8>(workspace + row, OUT_GUIDED), 1);
  store<u8>(to, load<u8>(workspace + row, OUT_GRAZED), 2);
}

export function putResults(row: u32, from: usize): void {
  for (let column = 0; column < OUT_WORD_COLUMNS; column++, from += 4)
    store<u32>(rowAt(row) + column * COLUMN_BYTES, load<u32>(from), OUT_T);
  store<u8>(workspace + row, load<u8>(from), OUT_HIT_KIND);
  store<u8>(workspace + row, load<u8>(from, 1), OUT_GUIDED);
  store<u8>(workspace + row, load<u8>(from, 2), OUT_GRAZED);
}
