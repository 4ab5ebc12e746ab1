import { unionOf } from "../../../../model/boxes.ts";
import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { capitalised } from "../../../../model/names.ts";
import { boxArea } from "../../../../model/space.ts";
import { counted, formatCount } from "../../../../model/units.ts";
import { MAX_MERGED_PRIMITIVES } from "../../../what-if/edits.ts";
import type { WhatIf } from "../../../what-if/types.ts";
import type { Culprit } from "../../findings.ts";
import type { Context } from "../support/context.ts";
import { modelsInParts, overlappingSets, piles } from "../support/overlaps.ts";
import { exactRepeats, movingBlases, type Placed, placements } from "../support/placements.ts";
import { judged, mayBeWorthPricing, pricedTogether, type Verdict } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { instanceCulprit, measured, structureCulprit, titles } from "../support/wording.ts";
import type { Layout } from "../support/workload.ts";

// Every pair is compared, so only the costliest instances are.
const COMPARED_INSTANCES = 1500;
/** Fewer instances than this are reported only by what merging them saves. */
const CROWD = 4;
const MAX_PRICED_PRIMITIVES = 1_000_000;
/** Merging the instances of one BLAS copies its mesh for each. Past this, the memory is not worth it. */
const MAX_COPIED_PRIMITIVES = 100_000;

type Scene = Layout & { placed: Placed[] };

const workOf = (placed: readonly Placed[]): number => sumOf(placed, ({ work }) => work);
const primitivesOf = (placed: readonly Placed[]): number => sumOf(placed, ({ blas }) => blas.primitiveCount);
const numbersOf = (placed: readonly Placed[]): number[] => placed.map(({ instance }) => instance);
const costliestFirst = (sets: readonly Placed[][]): Placed[][] =>
  sets
    .map((set) => set.toSorted((a, b) => b.work - a.work || b.area - a.area))
    .sort((a, b) => workOf(b) - workOf(a) || b.length - a.length);

interface Proposal extends Omit<Verdict, "touched"> {
  members: Placed[];
  objects: Culprit[];
  subject: Observation["subject"];
  whatIf: WhatIf;
  builtPrimitives: number;
  isCrowd: boolean;
}

async function observe(context: Context, { placed }: Scene, proposal: Proposal): Promise<Observation[]> {
  const { members, objects, subject, whatIf, builtPrimitives, isCrowd, ...verdict } = proposal;
  const { workload } = context;
  const cost = workload.shareOf(workOf(members));
  const isPriced = mayBeWorthPricing(cost) && builtPrimitives <= MAX_PRICED_PRIMITIVES;
  const saving = isPriced ? await workload.price(whatIf, builtPrimitives) : undefined;
  const touched = isCrowd ? (cost?.share ?? primitivesOf(members) / primitivesOf(placed)) : 0;
  return judged(
    { ...verdict, touched },
    { objects, subject, cost, saving },
    builtPrimitives <= MAX_MERGED_PRIMITIVES ? whatIf : undefined,
  );
}

/** How many of their boxes a ray meets on average, if it meets the box around a set. */
function depthOf(sets: readonly Placed[][]): string {
  const outerArea = sumOf(sets, (set) => boxArea(unionOf(set.map(({ box }) => box))));
  return (sumOf(sets.flat(), ({ area }) => area) / outerArea).toFixed(1);
}

function mergeSets(context: Context, { tlas, scene }: Scene, sets: Placed[][]): Proposal {
  const members = sets.flat();
  const objects = members.map(({ instance }) => instanceCulprit(context, scene, instance));
  const largest = members.reduce((most, one) =>
    one.blas.primitiveCount > most.blas.primitiveCount ? one : most,
  );
  const isOneSet = sets.length === 1;
  const whom = isOneSet ? `these ${formatCount(members.length)}` : "each set";
  return {
    members,
    objects,
    subject: isOneSet ? structureCulprit(context, largest.blas) : undefined,
    whatIf: {
      kind: "merge",
      instances: numbersOf(members),
      sets: isOneSet ? undefined : sets.map(numbersOf),
      tlas,
    },
    builtPrimitives: primitivesOf(members),
    isCrowd: sets.some(({ length }) => length >= CROWD),
    message:
      `${capitalised(titles(objects))} ${isOneSet ? "overlap" : `overlap in ${formatCount(sets.length)} sets`}. ` +
      `A ray through ${isOneSet ? "their common box" : "the box of a set"} meets ${depthOf(sets)} of their boxes ` +
      "on average, and searches each from its root.",
    evidence: [
      measured("overlapping instances", members.length),
      measured("primitives in them", primitivesOf(members)),
    ],
    fix: `Build ${whom} as one BLAS, with a geometry for each material. Leave out any that must move.`,
    assetFix: `Join ${isOneSet ? "them" : "those that overlap"} into one mesh, and keep their materials.`,
  };
}

function dropRepeats(context: Context, { tlas, scene }: Scene, pile: Placed[], repeats: Placed[]): Proposal {
  const objects = pile.map(({ instance }) => instanceCulprit(context, scene, instance));
  return {
    members: pile,
    objects,
    subject: objects[0],
    whatIf: { kind: "drop", instances: numbersOf(repeats), tlas },
    builtPrimitives: 0,
    isCrowd: true,
    message: `${capitalised(titles(objects))} have the same transform, and a ray searches each of them.`,
    evidence: [measured("overlapping instances", pile.length)],
    fix: `Leave out the ${counted(repeats.length, "exact repeat")} of another instance.`,
    assetFix: "Delete all copies but one.",
  };
}

function joinParts(context: Context, { tlas }: Scene, models: Placed[][][]): Proposal {
  const parts = costliestFirst(models.flat());
  const blases = parts.map(([{ blas }]) => blas);
  const objects = blases.map((blas) => structureCulprit(context, blas));
  const copies = sumOf(models, ([part]) => part.length);
  const whole = models.length === 1 ? "one model" : `${formatCount(models.length)} models`;
  return {
    members: parts.flat(),
    objects,
    subject: "parts",
    whatIf: { kind: "join", structures: blases.map(({ structure }) => structure), tlas },
    builtPrimitives: sumOf(blases, (blas) => blas.primitiveCount),
    isCrowd: models.some(({ length }) => length >= CROWD),
    message:
      `${capitalised(titles(objects))} are overlapping parts of ${whole}, placed ${formatCount(copies)} times ` +
      "with an instance for each part. A ray searches each part from its root.",
    evidence: [measured("instances", parts.flat().length), measured("instances needed", copies)],
    fix: `Build ${models.length === 1 ? "the" : "each"} model as one BLAS, with a geometry for each part, and go on instancing it.`,
    assetFix:
      "Join the parts of the model into one mesh, and keep their materials. Its copies stay instances.",
  };
}

/** For instances that are alike in mask and flags. A mesh that is instanced is never baked into another. */
function propose(context: Context, layout: Scene, alike: Placed[], moving: ReadonlySet<number>): Proposal[] {
  const uses = new Map(groupsOf(layout.placed, ({ blas }) => blas).map((all) => [all[0].blas, all.length]));
  const isShared = ({ blas }: Placed): boolean => uses.get(blas) !== 1;
  const isFixed = ({ blas }: Placed): boolean => !moving.has(blas.structure);
  const compared = alike.slice(0, COMPARED_INSTANCES);
  const sets = overlappingSets(compared.filter((one) => !isShared(one) && isFixed(one)));
  const stacks: Proposal[] = [];
  for (const pile of groupsOf(compared.filter(isShared), ({ blas }) => blas).flatMap(piles)) {
    // An object that was added once too often is left to `duplicate-instance`.
    if (pile.length < CROWD) continue;
    const repeats = exactRepeats(layout.scene, pile);
    if (repeats.length === pile.length - 1) stacks.push(dropRepeats(context, layout, pile, repeats));
    else if (isFixed(pile[0]) && primitivesOf(pile) <= MAX_COPIED_PRIMITIVES) sets.push(pile);
  }
  const rigid = alike.filter((one) => isShared(one) && context.isWrittenOnce(one.blas));
  const models = modelsInParts(
    layout.scene,
    groupsOf(rigid, ({ blas }) => blas),
  );
  return [
    ...pricedTogether(costliestFirst(sets)).map((some) => mergeSets(context, layout, some)),
    ...(models.length > 0 ? [joinParts(context, layout, models)] : []),
    ...stacks.slice(0, CROWD),
  ];
}

export const instanceOverlap: Rule = {
  id: "instance-overlap",
  summary: "Instances fill the same space, so rays enter them all",
  needs: ["scene"],
  yieldsTo: ["empty-instance-box"],
  async find(context) {
    const observations: Observation[] = [];
    for (const layout of await placements(context)) {
      const { mask, flags } = layout.scene.instances;
      const moving = await movingBlases(context, layout.tlas);
      const meshes = layout.placed.filter(
        ({ blas, instance }) =>
          mask[instance] !== 0 && blas.geometries.every(({ kind }) => kind === "triangles"),
      );
      // Levels of detail and shadow proxies share their space on purpose, and are told apart by their masks.
      for (const alike of groupsOf(meshes, ({ instance }) => mask[instance] * 256 + flags[instance])) {
        for (const proposal of propose(context, layout, alike, moving))
          observations.push(...(await observe(context, layout, proposal)));
      }
    }
    return observations;
  },
};
