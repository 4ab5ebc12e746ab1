import type { Capture, CaptureTables } from "../../../../model/capture.ts";
import { type BuildIndex, NONE, type StructureIndex } from "../../../../model/common.ts";
import { launchCount, recordedLaunchCount } from "../../../../model/dispatches.ts";
import type { CapturedScene, CaptureReplay, RaySample, SceneCost } from "../../../../replay/index.ts";
import { TooLargeError } from "../../../../replay/limits.ts";
import { addCost, type Cost, costAt, emptyCost } from "../../../../replay/results.ts";
import { workOf } from "../../../traversal/work.ts";
import { Experiment, type Trial } from "../../../what-if/experiment.ts";
import type { WhatIf } from "../../../what-if/types.ts";
import type { Saving, Share, Vendor } from "../../findings.ts";

// What-ifs may build as many primitives as the scene has, and this many more. That bounds the time of a check.
const SPARE_PRIMITIVES = 500_000;

/** A TLAS in its costliest version. */
export interface Layout {
  tlas: StructureIndex;
  scene: CapturedScene;
  /** Absent where no sampled ray used it. */
  cost?: SceneCost;
}

interface WorkloadSource {
  capture: Capture;
  replay: CaptureReplay;
  vendor: Vendor | undefined;
  tlases: { structure: StructureIndex; index: BuildIndex }[];
  primitiveCount: number;
}

interface BlasLoad {
  cost: Cost;
  costliest: { tlasBuild: number; instance: number; work: number };
}

/** About how many rays the program traced, those that were lost or scaled away included. */
export function tracedRayCount({ dispatches }: CaptureTables): number {
  return dispatches.reduce((sum, dispatch) => {
    const { rayCount, lostRayCount, size } = dispatch;
    const scale = launchCount(size) / recordedLaunchCount(dispatch);
    return sum + (rayCount + lostRayCount) * (scale || 1);
  }, 0);
}

/** Where the sampled rays spend their work, and what a change would save of it. Without rays it knows nothing. */
export class Workload {
  experiment: Experiment | undefined;
  baseline: Trial | undefined;
  /** Why the rays could not be replayed, where the scene is past a limit. */
  refusal: string | undefined;
  /** Of the sample. */
  total = 0;
  /** The what-ifs that were left out to save time. */
  unpricedCount = 0;
  readonly #context: WorkloadSource;
  readonly #blases = new Map<StructureIndex, BlasLoad>();
  #builtPrimitives = 0;

  constructor(context: WorkloadSource) {
    this.#context = context;
  }

  async measure(sample: RaySample): Promise<void> {
    const { capture, replay, vendor } = this.#context;
    const experiment = new Experiment(capture, replay, sample, { vendor });
    try {
      this.baseline = await experiment.baseline();
    } catch (error) {
      if (!(error instanceof TooLargeError)) throw error;
      this.refusal = error.message;
      return;
    }
    this.experiment = experiment;
    this.total = workOf(this.baseline.run.total);
    for (const { captured, cost } of this.baseline.run.scenes) {
      for (const [instance, position] of captured.instances.blas.entries()) {
        if (position === NONE) continue;
        const { structure } = capture.builds[captured.blasBuilds[position]];
        const own = costAt(cost.instances, instance);
        const candidate = { tlasBuild: captured.tlasBuild, instance, work: workOf(own) };
        const load = this.#blases.get(structure) ?? { cost: emptyCost(), costliest: candidate };
        addCost(load.cost, own);
        if (candidate.work > load.costliest.work) load.costliest = candidate;
        this.#blases.set(structure, load);
      }
    }
  }

  /** Absent for a BLAS that is in no scene with rays. */
  loadOf(structure: StructureIndex): BlasLoad | undefined {
    return this.#blases.get(structure);
  }

  workIn(structure: StructureIndex): number {
    return workOf(this.loadOf(structure)?.cost ?? emptyCost());
  }

  shareOf(work: number): Share | undefined {
    return this.total > 0
      ? { resource: "work", share: work / this.total, provenance: "modelled" }
      : undefined;
  }

  costOf(blases: readonly { structure: StructureIndex }[]): Share | undefined {
    return this.shareOf(blases.reduce((sum, { structure }) => sum + this.workIn(structure), 0));
  }

  async layouts(): Promise<Layout[]> {
    const { capture, replay, tlases } = this.#context;
    const runs = (this.baseline?.run.scenes ?? []).toSorted(
      (a, b) => workOf(b.cost.total) - workOf(a.cost.total),
    );
    const layouts: Layout[] = [];
    for (const { structure: tlas, index } of tlases) {
      const run = runs.find(({ captured }) => capture.builds[captured.tlasBuild].structure === tlas);
      layouts.push({ tlas, scene: run?.captured ?? (await replay.describe(index)), cost: run?.cost });
    }
    return layouts;
  }

  /** Tries a change that needs trees over `primitiveCount` primitives. Nothing without rays, or out of time. */
  async price(whatIf: WhatIf, primitiveCount: number): Promise<Saving | undefined> {
    if (!this.experiment || this.total === 0) return undefined;
    if (this.#builtPrimitives + primitiveCount > this.#context.primitiveCount + SPARE_PRIMITIVES) {
      this.unpricedCount++;
      return undefined;
    }
    this.#builtPrimitives += primitiveCount;
    const { work, estimate } = await this.experiment.tryWork([whatIf]);
    const { before, after, margin } = work;
    return {
      resource: "work",
      provenance: "modelled",
      share: 1 - after / before,
      margin: margin && margin / before,
      ...estimate,
      whatIf,
    };
  }
}
