// The divergences of one pair of dispatches, counted, with the group of each launch.
import type { Capture } from "../../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../../model/common.ts";
import { launchCount, sampledSize } from "../../../model/dispatches.ts";
import { type RayBatch, selectRays } from "../../../model/rays.ts";
import type { CaptureReplay } from "../../../replay/index.ts";
import type { DispatchPair } from "../dispatch-pairs.ts";
import type { ArgumentTallies } from "../inputs/rays.ts";
import { SIDES, type Sides } from "../matching.ts";
import { LaunchWalker, type ObjectFacts, type Step } from "./divergences.ts";
import { End, type EndReader, endReader, type Matches } from "./ends.ts";
import { listRays, type RayLists, surfaceOf } from "./ray-lists.ts";
import { Tally } from "./tally.ts";
import { isSameView } from "./view.ts";

/** Launches are compared in bands of about this many rays a side, which bounds the memory. */
const RAYS_PER_BAND = 8_000_000;

export interface Comparison extends Matches {
  captures: Sides<Capture>;
  /** Without them, what blocks a shadow ray has no name. */
  replays?: Sides<CaptureReplay>;
  facts: readonly ObjectFacts[];
  raysPerBand?: number;
}

export interface Example {
  cell: number;
  /** Of the ray within its launch. */
  position: number;
  /** Its `ray_index` in each capture that has it. */
  rays: Partial<Sides<number>>;
}

export interface DispatchOutcomes {
  tally: Tally;
  /** Per group, its first launch. */
  examples: Example[];
  /** Per cell, its group or `NONE`. */
  groups: Uint32Array;
  /** Per cell, how far its first ray went. */
  distances: Float32Array;
}

/** Names what blocks each shadow ray, by its number in the dispatch. */
async function nameOccluders(
  capture: Capture,
  dispatch: DispatchIndex,
  replay: CaptureReplay,
  { objectOf }: EndReader,
  steps: ReadonlyMap<number, Step>,
): Promise<void> {
  for await (const batch of capture.readRays(dispatch)) {
    const rows: number[] = [];
    for (let row = 0; row < batch.count; row++) if (steps.has(batch.firstRay + row)) rows.push(row);
    if (rows.length === 0) continue;
    const rays = selectRays(batch, rows);
    const occluders = await replay.occluders(rays);
    for (const [at, row] of rows.entries()) {
      const step = steps.get(batch.firstRay + row) as Step;
      const instance = occluders.instance[at];
      // Whether a ray meets its own surface hangs on rounding, so replay need not find that hit.
      if (step.startsOn && (instance === NONE || surfaceOf(occluders, at) === step.startsOn.surface)) {
        step.change = step.change === "new-hit" ? "new-self-hit" : "lost-self-hit";
        step.object = step.startsOn.object;
      } else step.object = objectOf(rays.tlas[at], instance);
    }
  }
}

/** Absent where the two look at the scene from different places. Either way, it adds all rays to `tallies`. */
export async function compareDispatch(
  comparison: Comparison,
  pair: DispatchPair,
  tallies: ArgumentTallies,
): Promise<DispatchOutcomes | undefined> {
  const { captures, replays, facts, raysPerBand = RAYS_PER_BAND } = comparison;
  const { size, resolutionScale } = captures.after.dispatches[pair.after];
  const grid = sampledSize(size, resolutionScale);
  const cellCount = launchCount(grid);
  const rayCount = Math.max(...SIDES.map((side) => captures[side].dispatches[pair[side]].rayCount));
  const bandCells = grid[0] * Math.ceil(cellCount / grid[0] / Math.ceil(rayCount / raysPerBand));
  const readers = {
    before: await endReader(captures.before, "before", pair.before, comparison),
    after: await endReader(captures.after, "after", pair.after, comparison),
  };
  const tally = new Tally(cellCount);
  const examples: Example[] = [];
  const groups = new Uint32Array(cellCount).fill(NONE);
  const distances = new Float32Array(cellCount);

  for (let first = 0; first < cellCount; first += bandCells) {
    const cells = { first, count: Math.min(bandCells, cellCount - first) };
    const { classOf } = tallies.classes;
    const listOf = (side: keyof Sides<Capture>): Promise<RayLists> => {
      const onRays = first === 0 ? (rays: RayBatch): void => tallies.add(side, rays) : undefined;
      return listRays(captures[side], pair[side], cells, { ...readers[side], classOf }, onRays);
    };
    const lists = { before: await listOf("before"), after: await listOf("after") };
    if (!isSameView(lists.before.view, lists.after.view)) return undefined;
    const walker = new LaunchWalker(lists, facts, grid[0], tallies.areClassesStable);
    const steps = new Map<number, Step>();
    const blocked = { before: new Map<number, Step>(), after: new Map<number, Step>() };
    for (let cell = 0; cell < cells.count; cell++) {
      distances[first + cell] = lists.after.t[lists.after.first[cell]];
      const step = walker.firstDivergence(cell);
      if (!step) continue;
      steps.set(first + cell, step);
      const side = step.change === "lost-hit" ? "before" : step.change === "new-hit" ? "after" : undefined;
      if (side && step.object === End.hit) blocked[side].set(lists[side].ray[step.rows[side]], step);
    }
    tally.resampledCount += walker.resampledCount;
    for (const side of SIDES) {
      if (replays && blocked[side].size > 0)
        await nameOccluders(captures[side], pair[side], replays[side], readers[side], blocked[side]);
    }
    for (const [cell, step] of steps) {
      const { position, rows } = step;
      groups[cell] = tally.add(step);
      examples[groups[cell]] ??= {
        cell,
        position,
        rays: { before: lists.before.ray[rows.before], after: lists.after.ray[rows.after] },
      };
    }
  }
  return { tally, examples, groups, distances };
}
