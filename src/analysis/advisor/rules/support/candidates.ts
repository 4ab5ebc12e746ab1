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
  /** Whether instance flags forced it not to be opaque, and whether the geometry itself is flagged opaque. */
  isForced: boolean;
  isFlagged: boolean;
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
  if (rays.primitive[ray] === NONE) return undefined;
  if (rays.primitive[ray] === primitive && rays.geometry[ray] === geometry && rays.instance[ray] === instance)
    return "accepted";
  const isPassed = t < rays.t[ray] * (1 - SAME_DISTANCE) && !(rays.flags[ray] & RayFlag.terminateOnFirstHit);
  return isPassed ? "rejected" : undefined;
}

/** A hit that no shader saw, as that of a shadow ray. Any candidate on its way may have been the one to stop it. */
function hasUnseenHit(rays: RayBatch, ray: number): boolean {
  return rays.outcome[ray] === Outcome.hit && rays.primitive[ray] === NONE;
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

  /** For each ray with an unseen hit: what each of its candidates belongs to. */
  const suspects = new Map<number, (GeometryCandidates | undefined)[]>();

  const tallyOf = ({ ray, instance, geometry, hitKind }: Candidate): GeometryCandidates | undefined => {
    if (hitKind < HitKind.frontFacing || rays.flags[ray] & RayFlag.noOpaque) return undefined;
    const blas = blasOf(context, captured, instance);
    const isForced = (flags[instance] & InstanceFlag.forceNoOpaque) !== 0;
    const key = `${blas.structure}/${geometry}/${isForced}`;
    const tally = found.get(key) ?? {
      blas,
      geometry,
      isForced,
      isFlagged: (blas.geometries[geometry].flags & GeometryFlag.opaque) !== 0,
      offered: 0,
      accepted: 0,
      rejected: 0,
      shaders: new Set(),
      hasUnknownCode: false,
    };
    found.set(key, tally);
    const group =
      table && groups?.[groupAt(table, hitRecord(rays, ray, sbtOffset[instance], geometry)) ?? NONE];
    if (rays.kind[ray] === RayKind.query || !stages) tally.hasUnknownCode = true;
    else if (!group) for (const stage of anyHitStages) tally.shaders.add(stage);
    else if (group.anyHit !== undefined) tally.shaders.add(stages[group.anyHit]);
    return tally;
  };

  const accept = (candidate: Candidate): boolean | number => {
    const { ray } = candidate;
    const tally = tallyOf(candidate);
    if (hasUnseenHit(rays, ray)) {
      const met = suspects.get(ray) ?? [];
      suspects.set(ray, met);
      if (met.push(tally) <= Math.max(rays.anyHitCount[ray], 1) && tally) tally.offered++;
      return false;
    }
    const fate = fateOf(rays, candidate);
    if (candidate.hitKind < HitKind.frontFacing)
      return fate === "accepted" && rays.t[ray] >= 0 ? rays.t[ray] : false;
    if (tally) tally.offered++;
    if (tally && fate) tally[fate]++;
    return fate !== "rejected";
  };
  const opaqueHits = await scene.trace(rays, { accept, extraFlags });
  for (const [ray, [only, ...others]] of suspects)
    if (only && others.length === 0 && opaqueHits.instance[ray] === NONE) only.accepted++;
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
