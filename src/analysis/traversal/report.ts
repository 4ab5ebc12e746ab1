import type { Capture } from "../../model/capture.ts";
import { sumValues } from "../../model/collections.ts";
import type { BuildIndex, DispatchIndex, Provenance, StructureIndex } from "../../model/common.ts";
import { structureName } from "../../model/scene.ts";
import { counted, formatShare } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import {
  addCost,
  type CaptureReplay,
  type CaptureRun,
  COUNTERS,
  type Cost,
  type Counter,
  costAt,
  emptyCost,
  type RunOptions,
} from "../../replay/index.ts";
import { type Agreement, addAgreement, emptyAgreement } from "./agreement.ts";

export interface BlasWork {
  structure: StructureIndex;
  name: string;
  cost: Cost;
}

export interface InstanceWork {
  tlasBuild: BuildIndex;
  instance: number;
  blasName: string;
  cost: Cost;
}

export interface DispatchWork {
  dispatch: DispatchIndex;
  label?: string;
  rayCount: number;
  counters: Record<Counter, number>;
}

export interface ReplayReport {
  rayCount: number;
  /** Set where only a sample was replayed: its part of all rays. No figure is scaled up. */
  sampleShare?: number;
  /** Of every counter, even where the trees are the driver's. */
  provenance: Provenance;
  trees: { measured: number; modelled: number };
  agreement: Agreement;
  total: Cost;
  /** The part of `total` that was spent outside any instance. */
  tlas: Cost;
  dispatches: DispatchWork[];
  /** Those that rays entered, by falling steps, and summed over their versions. */
  blases: BlasWork[];
  /** The costliest, by falling steps. */
  instances: InstanceWork[];
  warnings: Warning[];
}

const LISTED_INSTANCES = 100;
// Rounding that cannot be told as such, as for a ray in the plane of a triangle, stays well below this share of rays.
const MAX_DISAGREEMENT = 0.001;

const bySteps = (a: { cost: Cost }, b: { cost: Cost }): number => b.cost.steps - a.cost.steps;

function listBlases(capture: Capture, run: CaptureRun): BlasWork[] {
  const blases = new Map<StructureIndex, BlasWork>();
  for (const { captured, cost } of run.scenes) {
    for (const [position, { total }] of cost.blases.entries()) {
      if (total.instancesEntered === 0) continue;
      const { structure } = capture.builds[captured.blasBuilds[position]];
      const work = blases.get(structure) ?? {
        structure,
        name: structureName(capture, structure),
        cost: emptyCost(),
      };
      addCost(work.cost, total);
      blases.set(structure, work);
    }
  }
  return [...blases.values()].sort(bySteps);
}

function listInstances(capture: Capture, run: CaptureRun): InstanceWork[] {
  const costliest = run.scenes.flatMap(({ captured, cost }) => {
    const { steps } = cost.instances;
    const entered = [...steps.keys()].filter((instance) => steps[instance] > 0);
    return entered
      .sort((a, b) => steps[b] - steps[a])
      .slice(0, LISTED_INSTANCES)
      .map((instance) => {
        const { structure } = capture.builds[captured.blasBuilds[captured.instances.blas[instance]]];
        const blasName = structureName(capture, structure);
        return { tlasBuild: captured.tlasBuild, instance, blasName, cost: costAt(cost.instances, instance) };
      });
  });
  return costliest.sort(bySteps).slice(0, LISTED_INSTANCES);
}

function countTrees(run: CaptureRun): ReplayReport["trees"] {
  const isMeasured = new Map<BuildIndex, boolean>();
  for (const { captured } of run.scenes) {
    isMeasured.set(captured.tlasBuild, captured.tree?.provenance === "measured");
    for (const [position, build] of captured.blasBuilds.entries()) {
      isMeasured.set(build, captured.blases[position].tree?.provenance === "measured");
    }
  }
  const measured = [...isMeasured.values()].filter(Boolean).length;
  return { measured, modelled: isMeasured.size - measured };
}

function agreementWarnings({ compared, agreed, disagreements }: Agreement): Warning[] {
  const count = compared - agreed - disagreements.edge - disagreements.range;
  if (count <= Math.max(compared * MAX_DISAGREEMENT, 1)) return [];
  const message =
    `The replay disagrees with the driver on ${counted(count, "ray")} (${formatShare(count / compared)}), so the ` +
    "captured scene may not be what the GPU saw. Look for stale or missing structures with `rayscope check`, " +
    "and for inputs that the program changed before their build had finished.";
  return [{ code: "replay-disagrees", message, count }];
}

/** Replays the captured scene, and reports its agreement with the driver and where the work went. */
export async function reportReplay(
  capture: Capture,
  replay: CaptureReplay,
  options: Pick<RunOptions, "dispatches" | "sample" | "onProgress"> = {},
): Promise<ReplayReport> {
  const agreement = emptyAgreement();
  const dispatches = new Map<DispatchIndex, DispatchWork>();
  const run = await replay.run({
    ...options,
    async onRays(replayed) {
      const { dispatch, count } = replayed.rays;
      const work = dispatches.get(dispatch) ?? {
        dispatch,
        label: capture.dispatches[dispatch].label,
        rayCount: 0,
        counters: Object.fromEntries(COUNTERS.map((name) => [name, 0])) as Record<Counter, number>,
      };
      dispatches.set(dispatch, work);
      work.rayCount += count;
      for (const name of COUNTERS) work.counters[name] += sumValues(replayed.results[name]);
      await addAgreement(agreement, replayed);
    },
  });
  const tlas = emptyCost();
  for (const { cost } of run.scenes) addCost(tlas, cost.tlas);
  return {
    rayCount: run.rayCount,
    sampleShare: options.sample && options.sample.share < 1 ? options.sample.share : undefined,
    provenance: "modelled",
    trees: countTrees(run),
    agreement,
    total: run.total,
    tlas,
    dispatches: [...dispatches.values()],
    blases: listBlases(capture, run),
    instances: listInstances(capture, run),
    warnings: [...capture.warnings, ...agreementWarnings(agreement)],
  };
}
