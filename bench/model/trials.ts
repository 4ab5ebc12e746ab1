// Tries changes to a capture both ways: in the model, and on a driver.

import { WEIGHTED_COUNTERS } from "../../src/analysis/traversal/work.ts";
import type { CountsPerRay } from "../../src/analysis/what-if/estimate.ts";
import { Experiment } from "../../src/analysis/what-if/experiment.ts";
import type { WhatIf } from "../../src/analysis/what-if/types.ts";
import { check } from "../../src/library/check.ts";
import { measureEach } from "../../src/measure/index.ts";
import type { Gpu } from "../../src/measure/runner.ts";
import type { MeasuredWhatIf } from "../../src/measure/types.ts";
import type { Capture } from "../../src/model/capture.ts";
import { groupsOf, sumOf } from "../../src/model/collections.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag } from "../../src/model/flags.ts";
import { type CaptureReplay, createReplay, type TreeShape } from "../../src/replay/index.ts";

/** The first is that of replay. The others show whether another builder would predict better. */
export const SHAPES: readonly TreeShape[] = [{}, { width: 8 }, { builder: "ploc" }];

export interface Trial {
  scene: string;
  kind: MeasuredWhatIf["kind"];
  /** Whether `check` advised it. */
  isAdvised: boolean;
  /** The part of the traversal time that it saves on the driver. */
  measured: number;
  /** Per tree shape. */
  modelled: { before: CountsPerRay; after: CountsPerRay }[];
}

const SAMPLE_RAYS = 40_000;
const ROUNDS = 5;
const CHANGED_BLASES = 2;

/** Changes that a user might try, good or bad. */
async function otherChanges(capture: Capture, experiment: Experiment): Promise<MeasuredWhatIf[]> {
  const [{ captured, cost }] = (await experiment.baseline()).run.scenes;
  const uses = groupsOf(
    captured.instances.blas.filter((blas) => blas !== NONE),
    (blas) => blas,
  );
  const costliest = uses.toSorted(([a], [b]) => cost.blases[b].total.steps - cost.blases[a].total.steps);
  const structuresOf = (some: number[][]): number[] =>
    some.map(([blas]) => capture.builds[captured.blasBuilds[blas]].structure);
  const single = costliest.filter(({ length }) => length === 1);
  const structures = structuresOf(costliest.slice(0, CHANGED_BLASES));
  const slow = uses.filter(([blas]) => !(captured.blases[blas].flags & BuildFlag.preferFastTrace));
  return [
    { kind: "merge", structures: structuresOf(single) },
    { kind: "merge", structures: structuresOf(single.slice(0, Math.ceil(single.length / 3))) },
    { kind: "split", structures },
    { kind: "align", structures },
    { kind: "split-triangles", structures },
    { kind: "drop", structures: structuresOf(costliest.slice(1, 2)) },
    { kind: "fast-trace", structures: structuresOf(slow) },
  ].filter(({ kind, structures }) => structures.length > (kind === "merge" ? 1 : 0)) as MeasuredWhatIf[];
}

async function model(experiment: Experiment, whatIf: WhatIf): Promise<Trial["modelled"][number]> {
  const { counters, rayCount, sampleShare = 1 } = await experiment.try([whatIf]);
  const perRay = (side: "before" | "after"): CountsPerRay =>
    Object.fromEntries(
      WEIGHTED_COUNTERS.map((name) => [
        name,
        Number(((counters[name][side] * sampleShare) / rayCount).toPrecision(4)),
      ]),
    ) as CountsPerRay;
  return { before: perRay("before"), after: perRay("after") };
}

/** A change that the model sees no trace of is left out, as it would be too easy. */
export async function tryChanges(scene: string, capture: Capture, gpu: Gpu): Promise<Trial[]> {
  const replays: CaptureReplay[] = SHAPES.map((shape) => createReplay(capture, { shape }));
  try {
    const sample = await replays[0].sample(SAMPLE_RAYS);
    const experiments = replays.map((replay) => new Experiment(capture, replay, sample));
    const { findings } = await check(capture);
    const advised = findings.flatMap(({ saving }) =>
      saving?.whatIf && saving.whatIf.kind !== "reshape" ? saving.whatIf : [],
    );
    const trials: Omit<Trial, "measured">[] = [];
    const lists: MeasuredWhatIf[][] = [];
    for (const whatIf of [...advised, ...(await otherChanges(capture, experiments[0]))]) {
      const first = await model(experiments[0], whatIf as WhatIf);
      const isNew = trials.every(({ modelled }) => JSON.stringify(modelled[0]) !== JSON.stringify(first));
      if (
        !isNew ||
        sumOf(WEIGHTED_COUNTERS, (name) => Math.abs(first.after[name] - first.before[name])) === 0
      )
        continue;
      const modelled = [first];
      for (const experiment of experiments.slice(1)) modelled.push(await model(experiment, whatIf as WhatIf));
      lists.push([whatIf]);
      trials.push({ scene, kind: whatIf.kind, isAdvised: advised.some((one) => one === whatIf), modelled });
    }
    const reports = await measureEach(capture, replays[0], gpu, lists, { tracesOnly: true, rounds: ROUNDS });
    return trials.map((trial, at) => ({
      ...trial,
      measured: -(reports[at].change?.trace.ns ?? Number.NaN) / reports[at].before.traceNs,
    }));
  } finally {
    for (const replay of replays) replay.close();
  }
}
