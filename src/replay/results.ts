import { NONE } from "../model/common.ts";
import type { RayBatch } from "../model/rays.ts";

/** What tracing needs of a ray. A `cullMask` of 0 hits nothing: fill it with 0xff. */
export type Rays = Pick<RayBatch, "count" | "origin" | "direction" | "tMin" | "tMax" | "flags" | "cullMask">;

/** Which child of a node a ray visits first: by where it enters the box, by the middle of its way through, or the longest way. */
export const CHILD_ORDERS = ["nearest", "midpoint", "largest"] as const;
export type ChildOrder = (typeof CHILD_ORDERS)[number];

/** The modelled work of traversal. */
export const COUNTERS = [
  /** Box nodes and leaves visited: the turns of a GPU's traversal loop. */
  "steps",
  "boxTests",
  "boxHits",
  "triangleTests",
  /** Triangles crossed within the ray's current range, before culling and any-hit decisions. */
  "triangleHits",
  "instancesEntered",
  /** Triangles that are not opaque and so would be offered to an any-hit shader. */
  "anyHitCandidates",
  /** Boxes that would be offered to an intersection shader. */
  "proceduralCandidates",
] as const;
export type Counter = (typeof COUNTERS)[number];

/** One row per ray, in the order in which the rays were given. */
export interface RayResults extends Record<Counter, Uint32Array> {
  count: number;
  /** NaN for a miss, and `NONE` in the next three. */
  t: Float32Array;
  instance: Uint32Array;
  geometry: Uint32Array;
  primitive: Uint32Array;
  /** A `HitKind` for a triangle; for a box the recorded kind, or 0. */
  hitKind: Uint8Array;
  /** The weights of a triangle's second and third vertex. */
  u: Float32Array;
  v: Float32Array;
  /** 1 where the recorded outcome decided on a candidate, so that the result is no independent check. */
  guided: Uint8Array;
  /** 1 where the ray ran exactly through an edge and was counted as outside. A driver may count it as inside. */
  grazed: Uint8Array;
}

export type ResultColumn = Exclude<keyof RayResults, "count">;

export type Column = Float32Array | Uint32Array | Uint16Array | Uint8Array;

export interface ColumnType {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Column;
  new (length: number): Column;
}

export const RESULT_TYPES = {
  t: Float32Array,
  instance: Uint32Array,
  geometry: Uint32Array,
  primitive: Uint32Array,
  hitKind: Uint8Array,
  u: Float32Array,
  v: Float32Array,
  guided: Uint8Array,
  grazed: Uint8Array,
  ...Object.fromEntries(COUNTERS.map((name) => [name, Uint32Array])),
} as unknown as Record<ResultColumn, ColumnType>;

export const RESULT_COLUMNS = Object.keys(RESULT_TYPES) as ResultColumn[];

export function allocateResults(count: number): RayResults {
  const columns = RESULT_COLUMNS.map((name) => [name, new RESULT_TYPES[name](count)]);
  return { count, ...Object.fromEntries(columns) };
}

/** Writes all of `from` to `to`, from a row on. */
export function copyResults(from: RayResults, to: RayResults, firstRow = 0): RayResults {
  for (const name of RESULT_COLUMNS) to[name].set(from[name], firstRow);
  return to;
}

/** The results of rays that met nothing and cost nothing. */
export function missedResults(count: number): RayResults {
  const results = allocateResults(count);
  results.t.fill(Number.NaN);
  for (const column of [results.instance, results.geometry, results.primitive]) column.fill(NONE);
  return results;
}

/** The counters, and how many rays ended with their hit here. */
export const COST_FIELDS = [...COUNTERS, "finalHits"] as const;
export type CostField = (typeof COST_FIELDS)[number];
export type Cost = Record<CostField, number>;
export type CostColumns = Record<CostField, Float64Array>;

export interface BlasCost {
  /** The sum over its instances. */
  total: Cost;
  /** A row per geometry, with the work in leaves. Box nodes belong to no one geometry. */
  geometries: CostColumns;
  /** With `perPrimitive`: a row per primitive, through all geometries in order and summed over instances. */
  primitives?: { tests: Uint32Array; finalHits: Uint32Array };
}

/** Where the work of some rays went. `total` is `tlas` plus all of `instances`. */
export interface SceneCost {
  rayCount: number;
  total: Cost;
  /** The TLAS's own box nodes and leaves. */
  tlas: Cost;
  /** A row per instance: the work inside it. `instancesEntered` is how often it was entered. */
  instances: CostColumns;
  /** In the order of `SceneDescription.blases`. */
  blases: BlasCost[];
}

const NO_COST = Object.fromEntries(COST_FIELDS.map((field) => [field, 0])) as Cost;

export function emptyCost(): Cost {
  return { ...NO_COST };
}

export function addCost(sum: Cost, cost: Cost): void {
  for (const field of COST_FIELDS) sum[field] += cost[field];
}

export function costAt(columns: CostColumns, row: number): Cost {
  const cost = emptyCost();
  for (const field of COST_FIELDS) cost[field] = columns[field][row];
  return cost;
}

/** A primitive that a shader would decide on. The same object is passed to every call. */
export interface Candidate {
  /** The row of the ray. */
  ray: number;
  instance: number;
  geometry: number;
  primitive: number;
  /** For a box, where the ray enters it. */
  t: number;
  u: number;
  v: number;
  /** A `HitKind` for a triangle, 0 for a box. */
  hitKind: number;
}

/** Stands in for any-hit and intersection shaders. For a box, a number accepts a hit at that distance. */
export type CandidateFilter = (candidate: Candidate) => boolean | number;

/** One step of one ray. */
export interface Visit {
  /** The instance whose BLAS holds the node; absent in the TLAS. */
  instance?: number;
  kind: "node" | "leaf";
  /** The number of the node or the leaf in that structure's `Tree`. */
  index: number;
  /** Set where this step gave the ray a new closest hit: its distance. */
  hitT?: number;
}
