import { unionOf } from "../../../../model/boxes.ts";
import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { boxArea, sharedArea } from "../../../../model/space.ts";
import { counted } from "../../../../model/units.ts";
import type { WhatIf } from "../../../what-if/types.ts";
import type { Context } from "../support/context.ts";
import { exactRepeats, type Placed, placements } from "../support/placements.ts";
import { judged, mayBeWorthPricing } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { capitalised, instanceCulprit, measured, titles } from "../support/wording.ts";
import type { Layout } from "../support/workload.ts";

// Every pair is compared, so only the costliest instances are.
const COMPARED_INSTANCES = 1500;
/** Two boxes overlap heavily if a ray that meets the larger meets their common part this often. */
const HEAVY_OVERLAP = 0.5;
/** Among so many, less overlap of each pair adds up to as much. */
const THRONG = 12;
const THRONG_OVERLAP = 0.15;
/** Fewer instances than this are a warning only by what merging them saves. */
const CROWD = 4;
const MAX_GROUPS = 4;
const MAX_MERGED_PRIMITIVES = 500_000;

function findGroups(placed: readonly Placed[]): Placed[][] {
  const free = new Set(placed);
  const groups: Placed[][] = [];
  for (const leader of free) {
    const overlaps =
      (least: number) =>
      ({ box, area }: Placed): boolean =>
        sharedArea(leader.box, box) > least * Math.max(leader.area, area);
    const near = [...free].filter(overlaps(THRONG_OVERLAP));
    const group = near.length >= THRONG ? near : near.filter(overlaps(HEAVY_OVERLAP));
    for (const member of group) free.delete(member);
    if (group.length > 1) groups.push(group);
  }
  const workOfGroup = (group: Placed[]): number => sumOf(group, ({ work }) => work);
  return groups.sort((a, b) => workOfGroup(b) - workOfGroup(a) || b.length - a.length);
}

async function observe(
  context: Context,
  { tlas, scene }: Layout,
  group: Placed[],
  allPrimitives: number,
): Promise<Observation[]> {
  const { workload } = context;
  const numbersOf = (some: Placed[]): number[] => some.map(({ instance }) => instance);
  const repeats = exactRepeats(scene, group);
  const isStack = repeats.length === group.length - 1;
  // An object that was added once too often is left to `duplicate-instance`.
  if (isStack && group.length < CROWD) return [];

  const primitives = sumOf(group, ({ blas }) => blas.primitiveCount);
  const cost = workload.shareOf(sumOf(group, ({ work }) => work));
  const whatIf: WhatIf = isStack
    ? { kind: "drop", instances: numbersOf(repeats), tlas }
    : { kind: "merge", instances: numbersOf(group), tlas };
  const built = isStack ? 0 : primitives;
  const saving =
    mayBeWorthPricing(cost) && built <= MAX_MERGED_PRIMITIVES
      ? await workload.price(whatIf, built)
      : undefined;
  const objects = group.map(({ instance }) => instanceCulprit(context, scene, instance));
  const whole = unionOf(group.map(({ box }) => box));
  const depth = sumOf(group, ({ area }) => area) / boxArea(whole);
  const fixes = [
    repeats.length > 0 && `Leave out the ${counted(repeats.length, "exact repeat")} of another instance.`,
    !isStack &&
      "Build the instances as one BLAS, with a geometry for each material. Parts that move on their own are better cut so that their boxes lie apart.",
  ];
  const verdict = {
    message:
      `${capitalised(titles(objects))} fill much the same space. ` +
      `A ray that crosses it meets ${depth.toFixed(1)} of their boxes on average, and searches each from its root.`,
    evidence: [measured("overlapping instances", group.length), measured("primitives in them", primitives)],
    fix: fixes.filter(Boolean).join(" "),
    touched: group.length >= CROWD ? (cost?.share ?? primitives / allPrimitives) : 0,
  };
  return judged(verdict, { objects, cost, saving });
}

export const instanceOverlap: Rule = {
  id: "instance-overlap",
  summary: "Instances fill the same space, so rays enter them all",
  needs: ["scene"],
  yieldsTo: ["empty-instance-box"],
  async find(context) {
    const observations: Observation[] = [];
    for (const layout of await placements(context)) {
      const { scene, placed } = layout;
      const { mask } = scene.instances;
      const meshes = placed.filter(
        ({ blas, instance }) =>
          mask[instance] !== 0 && blas.geometries.every(({ kind }) => kind === "triangles"),
      );
      // Levels of detail and shadow proxies share their space on purpose, and are told apart by their masks.
      const alike = groupsOf(meshes.slice(0, COMPARED_INSTANCES), ({ instance }) => mask[instance]);
      const allPrimitives = sumOf(placed, ({ blas }) => blas.primitiveCount);
      for (const group of alike.flatMap((some) => findGroups(some).slice(0, MAX_GROUPS))) {
        observations.push(...(await observe(context, layout, group, allPrimitives)));
      }
    }
    return observations;
  },
};
