// What a thread is given to trace some rays, and what it gives back. All of it survives the way to a worker.

import { COST_ROW_BYTES, PARKED_STACK, RAYS_IN_FLIGHT, RAYS_PER_CHUNK, WORKSPACE_BYTES } from "./layout.ts";
import type { CandidateFilter, ChildOrder, RayResults } from "./results.ts";
import type { RayInputs, Table } from "./table.ts";

export interface TallySize {
  instances: number;
  geometries: number;
  /** 0 where they are not counted. */
  primitives: number;
}

/** A tally is a row for all rays, for each instance and for each geometry; then tests and final hits per primitive. */
export function tallyBytes({ instances, geometries, primitives }: TallySize): number {
  return (1 + instances + geometries) * COST_ROW_BYTES + primitives * 8;
}

/** A bank that has some of the scene's BLASes, and where the job's other parts lie in it. */
export interface JobBank {
  index: number;
  /** Sent once. A thread that cannot share it has a copy, to which `missing` must be added. */
  memory?: WebAssembly.Memory;
  missing: { address: number; words: Uint32Array<ArrayBuffer> }[];
  endBytes: number;
  tlas: number;
  /** Per BLAS the reference of its root, or 0 for one that is not in this bank. */
  blasRoots: Uint32Array;
  scratch: number;
  tally?: { address: number; isNew: boolean };
}

export interface RawVisit {
  /** `NONE` in the TLAS. */
  instance: number;
  /** In the TLAS as in its image, and in a BLAS as in its bank. */
  reference: number;
  /** Of the closest hit after the step. */
  hitT: number;
}

export interface TraceProgress {
  /** Those of parked rays are not set. */
  results: RayResults;
  /** The records of the rays that wait for a BLAS to be built. */
  parked: Uint32Array;
  visits: RawVisit[];
}

/** It has the rays too: a worker was given them, and they or their buffer are needed again. */
export type TraceReply = TraceProgress & { rays: RayInputs };

export interface TraceSettings {
  /** One of the `DECIDE_` values. */
  decider: number;
  extraFlags: number;
  childOrder?: ChildOrder;
}

export interface TraceRequest extends TraceSettings {
  rays: RayInputs;
  accept?: CandidateFilter;
  /** Columns to fill, in place of new ones. */
  results?: RayResults;
  /** Asks for the visits of the only ray, in place of its results. */
  isFollowed?: boolean;
  /** Where an earlier job with these rays ended. */
  progress?: TraceProgress;
}

/** Addresses count from the start of a bank's `scratch`. */
export interface ScratchLayout {
  blasRoots: number;
  stacks: number;
  stackBytes: number;
  resumed: number;
  parked: number;
  bytes: number;
}

/** Where a thread finds the scene, and its own room for one job. */
export interface JobScene {
  banks: JobBank[];
  /** As in the image of the TLAS. */
  root: number;
  geometries: number;
  scratch: ScratchLayout;
  tally?: TallySize;
}

export type TraceJob = TraceRequest & JobScene;

/** The rays of a table in the job's first bank. Several threads may be given the same table. */
export type TableJob = TraceSettings & JobScene & { table: Table };

// The markers, the next record of a leaf on both levels, and the missed children that a node writes past the top.
const STACK_SLACK = 12;
const CACHE_LINE_BYTES = 64;

export function layOutScratch(
  rayCount: number,
  blasCount: number,
  tlasDepth: number,
  blasDepth: number,
): ScratchLayout {
  const lines = (bytes: number): number => Math.ceil(bytes / CACHE_LINE_BYTES);
  // An odd number of cache lines spreads the stacks over all cache sets.
  const stackBytes = (lines((tlasDepth + blasDepth + STACK_SLACK) * 4) | 1) * CACHE_LINE_BYTES;
  const parkedBytes = Math.min(rayCount, RAYS_PER_CHUNK) * (PARKED_STACK + (tlasDepth + STACK_SLACK) * 4);
  const stacks = WORKSPACE_BYTES;
  const blasRoots = stacks + stackBytes * RAYS_IN_FLIGHT;
  const resumed = blasRoots + blasCount * 4;
  const parked = resumed + parkedBytes;
  return { stacks, stackBytes, blasRoots, resumed, parked, bytes: parked + parkedBytes };
}
