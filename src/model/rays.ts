import { type DispatchIndex, NONE } from "./common.ts";
import { ACTIVITY_COUNT } from "./shader-times.ts";

/** `unknown` means that no shader ran to tell a hit from a miss. */
export const Outcome = { unknown: 0, miss: 1, hit: 2 } as const;
export const OUTCOME_NAMES = ["unknown", "miss", "hit"] as const;

/** Whether a ray came from a trace call of a pipeline or from a ray query. */
export const RayKind = { trace: 0, query: 1 } as const;

/** Rays per batch that producers aim for: small enough for caches, large enough to compress well. */
export const RAYS_PER_BATCH = 65536;

/** Consecutive rays of one dispatch, as columns. Launches may interleave; each keeps the order of its own rays. */
export interface RayBatch {
  dispatch: DispatchIndex;
  /** The number within the dispatch of this batch's first ray. */
  firstRay: number;
  count: number;
  /** `x + width * (y + height * z)` in the full size of the dispatch, whatever its resolution scale. */
  launch: Uint32Array;
  /** The number within the dispatch of the earlier ray whose shader traced this one, or `NONE`. */
  parent: Uint32Array;
  /** The build of the TLAS that the ray saw, or `NONE`. */
  tlas: Uint32Array;
  kind: Uint8Array;
  /** `RayFlag` bits. */
  flags: Uint16Array;
  cullMask: Uint8Array;
  sbtOffset: Uint8Array;
  sbtStride: Uint8Array;
  missIndex: Uint16Array;
  /** x, y, z per ray. */
  origin: Float32Array;
  tMin: Float32Array;
  /** x, y, z per ray, not normalised. */
  direction: Float32Array;
  tMax: Float32Array;
  /** Shader calls, or for a query the candidates of that kind it was offered. Saturates near 65,535. */
  anyHitCount: Uint16Array;
  intersectionCount: Uint16Array;
  outcome: Uint8Array;
  /** NaN, and `NONE` in the next three, for all but hits, and for hits that no shader saw (shadow rays). */
  t: Float32Array;
  instance: Uint32Array;
  geometry: Uint32Array;
  primitive: Uint32Array;
  /** Meaningful only where `primitive` is present. */
  hitKind: Uint8Array;
  /** The driver's traversal steps, `NONE` where it gave none. Only in dispatches with `hasDriverCounters`. */
  iterations?: Uint32Array;
  instancesEntered?: Uint32Array;
  /** The trace or query instruction that started the ray: a position in `sitesOf`. */
  site?: Uint32Array;
  /** The closest-hit or miss shader that ran: a position in `stagesOf`. */
  shader?: Uint16Array;
  /** What that shader left in the payload that is not finite; see `readPayloadFault`. */
  payloadFault?: Uint8Array;
  /** For each `Activity`, the ray's part of its subgroup's time, as a `tickCode`. Only in dispatches with a `clock`, as are the rest. */
  ticks?: Uint8Array;
  /** For each `Activity`, how many lanes were at work on average. */
  activeLanes?: Uint8Array;
  /** One of its any-hit, intersection and callable calls, drawn with a chance that follows the call's time. */
  innerShader?: Uint16Array;
  innerInstance?: Uint32Array;
  innerGeometry?: Uint16Array;
  /** Saturates at 254. */
  callableCount?: Uint8Array;
}

export type RayColumn = Exclude<keyof RayBatch, "dispatch" | "firstRay" | "count">;

/** A batch has such a column or lacks it. In one that it has, a ray without a value has all bits set, or holds NaN. */
export type OptionalRayColumn = {
  [Name in RayColumn]: undefined extends RayBatch[Name] ? Name : never;
}[RayColumn];

const OPTIONAL_COLUMNS = {
  iterations: [Uint32Array, 1],
  instancesEntered: [Uint32Array, 1],
  site: [Uint32Array, 1],
  shader: [Uint16Array, 1],
  payloadFault: [Uint8Array, 1],
  ticks: [Uint8Array, ACTIVITY_COUNT],
  activeLanes: [Uint8Array, ACTIVITY_COUNT],
  innerShader: [Uint16Array, 1],
  innerInstance: [Uint32Array, 1],
  innerGeometry: [Uint16Array, 1],
  callableCount: [Uint8Array, 1],
} as const satisfies Record<OptionalRayColumn, unknown>;

export const OPTIONAL_RAY_COLUMNS = Object.keys(OPTIONAL_COLUMNS) as OptionalRayColumn[];
export const DRIVER_COUNTERS: readonly OptionalRayColumn[] = ["iterations", "instancesEntered"];

/** Every column with its array type and values per ray. */
export const RAY_COLUMNS = {
  launch: [Uint32Array, 1],
  parent: [Uint32Array, 1],
  tlas: [Uint32Array, 1],
  kind: [Uint8Array, 1],
  flags: [Uint16Array, 1],
  cullMask: [Uint8Array, 1],
  sbtOffset: [Uint8Array, 1],
  sbtStride: [Uint8Array, 1],
  missIndex: [Uint16Array, 1],
  origin: [Float32Array, 3],
  tMin: [Float32Array, 1],
  direction: [Float32Array, 3],
  tMax: [Float32Array, 1],
  anyHitCount: [Uint16Array, 1],
  intersectionCount: [Uint16Array, 1],
  outcome: [Uint8Array, 1],
  t: [Float32Array, 1],
  instance: [Uint32Array, 1],
  geometry: [Uint32Array, 1],
  primitive: [Uint32Array, 1],
  hitKind: [Uint8Array, 1],
  ...OPTIONAL_COLUMNS,
} as const satisfies Record<RayColumn, unknown>;

const COLUMN_NAMES = Object.keys(RAY_COLUMNS) as RayColumn[];
const REQUIRED_COLUMNS = COLUMN_NAMES.filter((name) => !(name in OPTIONAL_COLUMNS));
const ABSENT_AT_FIRST = new Set<RayColumn>([
  ...(["parent", "tlas", "t", "instance", "geometry", "primitive"] as const),
  ...OPTIONAL_RAY_COLUMNS,
]);

/** A batch of rays with unknown outcomes, no parents and no TLAS, to be filled in. */
export function allocateRays(count: number, optionalColumns: readonly OptionalRayColumn[] = []): RayBatch {
  const columns = [...REQUIRED_COLUMNS, ...optionalColumns].map((name) => {
    const [ArrayType, lanes] = RAY_COLUMNS[name];
    const values = new ArrayType(count * lanes);
    if (ABSENT_AT_FIRST.has(name)) values.fill(values instanceof Float32Array ? Number.NaN : NONE);
    return [name, values];
  });
  return { dispatch: 0, firstRay: 0, count, ...Object.fromEntries(columns) } as RayBatch;
}

/** The optional columns that any of these have. */
export function optionalColumnsOf(...batches: Partial<Record<RayColumn, unknown>>[]): OptionalRayColumn[] {
  return OPTIONAL_RAY_COLUMNS.filter((name) => batches.some((batch) => batch[name]));
}

/** The columns that a batch has. */
export function rayColumns(batch: RayBatch): [name: RayColumn, values: NonNullable<RayBatch[RayColumn]>][] {
  return COLUMN_NAMES.flatMap((name) => (batch[name] ? [[name, batch[name]]] : []));
}

/** A view of part of a batch, sharing its memory. */
export function sliceRays(batch: RayBatch, start: number, end: number): RayBatch {
  const columns = rayColumns(batch).map(([name, values]) => {
    const lanes = RAY_COLUMNS[name][1];
    return [name, values.subarray(start * lanes, end * lanes)];
  });
  return { ...batch, firstRay: batch.firstRay + start, count: end - start, ...Object.fromEntries(columns) };
}

/** A copy of the chosen rows. Their `parent` values still count rays of the whole dispatch. */
export function selectRays(batch: RayBatch, rows: ArrayLike<number>): RayBatch {
  const columns = rayColumns(batch).map(([name, values]) => {
    const [ArrayType, lanes] = RAY_COLUMNS[name];
    const chosen = new ArrayType(rows.length * lanes);
    for (let row = 0; row < rows.length; row++) {
      for (let lane = 0; lane < lanes; lane++) chosen[row * lanes + lane] = values[rows[row] * lanes + lane];
    }
    return [name, chosen];
  });
  return { ...batch, count: rows.length, ...Object.fromEntries(columns) };
}
