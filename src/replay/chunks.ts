// Copies rays into a kernel and results out of it, a chunk at a time.

import { bytesOf } from "../model/bytes.ts";
import type { RayBatch } from "../model/rays.ts";
import * as layout from "./layout.ts";
import { COUNTERS, type RayResults, type Rays, type ResultColumn } from "./results.ts";

type Column = Float32Array | Uint32Array | Uint16Array | Uint8Array;

const RAY_OFFSETS = {
  origin: layout.IN_ORIGIN,
  direction: layout.IN_DIRECTION,
  tMin: layout.IN_T_MIN,
  tMax: layout.IN_T_MAX,
  flags: layout.IN_FLAGS,
  cullMask: layout.IN_CULL_MASK,
} as const;

const RECORD_OFFSETS = {
  outcome: layout.IN_OUTCOME,
  t: layout.IN_T,
  instance: layout.IN_INSTANCE,
  geometry: layout.IN_GEOMETRY,
  primitive: layout.IN_PRIMITIVE,
  hitKind: layout.IN_HIT_KIND,
  anyHitCount: layout.IN_ANY_HIT_COUNT,
  intersectionCount: layout.IN_INTERSECTION_COUNT,
} as const;

const INPUT_OFFSETS = { ...RAY_OFFSETS, ...RECORD_OFFSETS };
type InputColumn = keyof typeof INPUT_OFFSETS;

const RESULT_OFFSETS = Object.entries({
  t: layout.OUT_T,
  instance: layout.OUT_INSTANCE,
  geometry: layout.OUT_GEOMETRY,
  primitive: layout.OUT_PRIMITIVE,
  hitKind: layout.OUT_HIT_KIND,
  u: layout.OUT_U,
  v: layout.OUT_V,
  guided: layout.OUT_GUIDED,
  grazed: layout.OUT_GRAZED,
  ...Object.fromEntries(
    COUNTERS.map((name, index) => [name, layout.OUT_COUNTERS + index * layout.COLUMN_BYTES]),
  ),
}) as [ResultColumn, number][];

/** The columns that the kernel reads; those of the recorded outcome only where it guides. */
export type RayInputs = Rays & Partial<Pick<RayBatch, InputColumn>>;

function lanesOf(column: InputColumn): number {
  return column === "origin" || column === "direction" ? 3 : 1;
}

/** Some rows of those columns, as views or, for another thread, as copies. */
export function selectInputs(
  rays: RayInputs,
  start: number,
  end: number,
  options: { withRecord: boolean; copy: boolean },
): RayInputs {
  const names = Object.keys(options.withRecord ? INPUT_OFFSETS : RAY_OFFSETS) as InputColumn[];
  const columns = names.map((name) => {
    const view = rays[name]?.subarray(start * lanesOf(name), end * lanesOf(name));
    return [name, options.copy ? view?.slice() : view];
  });
  return { ...Object.fromEntries(columns), count: end - start };
}

/** A range of rows, or a list of them. */
export type Rows = { start: number; end: number } | number[];

/** The chunk's column for some values, as their own type. */
function columnLike<Values extends Column>(
  values: Values,
  chunk: Uint8Array,
  offset: number,
  length: number,
): Values {
  const Type = values.constructor as new (
    buffer: ArrayBufferLike,
    byteOffset: number,
    length: number,
  ) => Values;
  return new Type(chunk.buffer, chunk.byteOffset + offset, length);
}

export function writeChunk(chunk: Uint8Array, rays: RayInputs, rows: Rows): void {
  for (const [name, offset] of Object.entries(INPUT_OFFSETS) as [InputColumn, number][]) {
    const values = rays[name];
    const lanes = lanesOf(name);
    if (!values) continue;
    if (!Array.isArray(rows)) {
      chunk.set(bytesOf(values.subarray(rows.start * lanes, rows.end * lanes)), offset);
      continue;
    }
    const column = columnLike(values, chunk, offset, rows.length * lanes);
    for (let row = 0; row < rows.length; row++) {
      for (let lane = 0; lane < lanes; lane++) column[row * lanes + lane] = values[rows[row] * lanes + lane];
    }
  }
}

export function readChunk(chunk: Uint8Array, results: RayResults, rows: Rows): void {
  for (const [name, offset] of RESULT_OFFSETS) {
    const values = results[name];
    if (!Array.isArray(rows)) {
      values.set(columnLike(values, chunk, offset, rows.end - rows.start), rows.start);
      continue;
    }
    const column = columnLike(values, chunk, offset, rows.length);
    for (let row = 0; row < rows.length; row++) values[rows[row]] = column[row];
  }
}
