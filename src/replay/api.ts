import type { BuildIndex, DispatchIndex, Sequence } from "../model/common.ts";
import type { RayBatch } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type { BlasDescription, SceneDescription, TreeShape } from "./description.ts";
import type { CandidateFilter, ChildOrder, Cost, RayResults, Rays, SceneCost, Visit } from "./results.ts";

/** Starts threads that each pass their messages to a `createReplayServer`. */
export interface WorkerPool {
  /** The most workers to start. They start as work arrives. */
  size: number;
  /** Whether they can be sent shared memory. Without it, each holds a copy of the trees. */
  sharesMemory?: boolean;
  start(onMessage: (message: unknown) => void, onError: (error: unknown) => void): PoolWorker;
}

export interface PoolWorker {
  post(message: unknown, transfer: ArrayBuffer[]): void;
  /** Told whether an answer is awaited, so that an idle worker need not keep a process alive. */
  setBusy?(busy: boolean): void;
  close(): void;
}

/** Builds trees and traces rays, on the calling thread or on a pool. */
export interface Engine {
  /** Builds the TLAS. A BLAS is built when a ray first enters it. Throws `TooLargeError` past the limits. */
  open(description: SceneDescription): Promise<LazyScene>;
  /** The same with every BLAS built, and a copy of its tree to look at. */
  load(description: SceneDescription): Promise<Scene>;
  /** The engine holds trees in a form of its own, so each call makes a copy. */
  blasTree(blas: BlasDescription): Promise<Tree>;
  /** The modelled size of its tree, for which that is built. */
  blasBytes(blas: BlasDescription): Promise<number>;
  /** Ends the workers, and with them the engine's scenes. */
  close(): void;
}

/** Sums the cost of the rays that are traced with it. */
export interface Tally {
  /** Call once, when those rays are done. */
  finish(): Promise<SceneCost>;
}

export interface TraceOptions {
  tally?: Tally;
  /** `RayFlag` bits to add to every ray. */
  extraFlags?: number;
  /** `nearest` by default. */
  childOrder?: ChildOrder;
  /** Promises to `recycle` the results. Their columns then share a buffer. */
  willRecycle?: boolean;
}

/**
 * What stopped the rays whose hit no shader saw, such as shadow rays. All of it is modelled. There is a row per ray:
 * NaN and `NONE` for any other ray, and for one that the replay finds nothing in the way of.
 */
export interface Occluders {
  t: Float32Array;
  instance: Uint32Array;
  geometry: Uint32Array;
  primitive: Uint32Array;
  /** 1 where it is a box or not opaque, so that only the program's shader knows whether it stopped the ray. */
  uncertain: Uint8Array;
}

/** A scene that is ready for rays. Results depend neither on the order of rays nor on the threads. */
export interface LazyScene {
  readonly description: SceneDescription;
  readonly tlasTree: Tree;
  /** Traces recorded rays, whatever their `tlas`. Their outcomes stand in for any-hit and intersection shaders. */
  replay(rays: RayBatch, options?: TraceOptions): Promise<RayResults>;
  /** Traces fresh rays. Without `accept` every candidate is a hit; with it they run on the calling thread. */
  trace(rays: Rays, options?: TraceOptions & { accept?: CandidateFilter }): Promise<RayResults>;
  /** Takes back results that were asked for with `willRecycle`. Later rays overwrite them. */
  recycle(results: RayResults): void;
  /** The steps of one ray in order: as `replay` takes them for a `RayBatch`, and else as `trace` does. */
  visits(rays: Rays | RayBatch, row: number, options?: Pick<TraceOptions, "extraFlags">): Promise<Visit[]>;
  createTally(options?: { perPrimitive?: boolean }): Tally;
  /** Frees the memory that no other scene shares. */
  release(): void;
}

export interface Scene extends LazyScene {
  /** In the order of `description.blases`. */
  readonly blasTrees: readonly Tree[];
}

/** A TLAS version, with the BLAS versions that a dispatch found behind it. */
export interface CapturedScene extends SceneDescription {
  tlasBuild: BuildIndex;
  /** The build behind each of `blases`. */
  blasBuilds: BuildIndex[];
}

/** Whole launches, chosen by a hash of their dispatch and position and held in memory. */
export interface RaySample {
  /** Their `firstRay` and `parent` no longer match their rows. */
  batches: RayBatch[];
  rayCount: number;
  /** Its part of all rays, from 0 to 1. Divide a sum by it to estimate that of the capture. */
  share: number;
}

/** Rays of one dispatch that name the same TLAS. */
export interface ReplayedRays {
  rays: RayBatch;
  /** Valid during the call only. */
  results: RayResults;
  /** Absent for rays that name no TLAS, which miss at no cost. The scene is valid during the call only. */
  scene?: LazyScene;
  captured?: CapturedScene;
  /** The `RayFlag` bits that the dispatch's pipeline added. */
  extraFlags: number;
}

export interface RunOptions {
  /** By default all. */
  dispatches?: readonly DispatchIndex[];
  /** Replays these rays in place of the capture's. */
  sample?: RaySample;
  /** A what-if, called once per scene. Only the BLAS descriptions that it replaces are built again. */
  change?(scene: CapturedScene): SceneDescription;
  perPrimitive?: boolean;
  /** Called in the order of the batches, and awaited. A batch that names several TLASes comes in parts. */
  onRays?(replayed: ReplayedRays): void | Promise<void>;
  onProgress?(doneRays: number, totalRays: number): void;
}

export interface SceneRun {
  captured: CapturedScene;
  /** What was traced, and what `cost` is numbered by: `captured`, or the result of `change`. */
  description: SceneDescription;
  dispatches: DispatchIndex[];
  cost: SceneCost;
  /** The modelled size of the TLAS. `Engine.blasBytes` has those of the BLASes. */
  tlasBytes: number;
}

export interface CaptureRun {
  /** The rays replayed. Nothing here is scaled up from a sample. */
  rayCount: number;
  total: Cost;
  /** One per distinct scene, in order of first use. */
  scenes: SceneRun[];
}

export interface ReplayOptions {
  pool?: WorkerPool;
  /** Builds every tree so, and sets a driver's trees aside. */
  shape?: TreeShape;
}

/** Replays a capture. Trees are built on first use and shared between its scenes and runs. */
export interface CaptureReplay {
  readonly engine: Engine;
  /** The scene that a dispatch at `sequence` sees; by default that of the first dispatch to use the TLAS. */
  describe(tlas: BuildIndex, sequence?: Sequence): Promise<CapturedScene>;
  /** The driver's tree where the capture has it, and else a modelled one. */
  tree(build: BuildIndex): Promise<Tree>;
  /** The batches of a dispatch as the capture yields them, or the given ones, each with its results. */
  replayDispatch(
    dispatch: DispatchIndex,
    batches?: AsyncIterable<RayBatch>,
  ): AsyncIterable<{ rays: RayBatch; results: RayResults }>;
  /** The same batches with `iterations` and `instancesEntered`: the driver's, or else modelled. */
  countedRays(dispatch: DispatchIndex): AsyncIterable<RayBatch>;
  /** What stopped those of some recorded rays whose hit no shader saw. It traces no others. */
  occluders(rays: RayBatch): Promise<Occluders>;
  /** The steps of one recorded ray. */
  visits(rays: RayBatch, row: number): Promise<Visit[]>;
  /** About `rayCount` rays, the same in every run; all of them where the capture has no more. */
  sample(rayCount: number): Promise<RaySample>;
  /** Replays the capture and sums where the work went. */
  run(options?: RunOptions): Promise<CaptureRun>;
  close(): void;
}
