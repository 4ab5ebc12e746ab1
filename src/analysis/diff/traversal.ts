// One replay of a capture, summed per dispatch and per structure.
import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, NONE, type StructureIndex } from "../../model/common.ts";
import { type CaptureReplay, COUNTERS, type Cost, emptyCost } from "../../replay/index.ts";
import { workOf } from "../traversal/work.ts";
import { addFigures, type Figures } from "./figures.ts";

export interface TraversalOptions {
  /** Replays only about this many rays, and scales the figures up. */
  sampleRays?: number;
  onProgress?(doneRays: number, totalRays: number): void;
}

export interface Traversal {
  dispatches: Figures[];
  /** A TLAS has the work of its own nodes, without that inside its instances. */
  structures: Map<StructureIndex, Figures>;
  sampleShare?: number;
}

export function costFigures(cost: Cost): Figures {
  const { steps, triangleTests, instancesEntered, anyHitCandidates } = cost;
  return { work: workOf(cost), steps, triangleTests, instancesEntered, anyHitCandidates };
}

function sumColumn(values: Uint32Array): number {
  let total = 0;
  for (let row = 0; row < values.length; row++) if (values[row] !== NONE) total += values[row];
  return total;
}

export async function measureTraversal(
  capture: Capture,
  replay: CaptureReplay,
  { sampleRays, onProgress }: TraversalOptions,
): Promise<Traversal> {
  const sample = sampleRays === undefined ? undefined : await replay.sample(sampleRays);
  const share = sample?.share || 1;
  const dispatches = capture.dispatches.map(({ hasDriverCounters }): Figures => {
    return { ...costFigures(emptyCost()), ...(hasDriverCounters && { driverSteps: 0 }) };
  });
  const run = await replay.run({
    sample,
    onProgress,
    onRays({ rays, results }) {
      const cost = emptyCost();
      for (const name of COUNTERS) cost[name] = sumColumn(results[name]);
      const driverSteps = rays.iterations && sumColumn(rays.iterations);
      addFigures(dispatches[rays.dispatch], { ...costFigures(cost), driverSteps }, 1 / share);
    },
  });

  const structures = new Map<StructureIndex, Figures>();
  const charge = (build: BuildIndex, cost: Cost): void => {
    const { structure } = capture.builds[build];
    const figures = structures.get(structure) ?? {};
    structures.set(structure, figures);
    addFigures(figures, costFigures(cost), 1 / share);
  };
  for (const { captured, cost } of run.scenes) {
    charge(captured.tlasBuild, cost.tlas);
    for (const [position, { total }] of cost.blases.entries()) charge(captured.blasBuilds[position], total);
  }
  return { dispatches, structures, sampleShare: share < 1 ? share : undefined };
}
