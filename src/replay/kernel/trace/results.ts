// A ray's hit and its rarer counters are kept where they are wanted in the end: in its row of the table.

import {
  OUT_COUNTERS,
  OUT_GRAZED,
  OUT_HIT_KIND,
  OUT_INSTANCE,
  OUT_T,
  OUT_U,
  TABLE_ROW_BYTES,
} from "../../layout";
import { NONE } from "../flags";
import { byteAt, wordAt } from "./table";

export function counterAt(row: u32, counter: i32): usize {
  return wordAt(OUT_COUNTERS + counter * 4, row);
}

export function countOne(row: u32, counter: i32): void {
  store<u32>(counterAt(row, counter), load<u32>(counterAt(row, counter)) + 1);
}

/** The first four counters. */
export function readCounts(row: u32): v128 {
  return i32x4(
    load<i32>(counterAt(row, 0)),
    load<i32>(counterAt(row, 1)),
    load<i32>(counterAt(row, 2)),
    load<i32>(counterAt(row, 3)),
  );
}

export function writeCounts(row: u32, counts: v128): void {
  v128.store32_lane(counterAt(row, 0), counts, 0);
  v128.store32_lane(counterAt(row, 1), counts, 1);
  v128.store32_lane(counterAt(row, 2), counts, 2);
  v128.store32_lane(counterAt(row, 3), counts, 3);
}

/** Makes misses that cost nothing, up to a whole number of vectors. */
export function clearResults(firstRow: u32, endRow: u32): void {
  const bytes = ((endRow - firstRow) * 4 + 15) & ~15;
  for (let at = wordAt(OUT_T, firstRow), end = at + bytes; at < end; at += 16)
    v128.store(at, f32x4.splat(NaN));
  for (let column = OUT_INSTANCE; column < TABLE_ROW_BYTES; column += 4)
    memory.fill(wordAt(column, firstRow), column < OUT_U ? 0xff : 0, bytes);
  for (let column = OUT_HIT_KIND; column <= OUT_GRAZED; column++)
    memory.fill(byteAt(column, firstRow), 0, endRow - firstRow);
}

/** Moves a row to 64 bytes at `to`, and leaves one that adds nothing to a tally. */
export function takeResults(row: u32, to: usize): void {
  for (let column = OUT_T; column < TABLE_ROW_BYTES; column += 4, to += 4) {
    store<u32>(to, load<u32>(wordAt(column, row)));
    store<u32>(wordAt(column, row), 0);
  }
  store<u32>(wordAt(OUT_INSTANCE, row), NONE);
  for (let column = OUT_HIT_KIND; column <= OUT_GRAZED; column++, to++)
    store<u8>(to, load<u8>(byteAt(column, row)));
}

export function putResults(row: u32, from: usize): void {
  for (let column = OUT_T; column < TABLE_ROW_BYTES; column += 4, from += 4)
    store<u32>(wordAt(column, row), load<u32>(from));
  for (let column = OUT_HIT_KIND; column <= OUT_GRAZED; column++, from++)
    store<u8>(byteAt(column, row), load<u8>(from));
}
