// A ray's hit and its rarer counters are kept where they are wanted in the end: in its row of the table.

import {
  INSTANCE_INDEX,
  OUT_COUNTERS,
  OUT_GEOMETRY,
  OUT_GRAZED,
  OUT_HIT_KIND,
  OUT_INSTANCE,
  OUT_PRIMITIVE,
  OUT_SCENE_GEOMETRY,
  OUT_T,
  OUT_U,
  OUT_V,
  PACKET_GEOMETRY,
  TABLE_ROW_BYTES,
} from "../../layout";
import { NONE, RAY_TERMINATE_ON_FIRST_HIT } from "../flags";
import { Ray, sceneGeometryOf } from "./ray";
import { byteAt, stride, wordAt } from "./table";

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

export function writeHit(
  ray: Ray,
  packet: usize,
  primitive: u32,
  t: f32,
  u: f32,
  v: f32,
  hitKind: u32,
): void {
  // V8 reads a field or a global again after every store.
  const instance = ray.instance;
  const rows = stride;
  const words = wordAt(0, ray.row);
  store<u8>(byteAt(OUT_HIT_KIND, ray.row), hitKind);
  store<f32>(words + OUT_T * rows, t);
  store<u32>(words + OUT_INSTANCE * rows, load<u32>(instance, INSTANCE_INDEX));
  store<u32>(words + OUT_GEOMETRY * rows, load<u32>(packet, PACKET_GEOMETRY));
  store<u32>(words + OUT_PRIMITIVE * rows, primitive);
  store<f32>(words + OUT_U * rows, u);
  store<f32>(words + OUT_V * rows, v);
  store<u32>(words + OUT_SCENE_GEOMETRY * rows, sceneGeometryOf(instance, packet));
}

/** Makes it the closest hit, and returns whether that ends the ray. */
export function commitHit(
  ray: Ray,
  packet: usize,
  primitive: u32,
  t: f32,
  u: f32,
  v: f32,
  hitKind: u32,
): bool {
  ray.tMax = t;
  writeHit(ray, packet, primitive, t, u, v, hitKind);
  return (ray.flags & RAY_TERMINATE_ON_FIRST_HIT) !== 0;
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
