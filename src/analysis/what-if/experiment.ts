import type { Capture } from "../../model/capture.ts";
import { sumValues } from "../../model/collections.ts";
import { RayFlag } from "../../model/flags.ts";
import { memoize } from "../../model/memoize.ts";
import {
  type BlasDescription,
  type CapturedScene,
  type CaptureReplay,
  type CaptureRun,
  COUNTERS,
  type Counter,
  type Engine,
  type RaySample,
  type ReplayedRays,
  type RunOptions,
} from "../../replay/index.ts";
import type { Vendor } from "../advisor/findings.ts";
import { dropsCollapsedTriangles, vendorOf } from "../advisor/vendors.ts";
import { VISIBILITY_FLAGS } from "../paths/kinds.ts";
import { WEIGHTED_COUNTERS, WORK_WEIGHTS } from "../traversal/work.ts";
import { finishDraft, startDraft } from "./draft.ts";
import { editOf } from "./edits.ts";
import { type CountsPerRay, estimateSaving } from "./estimate.ts";
import { deactivateCollapsed } from "./triangles.ts";
import type { Change, WhatIf, WhatIfReport } from "./types.ts";

const NORMAL_95_PERCENT = 1.96;
// Moving a mesh into another space rounds its vertices, and with them the distance of a hit.
const SAME_DISTANCE = 1e-3;

/** One replay of the sample. Its sums are per launch, because launches are what the sample draws. */
export interface Trial {
  run: CaptureRun;
  counters: Record<Counter, Float64Array>;
  work: Float64Array;
  /** Per ray: NaN for a miss, and 0 for any hit of a ray that only asks whether it is blocked. */
  distances: Float32Array;
}

type Scope = Pick<RunOptions, "dispatches" | "onProgress">;

/** The margin is that of a ratio estimate over paired launches: see Cochran, "Sampling Techniques", chapter 6. */
function compare(before: Float64Array, after: Float64Array, share: number): Change {
  const [sumBefore, sumAfter] = [sumValues(before), sumValues(after)];
  if (share === 1 || share === 0) return { before: sumBefore, after: sumAfter };
  const ratio = sumBefore > 0 ? sumAfter / sumBefore : 0;
  const squares = after.reduce((total, value, launch) => total + (value - ratio * before[launch]) ** 2, 0);
  const margin = NORMAL_95_PERCENT * Math.sqrt((1 - share) * squares);
  return { before: sumBefore / share, after: sumAfter / share, margin: margin / share };
}

function countsPerRay({ counters, run }: Trial): CountsPerRay {
  return Object.fromEntries(
    WEIGHTED_COUNTERS.map((name) => [name, sumValues(counters[name]) / run.rayCount]),
  ) as CountsPerRay;
}

/** Builds the trees that no ray has entered. */
async function largestSceneBytes(engine: Engine, { scenes }: CaptureRun): Promise<number> {
  let most = 0;
  for (const { tlasBytes, description } of scenes) {
    const blasBytes = await Promise.all(description.blases.map((blas) => engine.blasBytes(blas)));
    most = Math.max(most, tlasBytes + sumValues(blasBytes));
  }
  return most;
}

/** A changed BLAS gets a modelled tree. Against a driver's tree, that difference would pass for the change's. */
function modelledBlas(blas: BlasDescription, vendor: Vendor | undefined): BlasDescription {
  const geometries = dropsCollapsedTriangles(vendor, blas.flags) && deactivateCollapsed(blas.geometries);
  return blas.tree || geometries
    ? { ...blas, tree: undefined, geometries: geometries || blas.geometries }
    : blas;
}

function endingAtFirstHit(sample: RaySample): RaySample {
  const ended = (flags: number): number =>
    flags & RayFlag.skipClosestHit ? flags | RayFlag.terminateOnFirstHit : flags;
  return { ...sample, batches: sample.batches.map((batch) => ({ ...batch, flags: batch.flags.map(ended) })) };
}

/** Replays one sample of rays against the captured scene and against changed ones. */
export class Experiment {
  readonly sample: RaySample;
  /** The dispatch and position of each launch in the sample, in the order of a trial's sums. */
  readonly launches: { dispatch: number; launch: number }[] = [];
  readonly #capture: Capture;
  readonly #replay: CaptureReplay;
  readonly #scope: Scope;
  readonly #launchRows: Map<number, number>[];
  readonly #modelled: (blas: BlasDescription) => BlasDescription;
  #baseline: Promise<Trial> | undefined;

  constructor(
    capture: Capture,
    replay: CaptureReplay,
    sample: RaySample,
    { vendor = vendorOf(capture), ...scope }: Scope & { vendor?: Vendor } = {},
  ) {
    this.sample = sample;
    this.#capture = capture;
    this.#replay = replay;
    this.#scope = scope;
    this.#modelled = memoize((blas) => modelledBlas(blas, vendor));
    this.#launchRows = capture.dispatches.map(() => new Map());
    for (const { dispatch, launch: launches } of sample.batches) {
      const rows = this.#launchRows[dispatch];
      for (const launch of launches)
        if (!rows.has(launch)) rows.set(launch, this.launches.push({ dispatch, launch }) - 1);
    }
  }

  /** The captured scene, with modelled trees throughout. */
  baseline(): Promise<Trial> {
    this.#baseline ??= this.#trial(this.sample, (scene) => {
      const blases = scene.blases.map(this.#modelled);
      const isSame = !scene.tree && blases.every((blas, position) => blas === scene.blases[position]);
      return isSame ? scene : { ...scene, tree: undefined, blases };
    });
    return this.#baseline;
  }

  /** Only the `work` and `estimate` of `try`, which need fewer trees. */
  async tryWork(whatIfs: readonly WhatIf[]): Promise<Pick<WhatIfReport, "work" | "estimate">> {
    return this.#savings(await this.baseline(), await this.#changed(whatIfs));
  }

  #savings(before: Trial, after: Trial): Pick<WhatIfReport, "work" | "estimate"> {
    const work = compare(before.work, after.work, this.sample.share);
    if (work.before === 0) return { work };
    return {
      work,
      estimate: estimateSaving(countsPerRay(before), countsPerRay(after), (work.margin ?? 0) / work.before),
    };
  }

  #changed(whatIfs: readonly WhatIf[]): Promise<Trial> {
    const { builds } = this.#capture;
    const edits = whatIfs.map(editOf);
    const rays = whatIfs.some(({ kind }) => kind === "first-hit")
      ? endingAtFirstHit(this.sample)
      : this.sample;
    return this.#trial(rays, (scene: CapturedScene) => {
      const owners = scene.blasBuilds.map((build) => builds[build].structure);
      const modelled = { ...scene, blases: scene.blases.map(this.#modelled) };
      const draft = startDraft(modelled, builds[scene.tlasBuild].structure, owners);
      return finishDraft(edits.reduce((edited, edit) => edit(edited), draft));
    });
  }

  /** Applies the changes one after another, and compares the result with the baseline. */
  async try(whatIfs: readonly WhatIf[]): Promise<WhatIfReport> {
    const { share } = this.sample;
    const { engine } = this.#replay;
    const before = await this.baseline();
    const after = await this.#changed(whatIfs);
    const changedRayCount = after.distances.reduce((count, t, ray) => {
      const old = before.distances[ray];
      const differs =
        Number.isNaN(t) !== Number.isNaN(old) || (t > 0 && Math.abs(t - old) > old * SAME_DISTANCE);
      return count + Number(differs);
    }, 0);
    const counters = COUNTERS.map((name) => [
      name,
      compare(before.counters[name], after.counters[name], share),
    ]);
    return {
      whatIfs: [...whatIfs],
      rayCount: after.run.rayCount,
      sampleShare: share < 1 ? share : undefined,
      provenance: "modelled",
      ...this.#savings(before, after),
      counters: Object.fromEntries(counters),
      structureBytes: {
        before: await largestSceneBytes(engine, before.run),
        after: await largestSceneBytes(engine, after.run),
      },
      changedRayCount,
    };
  }

  async #trial(sample: RaySample, change: RunOptions["change"]): Promise<Trial> {
    const launchCount = this.launches.length;
    const counters = Object.fromEntries(
      COUNTERS.map((name) => [name, new Float64Array(launchCount)]),
    ) as Trial["counters"];
    const distances = new Float32Array(sample.rayCount);
    let done = 0;
    const onRays = ({ rays, results }: ReplayedRays): void => {
      const launchRows = this.#launchRows[rays.dispatch];
      const rows = rays.launch.map((launch) => launchRows.get(launch) ?? 0);
      for (const name of COUNTERS) {
        const [sums, values] = [counters[name], results[name]];
        for (let ray = 0; ray < rays.count; ray++) sums[rows[ray]] += values[ray];
      }
      for (let ray = 0; ray < rays.count; ray++) {
        distances[done++] = rays.flags[ray] & VISIBILITY_FLAGS ? results.t[ray] * 0 : results.t[ray];
      }
    };
    const run = await this.#replay.run({ ...this.#scope, sample, change, onRays });
    const work = new Float64Array(launchCount);
    for (const name of WEIGHTED_COUNTERS) {
      const [sums, weight] = [counters[name], WORK_WEIGHTS[name]];
      for (let launch = 0; launch < launchCount; launch++) work[launch] += weight * sums[launch];
    }
    return { run, counters, work, distances };
  }
}
