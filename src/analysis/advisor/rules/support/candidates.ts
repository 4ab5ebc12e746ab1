// What became of the candidates that non-opaque triangles offered, as far as the recorded outcomes tell.

import { NONE } from "../../../../model/common.ts";
import { hitRecord } from "../../../../model/dispatches.ts";
import { GeometryFlag, HitKind, InstanceFlag, RayFlag } from "../../../../model/flags.ts";
import { memoize } from "../../../../model/memoize.ts";
import type { ShaderStage } from "../../../../model/pipelines.ts";
import { Outcome, type RayBatch, RayKind } from "../../../../model/rays.ts";
import type { Candidate, ReplayedRays } from "../../../../replay/index.ts";
import type { Context, Version } from "./context.ts";
import { groupAt } from "./records.ts";
import { blasOf } from "./wording.ts";

const SAME_DISTANCE = 1e-4;

export interface GeometryCandidates {
  blas: Version;
  geometry: number;
  /** All that were offered. Of those behind the recorded hit, nothing more is known. */
  offered: number;
  accepted: number;
  rejected: number;
  /** The any-hit shaders that decided, or that may have. */
  shaders: Set<ShaderStage>;
  /** Set where some candidate went to code that is not known: a ray query's, or that of an unknown pipeline. */
  hasUnknownCode: boolean;
}

function fateOf(
  rays: RayBatch,
  { ray, instance, geometry, primitive, t }: Candidate,
): "accepted" | "rejected" | undefined {
  if (rays.outcome[ray] === Outcome.miss) return "rejected";
  if (rays.primitive[ray] === NONE) return rays.outcome[ray] === Outcome.hit ? "accepted" : undefined;
  if (rays.primitive[ray] === primitive && rays.geometry[ray] === geometry && rays.instance[ray] === instance)
    return "accepted";
  const isPassed = t < rays.t[ray] * (1 - SAME_DISTANCE) && !(rays.flags[ray] & RayFlag.terminateOnFirstHit);
  return isPassed ? "rejected" : undefined;
}

async function addCandidates(
  context: Context,
  found: Map<string, GeometryCandidates>,
  replayed: ReplayedRays,
): Promise<void> {
  const { rays, results, scene, captured, extraFlags } = replayed;
  if (!scene || !captured || !results.anyHitCandidates.some(Boolean)) return;
  const dispatch = context.capture.dispatches[rays.dispatch];
  const { stages, groups } = context.pipelineOf(dispatch) ?? {};
  const anyHitStages = stages?.filter(({ kind }) => kind === "any-hit") ?? [];
  const table = dispatch.bindingTables?.hit;
  const { sbtOffset, flags } = await context.instances(captured.tlasBuild);

  const accept = (candidate: Candidate): boolean | number => {
    const { ray, instance, geometry } = candidate;
    const fate = fateOf(rays, candidate);
    if (candidate.hitKind < HitKind.frontFacing)
      return fate === "accepted" && rays.t[ray] >= 0 ? rays.t[ray] : false;
    const blas = blasOf(context, captured, instance);
    const isForcedByRay = rays.flags[ray] & RayFlag.noOpaque;
    const isForcedByInstance = flags[instance] & InstanceFlag.forceNoOpaque;
    if (isForcedByRay || (blas.geometries[geometry].flags & GeometryFlag.opaque && !isForcedByInstance))
      return fate !== "rejected";
    const key = `${blas.structure}/${geometry}`;
    const tally = found.get(key) ?? {
      blas,
      geometry,
      offered: 0,
      accepted: 0,
      rejected: 0,
      shaders: new Set(),
      hasUnknownCode: false,
    };
    found.set(key, tally);
    tally.offered++;
    if (fate) tally[fate]++;
    const group =
      table && groups?.[groupAt(table, hitRecord(rays, ray, sbtOffset[instance], geometry)) ?? NONE];
    if (rays.kind[ray] === RayKind.query || !stages) tally.hasUnknownCode = true;
    else if (!group) for (const stage of anyHitStages) tally.shaders.add(stage);
    else if (group.anyHit !== undefined) tally.shaders.add(stages[group.anyHit]);
    return fate !== "rejected";
  };
  await scene.trace(rays, { accept, extraFlags });
}

export const anyHitCandidates = memoize(async (context: Context): Promise<GeometryCandidates[]> => {
  const { baseline, experiment } = context.workload;
  if (!baseline?.run.total.anyHitCandidates) return [];
  const found = new Map<string, GeometryCandidates>();
  await context.replay.run({
    sample: experiment?.sample,
    onRays: (replayed) => addCandidates(context, found, replayed),
  });
  return [...found.values()];
});
