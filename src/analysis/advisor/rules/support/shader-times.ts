// What the rules about time share: the profile of each pass, and its shaders as culprits.

import { groupsOf, sumOf } from "../../../../model/collections.ts";
import type { DispatchIndex } from "../../../../model/common.ts";
import { memoize } from "../../../../model/memoize.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import {
  type DispatchProfile,
  DispatchProfiler,
  type FramePart,
  frameParts,
  type ObjectProfile,
  type PassSplit,
  type ProfilePart,
  passWeights,
  splitsOf,
  type TimeShare,
} from "../../../profile/index.ts";
import type { Culprit, Share } from "../../findings.ts";
import type { Context } from "./context.ts";
import type { Observation, RayWatcher } from "./rule.ts";
import { dispatchCulprit, structureCulprit } from "./wording.ts";

/** Margins are 95% intervals. A finding must outlast this many, so that a busy machine causes none. */
const SURE_MARGINS = 1.5;

export const splitsIn = memoize(({ capture }: Context): PassSplit[] => splitsOf(capture));
export const partsIn = memoize((context: Context): FramePart[] => frameParts(splitsIn(context)));
/** What each pass weighs in the frame's time. */
export const weightsIn = memoize((context: Context): number[] => passWeights(splitsIn(context)));

export function sureShare({ share, margin = 0 }: Pick<TimeShare, "share" | "margin">): number {
  return share - SURE_MARGINS * margin;
}

export function timeShare(share: number): Share {
  return { resource: "time", share, provenance: "measured" };
}

/** The sum of some shares of passes, as a share of the frame. */
export function inFrame(rows: readonly (TimeShare & { weight: number })[]): {
  share: number;
  margin: number;
} {
  return {
    share: sumOf(rows, ({ share, weight }) => share * weight),
    margin: Math.sqrt(sumOf(rows, ({ margin = 0, weight }) => (margin * weight) ** 2)),
  };
}

export function shaderCulprit(
  { capture }: Context,
  name: string,
  dispatch: DispatchIndex | undefined,
): Culprit {
  return { kind: "shader", name, dispatch, pipelineHash: capture.dispatches[dispatch ?? -1]?.pipelineHash };
}

/** One shader, in all the passes that run it. */
export interface TimedShader extends Required<Pick<TimeShare, "share" | "margin">> {
  kind: ProfilePart["kind"];
  culprit: Culprit;
  /** The pass in which it costs most, and its figures there. */
  pass: PassSplit;
  part: ProfilePart;
}

/** Costliest first. */
export function timedShaders(context: Context): TimedShader[] {
  const weights = weightsIn(context);
  const rows = splitsIn(context).flatMap((pass, at) =>
    pass.parts.flatMap((part) =>
      part.kind === "traversal" ? [] : { ...part, part, pass, weight: weights[at] },
    ),
  );
  rows.sort((a, b) => b.share * b.weight - a.share * a.weight);
  const shaders = groupsOf(rows, ({ kind, name }) => `${kind} ${name}`).map((alike) => {
    const [{ kind, name, part, pass }] = alike;
    return { kind, culprit: shaderCulprit(context, name, pass.dispatch), pass, part, ...inFrame(alike) };
  });
  return shaders.sort((a, b) => b.share - a.share);
}

/** `the closest-hit shader "mesh.rchit"`, without the article. */
export function shaderTitle({ kind, name }: Pick<ProfilePart, "kind" | "name">): string {
  return name.startsWith(kind)
    ? `shader "${name}"`
    : `${kind === "raygen" ? "ray generation" : kind} shader "${name}"`;
}

export function passTitle(context: Context, dispatch: DispatchIndex): string {
  const { name } = dispatchCulprit(context, dispatch);
  return name === `dispatch ${dispatch}` ? name : `"${name}"`;
}

export function objectCulprit(
  context: Context,
  { structure, geometry }: ObjectProfile,
  dispatch: DispatchIndex,
): Culprit[] {
  const build = context.history.buildAt(structure, context.capture.dispatches[dispatch].sequence);
  if (build === undefined) return [];
  const version = context.versions[build];
  const isPart = geometry !== undefined && version.geometries.length > 1;
  return [{ ...structureCulprit(context, version), ...(isPart && { geometry, isPart }) }];
}

/** Takes each batch once, however many rules pass it on. */
const sharedProfiles = memoize(({ capture }: Context) => {
  const profilers = capture.dispatches.map(
    ({ clock }, index) => clock && new DispatchProfiler(capture, index),
  );
  let last: RayBatch | undefined;
  let profiles: Promise<DispatchProfile[]> | undefined;
  return {
    add(batch: RayBatch): void {
      if (batch !== last) profilers[batch.dispatch]?.add(batch);
      last = batch;
    },
    finish: () => (profiles ??= Promise.all(profilers.flatMap((profiler) => profiler?.finish() ?? []))),
  };
});

/** For a rule that needs the times of objects. It gets the profiles of the timed dispatches. */
export function watchProfiles(
  context: Context,
  judge: (profiles: DispatchProfile[]) => Observation[],
): RayWatcher {
  const shared = sharedProfiles(context);
  return { add: shared.add, finish: async () => judge(await shared.finish()) };
}

/** The objects that hold most of a shader's time in its costliest pass. */
export function mainObjects(
  context: Context,
  profiles: readonly DispatchProfile[],
  { pass, part }: TimedShader,
): Culprit[] {
  const { dispatch, objects = [] } = profiles.find((profile) => profile.dispatch === pass.dispatch) ?? {};
  const main = objects.filter(({ stage, share }) => stage === part.stage && share >= part.share / 4);
  return dispatch === undefined ? [] : main.flatMap((object) => objectCulprit(context, object, dispatch));
}
