// Copies rays into a kernel and results out of it, a chunk at a time.

import type { RayBatch } from "../model/rays.ts";
import * as layout from "./layout.ts";
import { COUNTERS, type RayResults, type Rays, type ResultColumn } from "./results.ts";
import { type Column, type ColumnType, columnsIn } from "./spare-buffers.ts";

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

/** The bits that any of some rays has among its flags. */
export function combinedFlags({ flags }: Rays, start: number, end: number): number {
  let combined = 0;
  for (let row = start; row < end; row++) combined |= flags[row];
  return combined;
}

/** Some rows of those columns, as views or, for another thread, as copies in one buffer. */
export function selectInputs(
  rays: RayInputs,
  start: number,
  end: number,
  options: { withRecord: boolean; copyTo?: ArrayBufferLike },
): RayInputs {
  const names = Object.keys(options.withRecord ? INPUT_OFFSETS : RAY_OFFSETS) as InputColumn[];
  const make = options.copyTo && columnsIn(options.copyTo);
  const columns = names.map((name) => {
    const view = rays[name]?.subarray(start * lanesOf(name), end * lanesOf(name));
    if (!(view && make)) return [name, view];
    const copy = make(view.constructor as ColumnType<Column>, view.length);
    copy.set(view);
    return [name, copy];
  });
  return { ...Object.fromEntries(columns), count: end - start };
}

/** A range of rows, or a list of them. */
export type Rows = { start: number; end: number } | number[];

/** The columns of a job's rays and results, each beside its place in a chunk. */
export class ChunkColumns {
  readonly #inputs: { values: Column; chunk: Column; lanes: number }[] = [];
  readonly #results: { values: Column; chunk: Column }[];

  constructor(chunk: Uint8Array, rays: RayInputs, results: RayResults) {
    const columnLike = (values: Column, offset: number, lanes: number): Column => {
      const Type = values.constructor as ColumnType<Column>;
      return new Type(chunk.buffer, chunk.byteOffset + offset, layout.RAYS_PER_CHUNK * lanes);
    };
    for (const [name, offset] of Object.entries(INPUT_OFFSETS) as [InputColumn, number][]) {
      const [values, lanes] = [rays[name], lanesOf(name)];
      if (values) this.#inputs.push({ values, chunk: columnLike(values, offset, lanes), lanes });
    }
    this.#results = RESULT_OFFSETS.map(([name, offset]) => ({
      values: results[name],
      chunk: columnLike(results[name], offset, 1),
    }));
  }

  writeRays(rows: Rows): void {
    for (const { values, chunk, lanes } of this.#inputs) {
      if (!Array.isArray(rows)) {
        chunk.set(values.subarray(rows.start * lanes, rows.end * lanes));
        continue;
      }
      for (let row = 0; row < rows.length; row++) {
        for (let lane = 0; lane < lanes; lane++) chunk[row * lanes + lane] = values[rows[row] * lanes + lane];
      }
    }
  }

  readResults(rows: Rows): void {
    for (const { values, chunk } of this.#results) {
      if (Array.isArray(rows)) for (let row = 0; row < rows.length; row++) values[rows[row]] = chunk[row];
      else
        values.set(
          rows.end - rows.start === chunk.length ? chunk : chunk.subarray(0, rows.end - rows.start),
          rows.start,
        );
    }
  }
}
