// Rays are most of a file, so their columns are packed harder than other records: a column with one
// value is stored once, and columns that count upwards are stored as differences.

import { bytesOf, viewOf } from "../../model/bytes.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import {
  allocateRays,
  type OptionalRayColumn,
  optionalColumnsOf,
  RAY_COLUMNS,
  type RayBatch,
  type RayColumn,
  rayColumns,
} from "../../model/rays.ts";
import type { Compressed } from "../../model/sink.ts";
import { joinPlanes, splitPlanes } from "./byte-planes.ts";
import { type Codecs, compressChunk, loadCodecs } from "./chunks.ts";
import { recordEncoder } from "./records.ts";

export interface PackedRays {
  firstRay: number;
  count: number;
  /** Byte planes of every ray's value, or the bytes of one value that all rays share. */
  columns: Partial<Record<RayColumn, Uint8Array>>;
}

function valueBytes(name: RayColumn): number {
  const [ArrayType, lanes] = RAY_COLUMNS[name];
  return ArrayType.BYTES_PER_ELEMENT * lanes;
}

function isUniform(bytes: Uint8Array, size: number): boolean {
  const view = viewOf(bytes);
  let at = size;
  for (; at + 4 <= bytes.length; at += 4)
    if (view.getInt32(at, true) !== view.getInt32(at - size, true)) return false;
  for (; at < bytes.length; at++) if (bytes[at] !== bytes[at - size]) return false;
  return true;
}

/** Parents become distances back from the ray, with 0 for none; launches become steps from the previous one. */
function toDifferences({ launch, parent, firstRay, count }: RayBatch): Pick<RayBatch, "launch" | "parent"> {
  const steps = new Uint32Array(count);
  const distances = new Uint32Array(count);
  for (let ray = 0, previous = 0; ray < count; previous = launch[ray++]) {
    const step = (launch[ray] - previous) | 0;
    // Zigzag order keeps the high bytes of small negative steps at 0.
    steps[ray] = (step << 1) ^ (step >> 31);
    distances[ray] = parent[ray] === NONE ? 0 : firstRay + ray - parent[ray];
  }
  return { launch: steps, parent: distances };
}

function undoDifferences({ launch, parent, firstRay, count }: RayBatch): void {
  for (let ray = 0, previous = 0; ray < count; previous = launch[ray++]) {
    launch[ray] = previous + ((launch[ray] >>> 1) ^ -(launch[ray] & 1));
    parent[ray] = parent[ray] === 0 ? NONE : firstRay + ray - parent[ray];
  }
}

export function packRays(batch: RayBatch): PackedRays {
  const columns = rayColumns({ ...batch, ...toDifferences(batch) }).map(([name, values]) => {
    const size = valueBytes(name);
    const bytes = bytesOf(values).subarray(0, batch.count * size);
    if (isUniform(bytes, size)) return [name, bytes.subarray(0, size)];
    return [name, size === 1 ? bytes : splitPlanes(bytes, size)];
  });
  return { firstRay: batch.firstRay, count: batch.count, columns: Object.fromEntries(columns) };
}

export function rayCompressor(codecs: Codecs): (batch: RayBatch) => Compressed {
  const encode = recordEncoder();
  return (batch) => compressChunk(encode(packRays(batch)), codecs);
}

/** For threads that prepare rays for a journal. A batch holds at most `RAYS_PER_BATCH`, and its true `firstRay`. */
export async function loadRayCompressor(): Promise<(batch: RayBatch) => Compressed> {
  return rayCompressor(await loadCodecs());
}

/** Throws where a column is missing or has the wrong length. The batch gets `promised` columns even if none are stored. */
export function unpackRays(
  { firstRay, count, columns }: PackedRays,
  dispatch: DispatchIndex,
  promised: readonly OptionalRayColumn[] = [],
): RayBatch {
  const optional = new Set<RayColumn>([...promised, ...optionalColumnsOf(columns)]);
  const batch = { ...allocateRays(count, [...optional] as OptionalRayColumn[]), dispatch, firstRay };
  for (const [name, values] of rayColumns(batch)) {
    const stored = columns[name];
    const size = valueBytes(name);
    const target = bytesOf(values);
    if (stored?.length === size) {
      target.set(stored);
      for (let filled = size; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
    } else if (stored?.length === target.length) {
      joinPlanes(stored, size, target);
    } else if (stored || !optional.has(name)) {
      throw new Error(`the column ${name} is missing or has the wrong length`);
    }
  }
  undoDifferences(batch);
  return batch;
}
