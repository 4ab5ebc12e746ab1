import { type BuildIndex, type DispatchIndex, NONE } from "../model/common.ts";
import { type Dispatch, keepsLaunch, launchCount } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import {
  allocateRays,
  DRIVER_COUNTERS,
  Outcome,
  RAYS_PER_BATCH,
  type RayBatch,
  RayKind,
  sliceRays,
} from "../model/rays.ts";
import type { CaptureSink, Compressed } from "../model/sink.ts";
import { TimeSums } from "../model/time-sums.ts";
import { checkOutcome, checkWhole } from "./checks.ts";
import { addRaySummary, type RaySummary, summarizeRays } from "./ray-summary.ts";
import type { RecordedStructure, StructureTracker } from "./structure-tracker.ts";

export interface RayHit {
  t: number;
  instance: number;
  geometry: number;
  primitive: number;
  /** A `HitKind`, or what an intersection shader reported. */
  hitKind: number;
}

export interface Ray {
  /** `x + width * (y + height * z)`. */
  launch: number;
  tlas?: RecordedStructure;
  origin: ArrayLike<number>;
  direction: ArrayLike<number>;
  tMin: number;
  tMax: number;
  /** `occluded` is a hit of which nothing more is known. */
  outcome: RayHit | "occluded" | "miss" | "unknown";
  /** What `addRay` returned for the ray that led to this one. */
  parent?: number;
  kind?: keyof typeof RayKind;
  /** `RayFlag` bits. */
  flags?: number;
  /** 0xff by default. */
  cullMask?: number;
  sbtOffset?: number;
  sbtStride?: number;
  missIndex?: number;
  anyHitCount?: number;
  intersectionCount?: number;
  /** The renderer's own counters, in a dispatch begun with `hasDriverCounters`. */
  iterations?: number;
  instancesEntered?: number;
}

/** The room left for rays, shared by the dispatches of a capture. */
export interface RayBudget {
  remaining: number;
  /** Whether it was the sink that ran out of room. */
  isSinkFull?: boolean;
}

const MAX_CALL_COUNT = 0xffff;
const FIRST_BATCH_RAYS = 256;

/** Takes the rays of one dispatch and streams them to the sink. */
export class DispatchRecorder {
  readonly index: DispatchIndex;
  /** Its counts are final once `end` has been called. */
  readonly dispatch: Dispatch;
  /** Those of its lost rays that the sink had no room for. */
  refusedRayCount = 0;
  readonly #sink: CaptureSink<unknown>;
  readonly #structures: StructureTracker;
  readonly #budget: RayBudget;
  readonly #timeSums = new TimeSums({ byObject: false });
  #pending: RayBatch | undefined;
  #pendingCount = 0;

  constructor(
    index: DispatchIndex,
    dispatch: Dispatch,
    shared: { sink: CaptureSink<unknown>; structures: StructureTracker; budget: RayBudget },
  ) {
    for (const axis of [0, 1, 2])
      checkWhole("Each of the three parts of a dispatch's size", dispatch.size[axis]);
    this.index = index;
    this.dispatch = dispatch;
    this.#sink = shared.sink;
    this.#structures = shared.structures;
    this.#budget = shared.budget;
  }

  /** Whether the resolution scale keeps the rays of a launch. */
  keeps(launch: number): boolean {
    return keepsLaunch(this.dispatch, launch);
  }

  /** The value for the `tlas` column of rays traced against a structure as it is now. */
  tlasBuild(structure: RecordedStructure | undefined): BuildIndex {
    return this.#structures.currentTlasBuild(structure);
  }

  /** Returns the ray's number, to give as its children's parent; nothing if it was scaled away or did not fit. */
  addRay(ray: Ray): number | undefined {
    this.#checkLaunch(ray.launch);
    checkOutcome(ray.outcome);
    if (!this.keeps(ray.launch) || this.#reserve(1) === 0) return undefined;
    if (this.#pendingCount === this.#pending?.count) this.#flush();
    // Batches grow with the dispatch, so that one of a few rays stays small.
    const size = Math.min(RAYS_PER_BATCH, Math.max(FIRST_BATCH_RAYS, this.dispatch.rayCount * 3));
    this.#pending ??= allocateRays(size, this.dispatch.hasDriverCounters ? DRIVER_COUNTERS : []);
    storeRay(this.#pending, this.#pendingCount, ray, this.tlasBuild(ray.tlas));
    return this.dispatch.rayCount + this.#pendingCount++;
  }

  /**
   * The fast way in. The batch must hold only launches that `keeps` accepts, with parents numbered from the
   * first ray of the dispatch, and must not be changed afterwards. Its `dispatch` and `firstRay` are ignored.
   */
  addRays(batch: RayBatch): void {
    this.#flush();
    const { launch } = batch;
    let highest = 0;
    for (let ray = 0; ray < batch.count; ray++) highest = Math.max(highest, launch[ray]);
    if (batch.count > 0) this.#checkLaunch(highest);
    const skipped =
      this.dispatch.resolutionScale > 1
        ? launch.subarray(0, batch.count).find((it) => !this.keeps(it))
        : undefined;
    if (skipped !== undefined)
      throw new InputError(`Launch ${skipped} is not one that the resolution scale keeps.`);
    const count = this.#reserve(batch.count);
    for (let start = 0; start < count; start += RAYS_PER_BATCH) {
      const part = sliceRays(batch, start, Math.min(count, start + RAYS_PER_BATCH));
      this.#write(part, summarizeRays(part));
    }
  }

  /** The next batch, as another thread has prepared it. It is not checked, and only a journal takes it compressed. */
  addSummarizedRays(rays: RayBatch | Compressed, summary: RaySummary): void {
    this.#flush();
    const { rayCount } = summary.totals;
    if (this.#budget.remaining < rayCount) {
      this.#budget.remaining = 0;
      this.#drop(rayCount);
    } else {
      this.#reserve(rayCount);
      this.#write(rays, summary);
    }
  }

  /** Counts rays that were traced but never reached the recorder. */
  addLostRays(count: number): void {
    if (count > 0) this.dispatch.lostRayCount += Math.round(count);
  }

  end(): void {
    this.#flush();
    if (this.dispatch.clock) this.dispatch.clock.sums = this.#timeSums.plain();
  }

  #checkLaunch(launch: number): void {
    const { size } = this.dispatch;
    if (!(launch >= 0 && launch < launchCount(size))) {
      throw new InputError(`Launch ${launch} lies outside the dispatch, which is ${size.join("×")}.`);
    }
  }

  #reserve(count: number): number {
    const granted = Math.min(count, this.#budget.remaining);
    this.#budget.remaining -= granted;
    this.#drop(count - granted);
    return granted;
  }

  #drop(count: number): void {
    this.addLostRays(count);
    if (this.#budget.isSinkFull) this.refusedRayCount += count;
  }

  #flush(): void {
    const rays = this.#pending && sliceRays(this.#pending, 0, this.#pendingCount);
    if (rays) this.#write(rays, summarizeRays(rays));
    this.#pending = undefined;
    this.#pendingCount = 0;
  }

  #write(rays: RayBatch | Compressed, summary: RaySummary): void {
    const fitted =
      "checksum" in rays
        ? this.#sink.journal?.writeCompressedRays(this.index, rays)
        : this.#sink.writeRays({ ...rays, dispatch: this.index, firstRay: this.dispatch.rayCount });
    if (fitted) {
      addRaySummary(this.dispatch, summary);
      this.#timeSums.merge(summary.timeSums);
    } else {
      // Later rays might name these as parents, so none follow.
      this.#budget.remaining = 0;
      this.#budget.isSinkFull = true;
      this.#drop(summary.totals.rayCount);
    }
  }
}

function storeRay(batch: RayBatch, row: number, ray: Ray, tlas: BuildIndex): void {
  batch.launch[row] = ray.launch;
  batch.parent[row] = ray.parent ?? NONE;
  batch.tlas[row] = tlas;
  batch.kind[row] = RayKind[ray.kind ?? "trace"];
  batch.flags[row] = ray.flags ?? 0;
  batch.cullMask[row] = ray.cullMask ?? 0xff;
  batch.sbtOffset[row] = ray.sbtOffset ?? 0;
  batch.sbtStride[row] = ray.sbtStride ?? 0;
  batch.missIndex[row] = ray.missIndex ?? 0;
  for (let axis = 0; axis < 3; axis++) {
    batch.origin[row * 3 + axis] = ray.origin[axis];
    batch.direction[row * 3 + axis] = ray.direction[axis];
  }
  batch.tMin[row] = ray.tMin;
  batch.tMax[row] = ray.tMax;
  batch.anyHitCount[row] = Math.min(ray.anyHitCount ?? 0, MAX_CALL_COUNT);
  batch.intersectionCount[row] = Math.min(ray.intersectionCount ?? 0, MAX_CALL_COUNT);
  if (batch.iterations) batch.iterations[row] = ray.iterations ?? NONE;
  if (batch.instancesEntered) batch.instancesEntered[row] = ray.instancesEntered ?? NONE;
  const { outcome } = ray;
  batch.outcome[row] = outcome === "miss" || outcome === "unknown" ? Outcome[outcome] : Outcome.hit;
  if (typeof outcome === "string") return;
  batch.t[row] = outcome.t;
  batch.instance[row] = outcome.instance;
  batch.geometry[row] = outcome.geometry;
  batch.primitive[row] = outcome.primitive;
  batch.hitKind[row] = outcome.hitKind;
}
