import { NONE } from "./common.ts";
import type { Dispatch } from "./dispatches.ts";
import type { RayBatch } from "./rays.ts";
import {
  ABSENT_TICKS,
  ACTIVITY_COUNT,
  Activity,
  NONE_16,
  TICKS_OF_CODE,
  type TimeSum,
} from "./shader-times.ts";

/** A sum for one geometry of one instance. These are `NONE` for traversal, and where no object is known. */
export interface ObjectTimeSum extends TimeSum {
  tlas: number;
  instance: number;
  geometry: number;
  /** The first ray's table offset and stride, which with the instance name its hit record. */
  sbtOffset: number;
  sbtStride: number;
}

export type TimedRays = RayBatch &
  Required<Pick<RayBatch, (typeof TIME_COLUMNS)[number] | "site" | "shader">>;

/** The optional columns that the rays of a dispatch with a `clock` have. */
export const TIME_COLUMNS = [
  "ticks",
  "activeLanes",
  "innerShader",
  "innerInstance",
  "innerGeometry",
  "callableCount",
] as const;

/** The rays that a dispatch's sums hold. */
export function timedRayCount({ rayCount, clock }: Dispatch): number {
  return rayCount - (clock?.untimedRayCount ?? 0);
}

export function isTimed(batch: RayBatch): batch is TimedRays {
  return [batch.site, batch.shader, ...TIME_COLUMNS.map((name) => batch[name])].every(Boolean);
}

/** False for one of the `untimedRayCount`. */
export function hasTicks(batch: TimedRays, row: number): boolean {
  return batch.ticks[row * ACTIVITY_COUNT] !== ABSENT_TICKS;
}

export function ticksOf(batch: TimedRays, row: number, activity: number): number {
  return TICKS_OF_CODE[batch.ticks[row * ACTIVITY_COUNT + activity]];
}

/** The shader that an activity of a ray ran, as `TimeSum.stage` has it. */
export function stageIn(batch: TimedRays, row: number, activity: number): number {
  return activity === Activity.shader
    ? batch.shader[row]
    : activity === Activity.inner
      ? batch.innerShader[row]
      : NONE_16;
}

/** The instance that an activity of a ray ran for. */
export function instanceIn(batch: TimedRays, row: number, activity: number): number {
  // A callable shader runs for whatever the ray hit.
  const isCandidate = activity === Activity.inner && batch.innerInstance[row] !== NONE;
  return activity === Activity.traversal
    ? NONE
    : isCandidate
      ? batch.innerInstance[row]
      : batch.instance[row];
}

export function geometryIn(batch: TimedRays, row: number, activity: number): number {
  if (activity !== Activity.inner || batch.innerInstance[row] === NONE)
    return activity === Activity.traversal ? NONE : batch.geometry[row];
  return batch.innerGeometry[row] === NONE_16 ? NONE : batch.innerGeometry[row];
}

const SUMMED = [
  "ticks",
  "laneTicks",
  "squaredTicks",
  "rayCount",
  "anyHitCount",
  "intersectionCount",
  "callableCount",
] as const;

/** Adds up the times of one dispatch's rays by activity, site and shader, and if asked by object. */
export class TimeSums {
  readonly list: ObjectTimeSum[] = [];
  readonly #byObject: boolean;
  readonly #buckets = new Map<number, ObjectTimeSum[]>();

  constructor({ byObject }: { byObject: boolean }) {
    this.#byObject = byObject;
  }

  add(batch: RayBatch): void {
    if (!isTimed(batch)) return;
    for (let activity = 0; activity < ACTIVITY_COUNT; activity++) this.#addActivity(batch, activity);
  }

  /** Adds what `plain` gave for other rays of the dispatch. */
  merge(sums: readonly TimeSum[]): void {
    for (const other of sums) {
      const sum = this.#find(other.activity, other.site, other.stage, NONE, NONE, NONE);
      for (const name of SUMMED) sum[name] += other[name];
    }
  }

  /** Without what only sums by object have. */
  plain(): TimeSum[] {
    return this.list.map(({ tlas, instance, geometry, sbtOffset, sbtStride, ...sum }) => sum);
  }

  #addActivity(batch: TimedRays, activity: number): void {
    let sum: ObjectTimeSum | undefined;
    for (let row = 0; row < batch.count && hasTicks(batch, row); row++) {
      const ticks = ticksOf(batch, row, activity);
      const stage = stageIn(batch, row, activity);
      if (ticks === 0 && stage === NONE_16 && activity !== Activity.traversal) continue;
      const site = batch.site[row];
      const instance = this.#byObject ? instanceIn(batch, row, activity) : NONE;
      const tlas = instance === NONE ? NONE : batch.tlas[row];
      const geometry = instance === NONE ? NONE : geometryIn(batch, row, activity);
      if (!sum || !isSumOf(sum, activity, site, stage, tlas, instance, geometry)) {
        sum = this.#find(activity, site, stage, tlas, instance, geometry);
        if (sum.rayCount === 0) [sum.sbtOffset, sum.sbtStride] = [batch.sbtOffset[row], batch.sbtStride[row]];
      }
      const lanes = batch.activeLanes[row * ACTIVITY_COUNT + activity];
      sum.ticks += ticks;
      sum.laneTicks += ticks * lanes;
      // Each of a lap's lanes holds a part of it.
      sum.squaredTicks += ticks * ticks * lanes;
      sum.rayCount++;
      if (activity !== Activity.inner) continue;
      sum.anyHitCount += batch.anyHitCount[row];
      sum.intersectionCount += batch.intersectionCount[row];
      sum.callableCount += batch.callableCount[row];
    }
  }

  #find(
    activity: number,
    site: number,
    stage: number,
    tlas: number,
    instance: number,
    geometry: number,
  ): ObjectTimeSum {
    const hash =
      (activity +
        Math.imul(site, 0x2f0b4c47) +
        Math.imul(stage, 0x632be5ab) +
        Math.imul(instance, 0x1b873593) +
        geometry * 4) &
      0x3fffffff;
    let bucket = this.#buckets.get(hash);
    if (!bucket) {
      bucket = [];
      this.#buckets.set(hash, bucket);
    }
    for (const sum of bucket) if (isSumOf(sum, activity, site, stage, tlas, instance, geometry)) return sum;
    const counts = {
      rayCount: 0,
      anyHitCount: 0,
      intersectionCount: 0,
      callableCount: 0,
      sbtOffset: 0,
      sbtStride: 0,
    };
    const sum = {
      activity,
      site,
      stage,
      tlas,
      instance,
      geometry,
      ticks: 0,
      laneTicks: 0,
      squaredTicks: 0,
      ...counts,
    };
    bucket.push(sum);
    this.list.push(sum);
    return sum;
  }
}

function isSumOf(
  sum: ObjectTimeSum,
  activity: number,
  site: number,
  stage: number,
  tlas: number,
  instance: number,
  geometry: number,
): boolean {
  return (
    sum.instance === instance &&
    sum.site === site &&
    sum.stage === stage &&
    sum.geometry === geometry &&
    sum.tlas === tlas &&
    sum.activity === activity
  );
}
