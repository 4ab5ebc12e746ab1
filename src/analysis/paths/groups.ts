// Counts rays by their site, kind and bounce.

import type { Capture } from "../../model/capture.ts";
import { groupsOf, sumOf } from "../../model/collections.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import { emptyRayTotals, type RayTotals } from "../../model/dispatches.ts";
import type { ProgressListener } from "../../model/progress.ts";
import { Outcome, type RayBatch } from "../../model/rays.ts";
import type { CaptureReplay } from "../../replay/index.ts";
import { addCost, COUNTERS, type Cost, emptyCost, type RayResults } from "../../replay/results.ts";
import { checkFilter, type RayFilter, rayTest } from "./filter.ts";
import { PATH_KINDS, type PathKind, type RayGrouping } from "./kinds.ts";
import { siteNames } from "./site-names.ts";
import { PathTracker } from "./tracker.ts";

/** Of the first five fields, it has those that it was grouped by and that the capture knows. */
export interface RayGroup extends RayTotals {
  dispatch?: DispatchIndex;
  site?: number;
  /** The site's name, such as `camera.rgen:47`. */
  source?: string;
  kind?: PathKind;
  bounce?: number;
  /** The driver's own traversal steps, where the file has them. */
  driverSteps?: number;
  /** Only after a replay. */
  modelled?: Cost;
}

export interface GroupOptions extends RayFilter {
  /** By default all. */
  dispatches?: readonly DispatchIndex[];
  /** Replays the rays, for `modelled`. */
  replay?: CaptureReplay;
  onProgress?: ProgressListener;
}

const TOTALS = Object.keys(emptyRayTotals()) as (keyof RayTotals)[];
/** Keys of groups are numbers. A path is cut off here, far beyond any that a GPU finishes. */
const BOUNCE_KEYS = 2 ** 18;

function addRay(group: RayGroup, rays: RayBatch, row: number): void {
  group.rayCount++;
  if (rays.outcome[row] === Outcome.hit) group.hitCount++;
  else if (rays.outcome[row] === Outcome.miss) group.missCount++;
  else group.unknownCount++;
  group.anyHitCount += rays.anyHitCount[row];
  group.intersectionCount += rays.intersectionCount[row];
  const steps = rays.iterations?.[row] ?? NONE;
  if (steps !== NONE) group.driverSteps = (group.driverSteps ?? 0) + steps;
}

async function* batchesOf(
  capture: Capture,
  dispatch: DispatchIndex,
  replay: CaptureReplay | undefined,
): AsyncIterable<{ rays: RayBatch; results?: RayResults }> {
  if (replay) yield* replay.replayDispatch(dispatch);
  else for await (const rays of capture.readRays(dispatch)) yield { rays };
}

/** The finest groups: one for each dispatch, site, kind and bounce that has rays. */
export async function countRays(capture: Capture, options: GroupOptions = {}): Promise<RayGroup[]> {
  const { dispatches = [...capture.dispatches.keys()] } = options;
  checkFilter(capture, options, dispatches);
  const totalRays = sumOf(dispatches, (dispatch) => capture.dispatches[dispatch].rayCount);
  const known = (value: number): number | undefined => (value === NONE ? undefined : value);
  const found: RayGroup[] = [];
  let doneRays = 0;
  for (const dispatch of dispatches) {
    const tracker = new PathTracker();
    const keeps = rayTest(capture, dispatch, options);
    const names = siteNames(capture, dispatch);
    const groups = new Map<number, RayGroup>();
    for await (const { rays, results } of batchesOf(capture, dispatch, options.replay)) {
      const { kind, bounce } = tracker.follow(rays);
      for (let row = 0; row < rays.count; row++) {
        const site = rays.site?.[row] ?? NONE;
        if (!keeps(kind[row], bounce[row], site)) continue;
        // `NONE` wraps to 0, which keeps the usual keys small.
        const place = ((site + 1) >>> 0) * BOUNCE_KEYS + Math.min((bounce[row] + 1) >>> 0, BOUNCE_KEYS - 1);
        const key = place * 4 + kind[row];
        let group = groups.get(key);
        if (!group) {
          const own = {
            site: known(site),
            source: names[site],
            kind: PATH_KINDS[kind[row]],
            bounce: known(bounce[row]),
          };
          group = { dispatch, ...own, ...emptyRayTotals(), modelled: results && emptyCost() };
          groups.set(key, group);
          found.push(group);
        }
        addRay(group, rays, row);
        if (results && group.modelled)
          for (const name of COUNTERS) group.modelled[name] += results[name][row];
      }
      doneRays += rays.count;
      options.onProgress?.(doneRays, totalRays);
    }
  }
  return found;
}

export function sumGroups(groups: readonly RayGroup[]): RayGroup {
  const sum: RayGroup = emptyRayTotals();
  for (const group of groups) {
    for (const name of TOTALS) sum[name] += group[name];
    if (group.driverSteps !== undefined) sum.driverSteps = (sum.driverSteps ?? 0) + group.driverSteps;
    if (!group.modelled) continue;
    sum.modelled ??= emptyCost();
    addCost(sum.modelled, group.modelled);
  }
  return sum;
}

/** Merges the groups that agree in `by`, and sorts them by those fields in that order. */
export function mergeGroups(groups: readonly RayGroup[], by: readonly RayGrouping[]): RayGroup[] {
  const fields = by.flatMap((field): (keyof RayGroup)[] => (field === "site" ? ["site", "source"] : [field]));
  const rank = (group: RayGroup, field: RayGrouping): number =>
    (field === "kind" ? group.kind && PATH_KINDS.indexOf(group.kind) : group[field]) ?? NONE;
  return groupsOf(groups, (group) => JSON.stringify(fields.map((field) => group[field])))
    .map((alike) => ({
      ...Object.fromEntries(fields.map((field) => [field, alike[0][field]])),
      ...sumGroups(alike),
    }))
    .sort((a, b) => by.map((field) => rank(a, field) - rank(b, field)).find(Boolean) ?? 0);
}
