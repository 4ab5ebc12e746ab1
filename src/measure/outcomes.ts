// Compares where rays ended on the GPU with the capture, and with each other. A negative distance is a miss.

import { RayFlag } from "../model/flags.ts";
import type { RayBand } from "./ray-bands.ts";
import { ACCEPT_ALL, DISTANCE_SLACK, ORIGIN_SLACK, REJECT_ALL, SEGMENT_WORDS } from "./ray-layout.ts";
import type { Variant } from "./variant.ts";

function longest(values: Float32Array, at: number): number {
  return Math.max(Math.abs(values[at]), Math.abs(values[at + 1]), Math.abs(values[at + 2]));
}

/** A ray that ends at its first hit may end at any. */
function endsAlike({ segments }: RayBand, ray: number, flags: number, a: number, b: number): boolean {
  if (a < 0 || b < 0) return a < 0 === b < 0;
  if (a === b || flags & RayFlag.terminateOnFirstHit) return true;
  const at = ray * SEGMENT_WORDS;
  const slack = a * DISTANCE_SLACK + (ORIGIN_SLACK * longest(segments, at)) / longest(segments, at + 4);
  // The shaders accept what lies within one slack, and round in their own way.
  return Math.abs(a - b) <= 2 * slack;
}

export function agreementOf(band: RayBand, distances: Float32Array): { compared: number; agreed: number } {
  const { count, t, calls, options } = band;
  let [compared, agreed] = [0, 0];
  for (let ray = 0; ray < count; ray++) {
    if (t[ray] === ACCEPT_ALL) continue;
    compared++;
    const isHit = distances[ray] >= 0;
    if (t[ray] === REJECT_ALL) agreed += Number(isHit === calls[ray] > 0);
    else agreed += Number(endsAlike(band, ray, options[ray], t[ray], distances[ray]));
  }
  return { compared, agreed };
}

/**
 * Gives each hit that no shader saw the distance that the GPU found for it. Counting shader calls only works in
 * the tree that they were counted in, whereas a distance holds in a changed scene too.
 */
export function locateUnseenHits({ count, t, calls }: RayBand, distances: Float32Array): void {
  for (let ray = 0; ray < count; ray++) {
    if (calls[ray] === 0) continue;
    if (distances[ray] >= 0) t[ray] = distances[ray];
    calls[ray] = 0;
  }
}

export function countChangedRays(
  band: RayBand,
  variant: Variant,
  before: Float32Array,
  after: Float32Array,
): number {
  let changed = 0;
  for (let ray = 0; ray < band.count; ray++) {
    if (before[ray] === after[ray]) continue;
    const flags = variant.editRayFlags?.(band.options[ray]) ?? band.options[ray];
    changed += Number(!endsAlike(band, ray, flags, before[ray], after[ray]));
  }
  return changed;
}
