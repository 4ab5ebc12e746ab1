// Deals rays out to launches. Each launch follows a chain of rays, so another order moves none of them in memory.

import { RayFlag } from "../model/flags.ts";
import type { RayBand } from "./ray-bands.ts";
import { NO_RAY, SEGMENT_WORDS } from "./ray-layout.ts";

export interface Chains {
  width: number;
  height: number;
  /** Per launch. */
  firstRays: Uint32Array;
  /** Per ray. */
  nextRays: Uint32Array;
}

/** A launch cannot be cut short for the watchdog, and lavapipe ends a shader's loops after 65,535 turns in all. */
const MAX_CHAIN_RAYS = 1024;

const ORIGIN_BITS = 6;
const DIRECTION_BITS = 4;

/** The program's own launches, with all their rays or those that `keeps` chooses. Very long ones go on in extra rows. */
export function chainByLaunch(
  { count, launch, gridWidth: width }: RayBand,
  keeps?: (ray: number) => boolean,
): Chains {
  let [lowest, highest] = [Infinity, 0];
  for (let ray = 0; ray < count; ray++) {
    if (launch[ray] < lowest) lowest = launch[ray];
    if (launch[ray] > highest) highest = launch[ray];
  }
  const start = lowest - (lowest % width);
  const launchCount = Math.ceil((highest + 1 - start) / width) * width;
  const heads = new Uint32Array(launchCount).fill(NO_RAY);
  const lengths = new Uint16Array(launchCount);
  const nextRays = new Uint32Array(count);
  const overflow: number[] = [];
  for (let ray = count - 1; ray >= 0; ray--) {
    if (keeps && !keeps(ray)) continue;
    const at = launch[ray] - start;
    if (++lengths[at] > MAX_CHAIN_RAYS) {
      overflow.push(heads[at]);
      [heads[at], lengths[at]] = [NO_RAY, 1];
    }
    nextRays[ray] = heads[at];
    heads[at] = ray;
  }
  const height = Math.ceil((launchCount + overflow.length) / width);
  const firstRays = new Uint32Array(width * height).fill(NO_RAY);
  firstRays.set(heads);
  firstRays.set(overflow, launchCount);
  return { width, height, firstRays, nextRays };
}

/** The cells of three coordinates from 0 to 1, interleaved. */
function mortonCode(x: number, y: number, z: number, bits: number): number {
  const top = 2 ** bits - 1;
  const [a, b, c] = [Math.round(x * top), Math.round(y * top), Math.round(z * top)];
  let code = 0;
  for (let bit = bits - 1; bit >= 0; bit--) {
    code = (code << 3) | (((a >> bit) & 1) << 2) | (((b >> bit) & 1) << 1) | ((c >> bit) & 1);
  }
  return code;
}

/** Per axis, the range of nearly all origins. A few far ones would leave the others a single cell. */
function originRanges({ count, segments }: RayBand): { low: number; extent: number }[] {
  const length = Math.min(count, 4096);
  return [0, 1, 2].map((axis) => {
    const originAt = (pick: number): number =>
      segments[Math.floor((pick * count) / length) * SEGMENT_WORDS + axis];
    const values = Float32Array.from({ length }, (_, pick) => originAt(pick)).sort();
    const low = values[Math.floor(length * 0.01)];
    return { low, extent: values[Math.floor(length * 0.99)] - low || 1 };
  });
}

/** Rays that end at their first hit apart from the others; then by origin; then by direction. */
function coherenceKeys(band: RayBand): Uint32Array {
  const { count, segments, options } = band;
  const ranges = originRanges(band);
  const keys = new Uint32Array(count);
  const cell = (at: number, axis: number): number =>
    Math.min(Math.max((segments[at + axis] - ranges[axis].low) / ranges[axis].extent, 0), 1);
  for (let ray = 0, at = 0; ray < count; ray++, at += SEGMENT_WORDS) {
    const [x, y, z] = [segments[at + 4], segments[at + 5], segments[at + 6]];
    const scale = 0.5 / Math.max(Math.abs(x), Math.abs(y), Math.abs(z));
    const kind = options[ray] & RayFlag.terminateOnFirstHit ? 1 : 0;
    const origin =
      (kind << (3 * ORIGIN_BITS)) | mortonCode(cell(at, 0), cell(at, 1), cell(at, 2), ORIGIN_BITS);
    keys[ray] =
      (origin << (3 * DIRECTION_BITS)) |
      mortonCode(0.5 + x * scale, 0.5 + y * scale, 0.5 + z * scale, DIRECTION_BITS);
  }
  return keys;
}

/** A stable radix sort, so that rays with one key stay in the order of their launches. */
function orderByKey(keys: Uint32Array): Uint32Array {
  let order = keys.map((_, ray) => ray);
  for (const shift of [0, 16]) {
    const starts = new Uint32Array(2 ** 16 + 1);
    for (const key of keys) starts[((key >>> shift) & 0xffff) + 1]++;
    for (let digit = 1; digit < starts.length; digit++) starts[digit] += starts[digit - 1];
    const sorted = new Uint32Array(keys.length);
    for (const ray of order) sorted[starts[(keys[ray] >>> shift) & 0xffff]++] = ray;
    order = sorted;
  }
  return order;
}

/** A row of launches with one ray each, in which similar rays are neighbours. */
export function chainByCoherence(band: RayBand): Chains {
  const nextRays = new Uint32Array(band.count).fill(NO_RAY);
  return { width: band.count, height: 1, firstRays: orderByKey(coherenceKeys(band)), nextRays };
}
