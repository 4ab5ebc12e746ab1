// Rays are most of a file, so their columns are packed harder than other records: a column with one
// value is stored once, columns that count upwards are stored as differences, and the rest by group.

import { bytesOf } from "../../model/bytes.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import {
  allocateRays,
  type OptionalRayColumn,
  optionalColumnsOf,
  RAYS_PER_BATCH,
  type RayBatch,
  type RayColumn,
  rayColumns,
} from "../../model/rays.ts";
import type { Compressed } from "../../model/sink.ts";
import { joinPlanes, splitPlanes } from "./byte-planes.ts";
import { type Codecs, compressChunk, loadCodecs } from "./chunks.ts";
import {
  type GroupedColumns,
  needsRayOrder,
  packGrouped,
  unpackGrouped,
  valueBytes,
} from "./rays/grouped-columns.ts";
import { COLUMN } from "./rays/layout.ts";
import { rayKernel } from "./rays/wasm.ts";
import { cutAtArrays, recordEncoder } from "./records.ts";

export interface PackedRays {
  firstRay: number;
  count: number;
  /** Byte planes of every ray's value, or the bytes of one value that all rays share. */
  columns: Partial<Record<RayColumn, Uint8Array>>;
  /** The other columns. */
  grouped?: GroupedColumns;
}

/** Fewer rays are not worth the time that each group takes. */
const MIN_GROUPED_RAYS = 16_384;

function isUniform(bytes: Uint8Array, size: number): boolean {
  // Most columns that vary show it at once.
  const headBytes = Math.min(bytes.length, 1024);
  for (let at = size; at < headBytes; at++) if (bytes[at] !== bytes[at - size]) return false;
  const kernel = rayKernel();
  kernel.copyIn(COLUMN, bytes);
  return kernel.isRepeated(bytes.length, size) === 1;
}

/** Each launch as its step from the previous one. */
function toSteps({ launch, count }: RayBatch): Uint32Array {
  const steps = new Uint32Array(count);
  for (let ray = 0, previous = 0; ray < count; previous = launch[ray++] | 0) {
    const step = (launch[ray] - previous) | 0;
    // Zigzag order keeps the high bytes of small negative steps at 0.
    steps[ray] = (step << 1) ^ (step >> 31);
  }
  return steps;
}

/** Each parent as its distance back from the ray, with 0 for none. */
function toDistances({ parent, firstRay, count }: RayBatch): Uint32Array {
  const distances = new Uint32Array(count);
  if (parent[0] === NONE && isUniform(bytesOf(parent.subarray(0, count)), 4)) return distances;
  for (let ray = 0; ray < count; ray++)
    if (parent[ray] !== NONE) distances[ray] = firstRay + ray - parent[ray];
  return distances;
}

function undoSteps({ launch, count }: RayBatch): void {
  for (let ray = 0, value = 0; ray < count; ray++) {
    value = (value + ((launch[ray] >>> 1) ^ -(launch[ray] & 1))) | 0;
    launch[ray] = value;
  }
}

function undoDistances({ parent, firstRay, count }: RayBatch): void {
  if (parent[0] === 0 && isUniform(bytesOf(parent), 4)) parent.fill(NONE);
  else
    for (let ray = 0; ray < count; ray++)
      parent[ray] = parent[ray] === 0 ? NONE : firstRay + ray - parent[ray];
}

export function packRays(batch: RayBatch, minGroupedRays = MIN_GROUPED_RAYS): PackedRays {
  const { firstRay, count } = batch;
  if (count > RAYS_PER_BATCH) throw new Error(`A batch of ${count} rays is too large to pack.`);
  const parent = toDistances(batch);
  const columns: PackedRays["columns"] = {};
  const groupedNames: RayColumn[] = [];
  for (const [name, values] of rayColumns({ ...batch, parent, launch: toSteps(batch) })) {
    const size = valueBytes(name);
    const bytes = bytesOf(values).subarray(0, count * size);
    if (isUniform(bytes, size)) columns[name] = bytes.subarray(0, size);
    else if (count < minGroupedRays || needsRayOrder(batch, name)) columns[name] = splitPlanes(bytes, size);
    else groupedNames.push(name);
  }
  if (groupedNames.length === 0) return { firstRay, count, columns };
  return { firstRay, count, columns, grouped: packGrouped({ ...batch, parent }, groupedNames) };
}

export function rayCompressor(codecs: Codecs): (batch: RayBatch) => Compressed {
  const encode = recordEncoder();
  return (batch) => {
    const record = encode(packRays(batch));
    return compressChunk(batch.count < MIN_GROUPED_RAYS ? [record] : cutAtArrays(record), codecs);
  };
}

/** For threads that prepare rays for a journal. A batch holds at most `RAYS_PER_BATCH`, and its true `firstRay`. */
export async function loadRayCompressor(): Promise<(batch: RayBatch) => Compressed> {
  return rayCompressor(await loadCodecs());
}

/** Throws where a column is missing or has the wrong length. The batch gets `promised` columns even if none are stored. */
export function unpackRays(
  { firstRay, count, columns, grouped }: PackedRays,
  dispatch: DispatchIndex,
  promised: readonly OptionalRayColumn[] = [],
): RayBatch {
  const optional = new Set<RayColumn>([...promised, ...optionalColumnsOf(columns, grouped?.columns ?? {})]);
  const batch = { ...allocateRays(count, [...optional] as OptionalRayColumn[]), dispatch, firstRay };
  const groupedNames: RayColumn[] = [];
  for (const [name, values] of rayColumns(batch)) {
    const stored = columns[name];
    const size = valueBytes(name);
    const target = bytesOf(values);
    if (name !== "launch" && grouped?.columns[name]) {
      groupedNames.push(name);
    } else if (stored?.length === size) {
      // Most such columns hold what they were made with.
      if (stored.every((byte, at) => byte === target[at])) continue;
      target.set(stored);
      for (let filled = size; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
    } else if (stored?.length === target.length) {
      joinPlanes(stored, size, target);
    } else if (stored || !optional.has(name)) {
      throw new Error(`the column ${name} is missing or has the wrong length`);
    }
  }
  undoSteps(batch);
  if (grouped) unpackGrouped(grouped, batch, groupedNames);
  undoDistances(batch);
  return batch;
}
