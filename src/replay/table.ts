// A table holds rays and their results as columns, where the kernel can work on them.

import { RAY_COLUMNS, type RayBatch } from "../model/rays.ts";
import * as layout from "./layout.ts";
import {
  COUNTERS,
  type ColumnType,
  type RayResults,
  type Rays,
  RESULT_COLUMNS,
  RESULT_TYPES,
  type ResultColumn,
} from "./results.ts";

const RAY_STARTS = {
  origin: layout.IN_ORIGIN,
  direction: layout.IN_DIRECTION,
  tMin: layout.IN_T_MIN,
  tMax: layout.IN_T_MAX,
  flags: layout.IN_FLAGS,
  cullMask: layout.IN_CULL_MASK,
} as const;

const INPUT_STARTS = {
  ...RAY_STARTS,
  outcome: layout.IN_OUTCOME,
  t: layout.IN_T,
  instance: layout.IN_INSTANCE,
  geometry: layout.IN_GEOMETRY,
  primitive: layout.IN_PRIMITIVE,
  hitKind: layout.IN_HIT_KIND,
  anyHitCount: layout.IN_ANY_HIT_COUNT,
  intersectionCount: layout.IN_INTERSECTION_COUNT,
} as const;

const RESULT_STARTS = {
  t: layout.OUT_T,
  instance: layout.OUT_INSTANCE,
  geometry: layout.OUT_GEOMETRY,
  primitive: layout.OUT_PRIMITIVE,
  hitKind: layout.OUT_HIT_KIND,
  u: layout.OUT_U,
  v: layout.OUT_V,
  guided: layout.OUT_GUIDED,
  grazed: layout.OUT_GRAZED,
  ...Object.fromEntries(COUNTERS.map((name, index) => [name, layout.OUT_COUNTERS + index * 4])),
} as Record<ResultColumn, number>;

export type InputColumn = keyof typeof INPUT_STARTS;

/** The columns that the kernel reads; those of the recorded outcome only where it guides. */
export type RayInputs = Rays & Partial<Pick<RayBatch, InputColumn>>;

export const GEOMETRIC_COLUMNS = Object.keys(RAY_STARTS) as InputColumn[];
export const INPUT_COLUMNS = Object.keys(INPUT_STARTS) as InputColumn[];

/** Where a table lies in its bank or buffer. */
export interface Table {
  address: number;
  count: number;
}

export function strideOf(count: number): number {
  return (Math.ceil(count / layout.SPARE_ROWS) + 1) * layout.SPARE_ROWS;
}

/** Where the first row that no thread has taken is noted: after the columns. */
export function nextRowOffset(count: number): number {
  return strideOf(count) * layout.TABLE_ROW_BYTES;
}

export function tableBytes(count: number): number {
  return nextRowOffset(count) + Uint32Array.BYTES_PER_ELEMENT;
}

/** Views of those columns of a table that `like` has. */
export function inputsIn(buffer: ArrayBufferLike, { address, count }: Table, like: RayInputs): RayInputs {
  const inputs: Record<string, unknown> = { count };
  for (const name of INPUT_COLUMNS) {
    if (!like[name]) continue;
    const [Type, lanes]: readonly [ColumnType, number] = RAY_COLUMNS[name];
    inputs[name] = new Type(buffer, address + INPUT_STARTS[name] * strideOf(count), count * lanes);
  }
  return inputs as RayInputs;
}

export function resultsIn(buffer: ArrayBufferLike, { address, count }: Table): RayResults {
  const results: Record<string, unknown> = { count };
  for (const name of RESULT_COLUMNS)
    results[name] = new RESULT_TYPES[name](buffer, address + RESULT_STARTS[name] * strideOf(count), count);
  return results as unknown as RayResults;
}
