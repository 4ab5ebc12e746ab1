// Reads the rays of a dispatch for the GPU. One that is too large is cut into bands of neighbouring launches.

import type { Capture } from "../model/capture.ts";
import { type DispatchIndex, NONE, type Size3 } from "../model/common.ts";
import { type Dispatch, launchCount, sampledSize } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import { Outcome, type RayBatch, RayKind } from "../model/rays.ts";
import { formatCount } from "../model/units.ts";
import { pipelineRayFlags } from "../replay/batches.ts";
import {
  ACCEPT_ALL,
  OPTION_CULL_MASK_SHIFT,
  OPTION_FLAGS_MASK,
  OPTION_SCENE_SHIFT,
  REJECT_ALL,
  SEGMENT_WORDS,
} from "./ray-layout.ts";
import { areValidRayFlags, isValidSegment } from "./valid-inputs.ts";

/** Valid rays, in the order of the capture. See ray-layout.ts for the columns. */
export interface RayBand {
  count: number;
  /** Of the grid of launches that were kept. The layers of a 3D launch lie below each other. */
  gridWidth: number;
  /** Positions in that grid. */
  launch: Uint32Array;
  segments: Float32Array;
  options: Uint32Array;
  t: Float32Array;
  /** For a hit that no shader saw: the any-hit calls, and in the upper half the intersection calls. Else 0. */
  calls: Uint32Array;
  /** Absent where the file names no sites. */
  site?: Uint32Array;
  /** Rays that Vulkan forbids or that name no TLAS. The first band counts those of the whole dispatch. */
  invalidCount: number;
  /** The part of the dispatch's valid rays that all its bands hold. */
  keptShare: number;
}

const MAX_LAUNCHES = 2 ** 28;
/** A stripe is as high as several of a GPU's tiles, so its rays are as coherent as the frame's. */
const STRIPE_ROWS = 32;
const STRIPE_LAUNCHES_OF_ONE_ROW = 4096;
const MAX_SCENES = 2 ** (32 - OPTION_SCENE_SHIFT);

function allocateBand(capacity: number, gridWidth: number): RayBand {
  return {
    count: 0,
    gridWidth,
    launch: new Uint32Array(capacity),
    segments: new Float32Array(capacity * SEGMENT_WORDS),
    options: new Uint32Array(capacity),
    t: new Float32Array(capacity),
    calls: new Uint32Array(capacity),
    invalidCount: 0,
    keptShare: 1,
  };
}

function append(band: RayBand, rays: RayBatch, row: number, launch: number, options: number): void {
  const ray = band.count++;
  const { segments } = band;
  const at = ray * SEGMENT_WORDS;
  for (let axis = 0; axis < 3; axis++) {
    segments[at + axis] = rays.origin[row * 3 + axis];
    segments[at + 4 + axis] = rays.direction[row * 3 + axis];
  }
  segments[at + 3] = rays.tMin[row];
  segments[at + 7] = rays.tMax[row];
  band.launch[ray] = launch;
  if (rays.site) {
    band.site ??= new Uint32Array(band.launch.length).fill(NONE);
    band.site[ray] = rays.site[row];
  }
  band.options[ray] = options;
  const outcome = rays.outcome[row];
  const isSeen = outcome === Outcome.hit && rays.t[row] >= 0;
  band.t[ray] = isSeen ? rays.t[row] : outcome === Outcome.unknown ? ACCEPT_ALL : REJECT_ALL;
  if (outcome === Outcome.hit && !isSeen) {
    band.calls[ray] = (rays.anyHitCount[row] || 1) | ((rays.intersectionCount[row] || 1) << 16);
  }
}

function gridPositioner({ size, resolutionScale: scale }: Dispatch): (launch: number) => number {
  if (scale === 1) return (launch) => launch;
  const [width, height] = size;
  const [keptWidth, keptHeight] = sampledSize(size, scale);
  return (launch) => {
    const x = Math.floor((launch % width) / scale);
    const y = Math.floor((Math.floor(launch / width) % height) / scale);
    return x + keptWidth * (y + keptHeight * Math.floor(launch / (width * height * scale)));
  };
}

type RayVisitor = (rays: RayBatch, row: number, launch: number, options: number) => void;

/** Returns how many rays were invalid. */
async function visitValidRays(capture: Capture, index: DispatchIndex, visit: RayVisitor): Promise<number> {
  const dispatch = capture.dispatches[index];
  const launches = launchCount(dispatch.size);
  const positionOf = gridPositioner(dispatch);
  const slots = new Map(tlasBuildsOf(capture, index).map((build, slot) => [build, slot]));
  const extraFlags = pipelineRayFlags(capture, index);
  const validFlags = Array.from({ length: OPTION_FLAGS_MASK + 1 }, (_, flags) => areValidRayFlags(flags));
  let invalidCount = 0;
  for await (const rays of capture.readRays(index)) {
    for (let row = 0; row < rays.count; row++) {
      const slot = slots.get(rays.tlas[row]);
      const flags =
        (rays.flags[row] | (rays.kind[row] === RayKind.query ? 0 : extraFlags)) & OPTION_FLAGS_MASK;
      if (
        slot === undefined ||
        !validFlags[flags] ||
        rays.launch[row] >= launches ||
        !isValidSegment(rays, row)
      ) {
        invalidCount++;
        continue;
      }
      const options = flags | (rays.cullMask[row] << OPTION_CULL_MASK_SHIFT) | (slot << OPTION_SCENE_SHIFT);
      visit(rays, row, positionOf(rays.launch[row]), options);
    }
  }
  return invalidCount;
}

/** The TLAS versions of a dispatch, as the options of its rays number them. */
export function tlasBuildsOf({ dispatches, builds, structures }: Capture, index: DispatchIndex): number[] {
  return dispatches[index].tlasBuilds
    .filter((build) => structures[builds[build]?.structure]?.type === "tlas")
    .slice(0, MAX_SCENES);
}

/** Where a launch lies once every `stride`-th stripe is kept and the gaps are closed. Negative for the others. */
function stripePositioner([width, ...rest]: Size3, stride: number): (launch: number) => number {
  if (stride === 1) return (launch) => launch;
  const length = rest[0] * rest[1] === 1 ? STRIPE_LAUNCHES_OF_ONE_ROW : width * STRIPE_ROWS;
  return (launch) => {
    const stripe = Math.floor(launch / length);
    return stripe % stride === 0 ? (stripe / stride) * length + (launch % length) : -1;
  };
}

/**
 * A dispatch of more than `maxRays`, or one of which only every `stride`-th stripe is wanted, is read once to count
 * the rays of each launch, and once more for each band.
 */
export async function* readBands(
  capture: Capture,
  index: DispatchIndex,
  maxRays: number,
  stride = 1,
): AsyncGenerator<RayBand> {
  const { size, resolutionScale, rayCount } = capture.dispatches[index];
  const grid = sampledSize(size, resolutionScale);
  if (launchCount(grid) > MAX_LAUNCHES) {
    throw new InputError(
      `Dispatch ${index} has ${formatCount(launchCount(grid))} launches, and measure takes ${formatCount(MAX_LAUNCHES)}. Capture it with --scale.`,
    );
  }
  const positionOf = stripePositioner(grid, stride);
  const isCounted = rayCount > maxRays || stride > 1;
  const starts = new Float64Array(isCounted ? launchCount(grid) + 1 : 0);
  let [keptCount, validCount] = [rayCount, rayCount];
  if (isCounted) {
    validCount -= await visitValidRays(capture, index, (_rays, _row, launch) => {
      const position = positionOf(launch);
      if (position >= 0) starts[position + 1]++;
    });
    for (let launch = 1; launch < starts.length; launch++) starts[launch] += starts[launch - 1];
    keptCount = starts[starts.length - 1];
    // Stripes that miss every ray say nothing of the dispatch.
    if (keptCount === 0 && stride > 1) return yield* readBands(capture, index, maxRays);
  }
  const bandCount = Math.max(1, Math.ceil(keptCount / maxRays));
  const capacity = Math.ceil(keptCount / bandCount);
  for (let number = 0; number < bandCount; number++) {
    const band = allocateBand(capacity, grid[0]);
    const ranks = starts.slice();
    const invalidCount = await visitValidRays(capture, index, (rays, row, launch, options) => {
      const position = positionOf(launch);
      const isInBand =
        position >= 0 && (bandCount === 1 || Math.floor(ranks[position]++ / capacity) === number);
      if (isInBand && band.count < capacity) append(band, rays, row, position, options);
    });
    const keptShare = stride > 1 ? keptCount / validCount : 1;
    yield { ...band, invalidCount: number === 0 ? invalidCount : 0, keptShare };
  }
}

/** The number of rays of each site. */
export function countSites({ count, site }: RayBand): Map<number, number> {
  const counts = new Map<number, number>();
  if (site) for (const one of site.subarray(0, count)) counts.set(one, (counts.get(one) ?? 0) + 1);
  counts.delete(NONE);
  return counts;
}
