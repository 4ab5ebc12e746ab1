import { type BuildIndex, NONE } from "../model/common.ts";
import { addRayTotals, type Dispatch, emptyRayTotals, type RayTotals } from "../model/dispatches.ts";
import type { RayBatch } from "../model/rays.ts";
import type { TimeSum } from "../model/shader-times.ts";
import { TimeSums } from "../model/time-sums.ts";

/** What a batch adds to its dispatch. Any thread can work it out. */
export interface RaySummary {
  totals: RayTotals;
  /** With `NONE` where a ray has no TLAS. */
  tlasBuilds: BuildIndex[];
  timeSums: TimeSum[];
}

export function summarizeRays(batch: RayBatch): RaySummary {
  const totals = emptyRayTotals();
  addRayTotals(totals, batch);
  const builds = new Set<BuildIndex>();
  const { tlas, count } = batch;
  for (let ray = 0; ray < count; ray++) if (ray === 0 || tlas[ray] !== tlas[ray - 1]) builds.add(tlas[ray]);
  const times = new TimeSums({ byObject: false });
  times.add(batch);
  return { totals, tlasBuilds: [...builds], timeSums: times.plain() };
}

export function addRaySummary(dispatch: Dispatch, { totals, tlasBuilds }: RaySummary): void {
  for (const name of Object.keys(totals) as (keyof RayTotals)[]) dispatch[name] += totals[name];
  for (const build of tlasBuilds)
    if (build !== NONE && !dispatch.tlasBuilds.includes(build)) dispatch.tlasBuilds.push(build);
}
