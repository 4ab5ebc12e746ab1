// The figures of one capture that a budget needs.

import type { Capture } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { emptyCost } from "../../replay/results.ts";
import { addFigures, FIGURES, type Figures } from "../diff/figures.ts";
import { type PassProfile, type Profile, profileCapture } from "../diff/profile.ts";
import { costFigures } from "../diff/traversal.ts";
import { countRays, type GroupOptions, type RayGroup, sumGroups } from "../paths/groups.ts";
import { PATH_KINDS } from "../paths/kinds.ts";
import { siteNames } from "../paths/site-names.ts";
import { type Budget, isTime, type Limit } from "./read.ts";
import type { BudgetProfile } from "./subjects.ts";

function namesOf({ kind, bounce, source }: RayGroup): string[] {
  const atBounce = bounce === undefined ? [] : [`bounce ${bounce}`, `${kind}/bounce ${bounce}`];
  return [kind ?? [], atBounce, source ?? []].flat();
}

/** `shadow`, `bounce 2`, `shadow/bounce 2` and `camera.rgen:47`, with their figures per frame. */
async function profileRays(capture: Capture, options: GroupOptions): Promise<PassProfile[]> {
  const { dispatches, origin } = capture;
  if (!dispatches.some(({ rayCount }) => rayCount > 0)) return [];
  const replay = dispatches.some(({ tlasBuilds }) => tlasBuilds.length > 0) ? options.replay : undefined;
  // A kind or site that traced nothing has a count of 0, which a floor can catch.
  const always = [...PATH_KINDS, ...dispatches.flatMap((_, dispatch) => siteNames(capture, dispatch))];
  const named = new Map<string, RayGroup[]>(always.map((name) => [name, []]));
  for (const group of await countRays(capture, { ...options, replay }))
    for (const name of namesOf(group)) named.get(name)?.push(group) ?? named.set(name, [group]);
  return [...named].map(([name, groups]) => {
    const { rayCount, hitCount, anyHitCount, intersectionCount, driverSteps, modelled } = sumGroups(groups);
    const own = { rayCount, hitCount, anyHitCount, intersectionCount, driverSteps };
    const figures: Figures = {};
    addFigures(
      figures,
      { ...own, ...(replay && costFigures(modelled ?? emptyCost())) },
      1 / (origin.frames?.length || 1),
    );
    if (figures.work !== undefined && figures.rayCount) figures.workPerRay = figures.work / figures.rayCount;
    return { name, figures };
  });
}

/** A shader that never ran has a share of 0. Of several with one name, the longest counts. */
function profileShaders({ pipelines, parts }: Profile): PassProfile[] {
  const isTimed = parts.length > 0;
  const shaders = groupBy(
    pipelines.flatMap((pipeline) => pipeline.shaders),
    ({ name }) => name,
  );
  return [...new Set([...shaders.keys(), ...parts.map(({ name }) => name)])].map((name) => {
    const counts = (shaders.get(name) ?? []).flatMap(({ instructionCount }) => instructionCount ?? []);
    const share = sumOf(parts, (part) => (part.name === name ? part.share : 0));
    // Shaders that have nothing to do with rays are neither read nor timed.
    const isKnown = counts.length > 0 || share > 0;
    return {
      name,
      figures: {
        instructionCount: counts.length > 0 ? Math.max(...counts) : undefined,
        share: isTimed && isKnown ? share : undefined,
      },
    };
  });
}

function isModelled({ figure }: Limit): boolean {
  return !isTime(figure) && (FIGURES[figure].source === "replay" || figure === "driverSteps");
}

/** Goes by all rays, and replays them only for limits that need it. */
export async function profileForBudget(
  capture: Capture,
  { limits }: Budget,
  { replay, onProgress }: Pick<GroupOptions, "replay" | "onProgress">,
): Promise<BudgetProfile> {
  const optionsFor = (some: readonly Limit[]): GroupOptions => ({
    replay: some.some(isModelled) ? replay : undefined,
    onProgress,
  });
  const onRays = limits.filter(({ scope }) => scope === "rays");
  const profile = await profileCapture(capture, optionsFor(limits.filter(({ scope }) => scope !== "rays")));
  return {
    ...profile,
    shaders: profileShaders(profile),
    rays: onRays.length > 0 ? await profileRays(capture, optionsFor(onRays)) : undefined,
    // Last, as reading rays can find damage.
    warnings: capture.warnings,
  };
}
