import type { BuildIndex, DispatchIndex, Provenance, QueueIndex, Sequence, Size3 } from "./common.ts";
import { InputError } from "./errors.ts";
import type { PipelineKind } from "./pipelines.ts";
import { Outcome, type RayBatch } from "./rays.ts";
import type { DispatchClock } from "./shader-times.ts";

export interface RayTotals {
  rayCount: number;
  hitCount: number;
  missCount: number;
  unknownCount: number;
  anyHitCount: number;
  intersectionCount: number;
}

/** One execution of a trace command, or of a compute dispatch or render pass whose shaders hold ray queries. */
export interface Dispatch extends RayTotals {
  kind: PipelineKind;
  sequence: Sequence;
  /** In launches: invocations for compute, pixels for a render pass. */
  size: Size3;
  /** Rays were kept for launches whose x, y and z are all multiples of this. */
  resolutionScale: number;
  /** Present where only so many launches, the first, were recorded. The rays of the others are in no count. */
  launchLimit?: number;
  /** Rays that were traced but did not fit. They are in none of the other counts. */
  lostRayCount: number;
  /** The TLAS versions that its rays name. */
  tlasBuilds: BuildIndex[];
  /** Set where it has rays without a TLAS, and all of them named a null descriptor that the device allows. */
  hasNullTlas?: boolean;
  /** Whether its rays carry the driver's own step counts. */
  hasDriverCounters?: boolean;
  /** The sums of the step counts that a file stores with its rays, over the rays that have them. */
  steps?: StepTotals;
  /** How a driver's ray history was set up, where the dispatch came from one. */
  history?: HistorySettings;
  indirect?: boolean;
  pipelineHash?: bigint;
  /** The further pipelines with ray queries that a render pass drew with. */
  otherPipelineHashes?: bigint[];
  /** Present where its shaders were timed. */
  clock?: DispatchClock;
  /** The debug labels around it, outermost first, joined by `/`. */
  label?: string;
  frame?: number;
  submit?: number;
  queue?: QueueIndex;
  shaderCounts?: { hitRecords: number; missRecords: number; shaders: number };
  bindingTables?: Partial<Record<BindingTableKind, BindingTable>>;
  /** The stack size that the program set; absent where it left the driver's default. */
  stackBytes?: number;
  /** Earlier builds of its TLASes, with nothing in the program that makes it wait for them. */
  missingBarrierAfter?: BuildIndex[];
}

export interface StepTotals {
  /** `modelled` in a file that rayscope wrote from trees of its own. */
  provenance: Provenance;
  rayCount: number;
  iterations: number;
  instancesEntered: number;
}

/** Fields of an .rra file that no analysis uses, kept so that they can be written again. */
export interface HistorySettings {
  /** 1 for begin and end tokens, 2 for every node visited as well. */
  mode: number;
  tokenMask: number;
  strideBytes: number;
  /** The range of launches that was recorded. */
  firstLaunch: number;
  endLaunch: number;
  /** Bit 0: children were sorted. Bit 1: node pointers carried flags. */
  traversalFlags: number;
}

export const BINDING_TABLE_KINDS = ["raygen", "miss", "hit", "callable"] as const;
export type BindingTableKind = (typeof BINDING_TABLE_KINDS)[number];

/** In `BindingTable.groups`: a record of zeros, which runs no shader. */
export const NULL_RECORD = -1;
/** In `BindingTable.groups`: a record that holds no handle of the bound pipeline. */
export const FOREIGN_RECORD = -2;

export interface BindingTable {
  address: bigint;
  sizeBytes: number;
  strideBytes: number;
  /** Per record, its position in `Pipeline.groups`. Absent where the table could not be read, and short where only its start could. */
  groups?: number[];
  /** How many different values the records hold after their handles. */
  distinctDataCount?: number;
  /** What follows each handle, at equal lengths. Read it with `recordData`. */
  data?: Uint8Array;
  /** In place of `data`: the earlier dispatch whose table of this kind has the same. */
  dataOf?: DispatchIndex;
}

/** Reads what follows the handle of a record. Absent where the file does not have it. */
export function recordData(
  dispatches: readonly Dispatch[],
  dispatch: DispatchIndex,
  kind: BindingTableKind,
): ((record: number) => Uint8Array) | undefined {
  const { groups, dataOf = dispatch } = dispatches[dispatch].bindingTables?.[kind] ?? {};
  const data = dispatches[dataOf]?.bindingTables?.[kind]?.data;
  if (!data || !groups) return undefined;
  const bytes = Math.floor(data.length / groups.length);
  return (record) => data.subarray(record * bytes, (record + 1) * bytes);
}

/** Whether all its records are known. Padding at its end is no record. */
export function isWholeTable({ address, sizeBytes, strideBytes, groups }: BindingTable): boolean {
  if (address === 0n || sizeBytes === 0) return true;
  return groups !== undefined && groups.length >= (strideBytes ? Math.floor(sizeBytes / strideBytes) : 1);
}

export function emptyRayTotals(): RayTotals {
  return { rayCount: 0, hitCount: 0, missCount: 0, unknownCount: 0, anyHitCount: 0, intersectionCount: 0 };
}

export function addRayTotals(totals: RayTotals, batch: RayBatch): void {
  const { count, outcome, anyHitCount, intersectionCount } = batch;
  let hits = 0;
  let misses = 0;
  let anyHits = 0;
  let intersections = 0;
  for (let ray = 0; ray < count; ray++) {
    hits += Number(outcome[ray] === Outcome.hit);
    misses += Number(outcome[ray] === Outcome.miss);
    anyHits += anyHitCount[ray];
    intersections += intersectionCount[ray];
  }
  totals.rayCount += count;
  totals.hitCount += hits;
  totals.missCount += misses;
  totals.unknownCount += count - hits - misses;
  totals.anyHitCount += anyHits;
  totals.intersectionCount += intersections;
}

export function launchCount([width, height, depth]: Size3): number {
  return width * height * depth;
}

export function launchCoordinates([width, height]: Size3, launch: number): [x: number, y: number, z: number] {
  return [launch % width, Math.floor(launch / width) % height, Math.floor(launch / (width * height))];
}

/** Whether a dispatch's resolution scale keeps the rays of a launch. */
export function keepsLaunch({ size, resolutionScale }: Dispatch, launch: number): boolean {
  if (resolutionScale === 1) return true;
  const [x, y, z] = launchCoordinates(size, launch);
  return x % resolutionScale === 0 && y % resolutionScale === 0 && z % resolutionScale === 0;
}

/** The grid of launches that a resolution scale keeps. It rounds up, as launch 0 is always kept. */
export function sampledSize([width, height, depth]: Size3, scale: number): Size3 {
  return [Math.ceil(width / scale), Math.ceil(height / scale), Math.ceil(depth / scale)];
}

/** The launches whose rays are counted: those that the resolution scale keeps, up to any limit. */
export function recordedLaunchCount({
  size,
  resolutionScale: scale,
  launchLimit = launchCount(size),
}: Pick<Dispatch, "size" | "resolutionScale" | "launchLimit">): number {
  const [width, height] = sampledSize(size, scale);
  if (launchLimit >= launchCount(size)) return launchCount(sampledSize(size, scale));
  const end = launchCoordinates(size, launchLimit);
  const [columns, rows, layers] = sampledSize(end, scale);
  const inLastRow = end[1] % scale === 0 ? columns : 0;
  return layers * width * height + (end[2] % scale === 0 ? rows * width + inLastRow : 0);
}

/** Vulkan's rule for the hit record that a ray reaches. It reads only four bits of the ray's offset and stride. */
export function hitRecord(
  rays: Record<"sbtOffset" | "sbtStride", ArrayLike<number>>,
  row: number,
  instanceOffset: number,
  geometry: number,
): number {
  return instanceOffset + (rays.sbtOffset[row] & 0xf) + (rays.sbtStride[row] & 0xf) * geometry;
}

/** The dispatch of a number that the user gave. */
export function requireDispatch(dispatches: readonly Dispatch[], index: number): Dispatch {
  if (dispatches[index]) return dispatches[index];
  const choice =
    dispatches.length > 0 ? `Choose from 0 to ${dispatches.length - 1}` : "The capture holds none";
  throw new InputError(`there is no dispatch ${index}. ${choice}.`);
}
