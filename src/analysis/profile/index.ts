// Where each pass spends its time, by the clocks in its shaders.

import type { Capture, CaptureTables } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { type DispatchIndex, hex64 } from "../../model/common.ts";
import { requireDispatch } from "../../model/dispatches.ts";
import { InputError } from "../../model/errors.ts";
import { findPipeline } from "../../model/pipelines.ts";
import type { ProgressListener } from "../../model/progress.ts";
import type { RayBatch } from "../../model/rays.ts";
import { sitesOf } from "../../model/sites.ts";
import { TimeSums } from "../../model/time-sums.ts";
import { timeTotals } from "../timing/index.ts";
import { flameOf } from "./flame.ts";
import { objectProfiles, placeSums, recordProfiles } from "./objects.ts";
import { passTimes } from "./pass-times.ts";
import { SAMPLED_NOTE, sampledParts } from "./thread-trace.ts";
import { type ProfiledTables, TimedPass } from "./timed-pass.ts";
import type { DispatchProfile, FramePart, PassSplit } from "./types.ts";

export type * from "./types.ts";

const COLD_NOTE =
  "The pass's time may hold the compiling of its pipeline; its shares do not. Capture a later frame for a true time.";
const LOST_NOTE =
  "Its times did not fit the ray buffer. Capture with a larger --buffer-size, or trace fewer rays in a submit.";
const RECORDING_NOTE =
  "The pass ran only while rays were recorded, so its time is that run's, less the part that the clocks put down to recording.";

/** How a dispatch divides into traversal and shaders, and into sites. It reads no rays. */
function splitOf(tables: ProfiledTables, index: DispatchIndex): PassSplit {
  const dispatch = tables.dispatches[index];
  const pipeline = findPipeline(tables.pipelines, dispatch.pipelineHash);
  const time = passTimes(tables).get(index);
  const head = {
    dispatch: index,
    label: dispatch.label || pipeline?.name || `dispatch ${index}`,
    timeNs: time?.medianNs,
    timeBasis: time?.basis,
  };
  const pass = TimedPass.of(tables, index);
  if (!pass) {
    const parts = pipeline ? sampledParts(pipeline, head.timeNs) : [];
    const isLost = dispatch.clock && (dispatch.lostRayCount > 0 || dispatch.clock.untimedRayCount);
    return {
      ...head,
      parts,
      sites: [],
      notes: parts.length > 0 ? [SAMPLED_NOTE] : isLost ? [LOST_NOTE] : [],
    };
  }
  const timeNotes = time?.basis.endsWith("first-use")
    ? [COLD_NOTE]
    : time?.basis === "recording" && pass.hasTraversal
      ? [RECORDING_NOTE]
      : [];
  return {
    ...head,
    timeNs: pass.timeNs,
    subgroupSize: pass.clock.subgroupSize,
    parts: pass.parts(),
    sites: pass.siteProfiles(),
    notes: [...pass.notes(), ...timeNotes],
  };
}

/** Every dispatch; or in a file without any, every pipeline that traces rays or has sampled functions. */
export function splitsOf(tables: ProfiledTables & Pick<CaptureTables, "origin">): PassSplit[] {
  if (tables.dispatches.length > 0) return tables.dispatches.map((_, index) => splitOf(tables, index));
  const totals = timeTotals(tables).pipelines;
  return tables.pipelines.flatMap((pipeline) => {
    const timeNs = totals.find(({ apiHash }) => apiHash === pipeline.apiHash)?.totalNs;
    const parts = sampledParts(pipeline, timeNs);
    if (parts.length === 0 && (pipeline.kind !== "ray-tracing" || timeNs === undefined)) return [];
    const label = pipeline.name || `pipeline ${hex64(pipeline.apiHash)}`;
    return { label, timeNs, parts, sites: [], notes: parts.length > 0 ? [SAMPLED_NOTE] : [] };
  });
}

/** What each pass weighs among those whose shaders were timed, as shares that add up to 1. */
export function passWeights(splits: readonly PassSplit[]): number[] {
  const hasTimes = splits.every(({ parts, timeNs }) => parts.length === 0 || timeNs);
  const weights = splits.map(({ parts, timeNs = 0 }) => (parts.length === 0 ? 0 : hasTimes ? timeNs : 1));
  const total = sumOf(weights, (weight) => weight) || 1;
  return weights.map((weight) => weight / total);
}

/** Traversal and each shader over several passes, costliest first. Shaders of one kind and name count as one. */
export function frameParts(splits: readonly PassSplit[]): FramePart[] {
  const weights = passWeights(splits);
  const all = splits.flatMap(({ parts }, at) => parts.map((part) => ({ ...part, weight: weights[at] })));
  const merged = [...groupBy(all, ({ kind, name }) => `${kind} ${name}`).values()].map((parts) => ({
    kind: parts[0].kind,
    name: parts[0].name,
    share: sumOf(parts, ({ share, weight }) => share * weight),
    margin: Math.sqrt(sumOf(parts, ({ margin = 0, weight }) => (margin * weight) ** 2)),
    timeNs: parts.every(({ timeNs }) => timeNs !== undefined)
      ? sumOf(parts, ({ timeNs = 0 }) => timeNs)
      : undefined,
  }));
  return merged.sort((a, b) => b.share - a.share);
}

/** Takes the rays of a dispatch, and adds to its split what only they tell. */
export class DispatchProfiler {
  readonly #capture: Capture;
  readonly #index: DispatchIndex;
  readonly #sums = new TimeSums({ byObject: true });
  readonly #raysOfSite: number[] = [];

  constructor(capture: Capture, index: DispatchIndex) {
    this.#capture = capture;
    this.#index = index;
  }

  add(batch: RayBatch): void {
    if (batch.ticks) this.#sums.add(batch);
    else for (const site of batch.site ?? []) this.#raysOfSite[site] = (this.#raysOfSite[site] ?? 0) + 1;
  }

  async finish(): Promise<DispatchProfile> {
    const capture = this.#capture;
    const split = splitOf(capture, this.#index);
    const pass = TimedPass.of(capture, this.#index);
    if (!pass) {
      const sites = sitesOf(capture, capture.dispatches[this.#index]).map((site) => ({
        ...site,
        rayCount: this.#raysOfSite[site.site],
      }));
      return { ...split, sites: sites.filter(({ rayCount }) => rayCount), objects: [], records: [] };
    }
    const sums = await placeSums(capture, pass, this.#sums.list);
    return {
      ...split,
      objects: objectProfiles(pass, sums),
      records: recordProfiles(pass, sums),
      flame: flameOf(pass, split.label, sums),
    };
  }
}

export async function profileDispatch(
  capture: Capture,
  index: DispatchIndex,
  onProgress?: ProgressListener,
): Promise<DispatchProfile> {
  const dispatch = capture.dispatches[index];
  const profiler = new DispatchProfiler(capture, index);
  if (dispatch.clock || sitesOf(capture, dispatch).length > 0) {
    for await (const batch of capture.readRays(index)) {
      profiler.add(batch);
      onProgress?.(batch.firstRay + batch.count, dispatch.rayCount);
    }
  }
  return profiler.finish();
}

export interface ProfileOptions {
  /** By default all. */
  dispatch?: DispatchIndex;
  onProgress?: ProgressListener;
}

export async function profilePasses(
  capture: Capture,
  { dispatch, onProgress }: ProfileOptions = {},
): Promise<DispatchProfile[]> {
  if (dispatch !== undefined) requireDispatch(capture.dispatches, dispatch);
  const splits = splitsOf(capture).filter((split) => dispatch === undefined || split.dispatch === dispatch);
  if (splits.length === 0) {
    throw new InputError("the capture holds no pass that traces rays. Record one with `rayscope capture`.");
  }
  const rayCountOf = (index = -1): number => capture.dispatches[index]?.rayCount ?? 0;
  const totalRays = sumOf(splits, (split) => rayCountOf(split.dispatch));
  const dispatches: DispatchProfile[] = [];
  let doneRays = 0;
  for (const split of splits) {
    if (split.dispatch === undefined) dispatches.push({ ...split, objects: [], records: [] });
    else
      dispatches.push(
        await profileDispatch(capture, split.dispatch, (done) => onProgress?.(doneRays + done, totalRays)),
      );
    doneRays += rayCountOf(split.dispatch);
  }
  return dispatches;
}
