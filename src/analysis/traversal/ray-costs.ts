// Where the work of all recorded rays went, by version of a structure and down to each primitive.

import type { BuildIndex } from "../../model/common.ts";
import type { ProgressListener } from "../../model/progress.ts";
import {
  addCost,
  type BlasCost,
  type CaptureReplay,
  COST_FIELDS,
  type CostColumns,
} from "../../replay/index.ts";

/** Sums over all dispatches. A version that no dispatch saw is absent. */
export interface RayCosts {
  stepCount: number;
  blases: Map<BuildIndex, BlasCost>;
  /** By the build of their TLAS. */
  instances: Map<BuildIndex, CostColumns>;
}

function addRows(sum: Float64Array | Uint32Array, part: ArrayLike<number>): void {
  for (let row = 0; row < sum.length; row++) sum[row] += part[row];
}

function addColumns(sum: CostColumns, part: CostColumns): void {
  for (const field of COST_FIELDS) addRows(sum[field], part[field]);
}

function addBlasCost(sum: BlasCost, { total, geometries, primitives }: BlasCost): void {
  addCost(sum.total, total);
  addColumns(sum.geometries, geometries);
  if (!sum.primitives || !primitives) return;
  addRows(sum.primitives.tests, primitives.tests);
  addRows(sum.primitives.finalHits, primitives.finalHits);
}

function include<Part>(
  sums: Map<BuildIndex, Part>,
  build: BuildIndex,
  part: Part,
  add: (sum: Part, part: Part) => void,
): void {
  const sum = sums.get(build);
  if (sum) add(sum, part);
  else sums.set(build, part);
}

const finished = new WeakMap<CaptureReplay, RayCosts>();

/** The result lives as long as the replay does. */
export async function rayCosts(replay: CaptureReplay, onProgress?: ProgressListener): Promise<RayCosts> {
  const known = finished.get(replay);
  if (known) return known;
  const { scenes, total } = await replay.run({ perPrimitive: true, onProgress });
  const costs: RayCosts = { stepCount: total.steps, blases: new Map(), instances: new Map() };
  for (const { captured, cost } of scenes) {
    include(costs.instances, captured.tlasBuild, cost.instances, addColumns);
    for (const [at, build] of captured.blasBuilds.entries())
      include(costs.blases, build, cost.blases[at], addBlasCost);
  }
  finished.set(replay, costs);
  return costs;
}
