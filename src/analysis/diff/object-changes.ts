// What became of each object, and how much of the whole change that explains.

import { sumOf } from "../../model/collections.ts";
import type { StructureIndex } from "../../model/common.ts";
import type { StructureType } from "../../model/structures.ts";
import { formatCount } from "../../model/units.ts";
import type { Resource } from "../advisor/findings.ts";
import { type Changes, compareFigures } from "./changes.ts";
import { type FigureName, type Figures, formatValue, sumFigures } from "./figures.ts";
import { compareBuilds } from "./inputs/builds.ts";
import { changeOfPairs, type InputChange } from "./inputs/input-change.ts";
import { compareInstances } from "./inputs/instances.ts";
import { matchObjects, type ObjectEvidence } from "./match-objects.ts";
import { isOneToOne, type Match, SIDES, type Sides } from "./matching.ts";
import type { ObjectProfile, Trait } from "./objects.ts";
import type { Profile } from "./profile.ts";

/** `same` is about the object itself. Its work may still change, with the rays that reach it. */
export type ObjectStatus = "added" | "removed" | "split" | "merged" | "changed" | "same";

export interface ObjectChange {
  type: StructureType;
  /** A debug name from the side with fewer parts, where there is one. */
  name: string;
  status: ObjectStatus;
  matchedBy?: ObjectEvidence;
  names: Sides<string[]>;
  structures: Sides<StructureIndex[]>;
  /** What is different about it, in a few words each. */
  notes: string[];
  /** Each thing that the program passed differently for it. */
  inputs: InputChange[];
  /** Whether its own change can explain that of its work. Otherwise other rays reach it, or reach it in another order. */
  ownsWork: boolean;
  figures: Changes;
  /** Its change as a signed part of the larger of the two totals. */
  shares: Partial<Record<Resource, number>>;
  /** The weighted sum of the sizes of those shares that are its own doing, which orders the objects. */
  impact: number;
}

/** The inputs that decide what a ray hits, and those that decide what happens after a hit. */
const SHARED_INPUTS = ["presence", "geometry", "transform", "hit shaders", "record data"];
export const HIT_INPUTS = ["mask", "instance flags", "geometry flags", "instances", ...SHARED_INPUTS];
export const SHADING_INPUTS = ["table offset", "custom index", ...SHARED_INPUTS];
const WORK_INPUTS = [...HIT_INPUTS, "build flags", "refits"];

const RESOURCES: readonly { resource: Resource; figure: FigureName; weight: number }[] = [
  { resource: "work", figure: "work", weight: 1 },
  { resource: "memory", figure: "structureBytes", weight: 0.5 },
  { resource: "build", figure: "builtPrimitiveCount", weight: 0.25 },
];

const NOTED_COUNTS = {
  blasCount: "BLASes",
  triangleCount: "triangles",
  aabbCount: "AABBs",
  instanceCount: "instances",
  buildCount: "builds",
  updateCount: "updates",
};

type ObjectMatch = Match<ObjectProfile, ObjectEvidence>;

/** An object that is not there costs nothing, of whatever its capture can measure. */
function figuresOf(
  objects: readonly ObjectProfile[],
  counterparts: readonly ObjectProfile[],
  totals: Figures,
): Figures {
  if (objects.length > 0) return sumFigures(objects.map(({ figures }) => figures));
  const names = Object.keys(counterparts[0].figures) as FigureName[];
  return Object.fromEntries(names.flatMap((name) => (totals[name] === undefined ? [] : [[name, 0]])));
}

function nameOf({ before, after }: ObjectMatch): string {
  const candidates = before.length < after.length ? [...before, ...after] : [...after, ...before];
  return (candidates.find(({ named }) => named) ?? candidates[0]).name;
}

function traitNotes({ before, after }: ObjectMatch): string[] {
  return (Object.keys(before[0].traits) as Trait[]).flatMap((trait) => {
    if (after[0].traits[trait] === undefined) return [];
    const [was, is] = [before, after].map((objects) => objects.every(({ traits }) => traits[trait]));
    return was === is ? [] : `${is ? "now" : "no longer"} ${trait}`;
  });
}

function countNotes(figures: Changes, status: ObjectStatus | undefined): string[] {
  return Object.entries(NOTED_COUNTS).flatMap(([name, noun]) => {
    const { before = 0, after = 0, delta } = figures[name as FigureName] ?? {};
    // The parts of a split, like copies, bring their builds with them.
    const followsParts =
      name === "blasCount" ? status : delta === figures.blasCount?.delta || figures.blasCount?.delta;
    if (!delta || followsParts) return [];
    return `${formatValue(before, "count")} → ${formatValue(after, "count")} ${noun}`;
  });
}

function isSameSet(match: ObjectMatch, hashes: "contentHashes" | "shapeHashes"): boolean {
  const [was, is] = SIDES.map((side) => new Set(match[side].flatMap((object) => object[hashes])));
  return was.size === is.size && [...was].every((hash) => is.has(hash));
}

function regrouping(match: ObjectMatch, figures: Changes): "split" | "merged" | undefined {
  const contentCounts = SIDES.map(
    (side) => new Set(match[side].flatMap(({ contentHashes }) => contentHashes)).size,
  );
  const grew = figures.blasCount?.delta ?? 0;
  if (!grew || isSameSet(match, "contentHashes") || Math.min(...contentCounts) > 1) return undefined;
  return grew > 0 ? "split" : "merged";
}

function inputsOf(
  match: ObjectMatch,
  figures: Changes,
  isRegrouped: boolean,
  sameFormat: boolean,
): InputChange[] {
  const { before, after } = match;
  const counts = (input: string, pair: readonly [number | undefined, number | undefined]): InputChange[] =>
    changeOfPairs(input, [pair], () => `its ${input}`, formatCount);
  const refitsOf = (objects: readonly ObjectProfile[]): number =>
    sumOf(objects, ({ refitCount }) => refitCount);
  const placementsOf = (objects: readonly ObjectProfile[]) => objects.flatMap(({ placements }) => placements);
  // A driver's dump orders and stores triangles its own way, so a hash says nothing across formats.
  const isReshaped = sameFormat ? !isSameSet(match, "shapeHashes") : figures.triangleCount?.delta;
  return [
    ...compareInstances(placementsOf(before), placementsOf(after), isRegrouped),
    ...(isReshaped ? [{ input: "geometry", text: "its geometry changed" }] : []),
    ...(isRegrouped
      ? []
      : counts("instances", [figures.instanceCount?.before, figures.instanceCount?.after])),
    ...compareBuilds(
      before.flatMap(({ builds }) => builds),
      after.flatMap(({ builds }) => builds),
    ),
    ...(sameFormat ? counts("refits", [refitsOf(before), refitsOf(after)]) : []),
  ];
}

/** Inputs that other notes do not already tell of. */
function inputNotes(inputs: readonly InputChange[], told: readonly string[]): string[] {
  const toldBy: Record<string, RegExp> = {
    geometry: /^(split|merged)|(triangles|AABBs)$/,
    instances: /(instances|BLASes)$/,
    "geometry flags": /opaque$/,
    "build flags": /(updatable|compacted)$| built for /,
    refits: /refitted$/,
  };
  return inputs.flatMap(({ input, before, after, count = 1 }) => {
    if (told.some((note) => toldBy[input]?.test(note))) return [];
    const times = count > 1 ? ` (${formatCount(count)}×)` : "";
    if (input === "transform") return `moved${times}`;
    return before === undefined ? `other ${input}${times}` : `${input} ${before} → ${after}${times}`;
  });
}

function describe(
  match: ObjectMatch,
  figures: Changes,
  sameFormat: boolean,
): Pick<ObjectChange, "status" | "notes" | "inputs"> {
  const { before, after } = match;
  if (before.length === 0 || after.length === 0) {
    const status = before.length === 0 ? "added" : "removed";
    return { status, notes: [status], inputs: [{ input: "presence", text: `it was ${status}` }] };
  }
  const status = regrouping(match, figures);
  const told = [...traitNotes(match), ...countNotes(figures, status)];
  if (status === "split") told.unshift(`split into ${formatCount(figures.blasCount?.after ?? 0)} BLASes`);
  if (status === "merged") told.unshift(`merged from ${formatCount(figures.blasCount?.before ?? 0)} BLASes`);
  const inputs = inputsOf(match, figures, status !== undefined, sameFormat);
  const notes = [...inputNotes(inputs, told), ...told];
  if (isOneToOne(match) && before[0].named && after[0].named && before[0].name !== after[0].name)
    notes.push(`was ${before[0].name}`);
  return {
    status: status ?? (notes.length > 0 || figures.structureBytes?.delta ? "changed" : "same"),
    notes,
    inputs,
  };
}

export function compareObjects(before: Profile, after: Profile): ObjectChange[] {
  // Against a file without structures, every object would seem to have come or gone.
  if (before.objects.length === 0 || after.objects.length === 0) return [];
  const sameFormat = before.conditions.hasDriverTrees === after.conditions.hasDriverTrees;
  // A driver may build another tree from the same inputs.
  const hasDriverTrees = before.conditions.hasDriverTrees || after.conditions.hasDriverTrees;
  const changes = matchObjects(before.objects, after.objects).map((match): ObjectChange => {
    const figures = compareFigures(
      figuresOf(match.before, match.after, before.totals),
      figuresOf(match.after, match.before, after.totals),
    );
    const description = describe(match, figures, sameFormat);
    const ownsWork = hasDriverTrees || description.inputs.some(({ input }) => WORK_INPUTS.includes(input));
    const shares: ObjectChange["shares"] = {};
    let impact = 0;
    for (const { resource, figure, weight } of RESOURCES) {
      const delta = figures[figure]?.delta;
      const total = Math.max(before.totals[figure] ?? 0, after.totals[figure] ?? 0);
      if (delta === undefined || total === 0) continue;
      shares[resource] = delta / total;
      if (resource !== "work" || ownsWork) impact += (weight * Math.abs(delta)) / total;
    }
    const [names, structures] = [
      SIDES.map((side) => match[side].map(({ name }) => name)),
      SIDES.map((side) => match[side].flatMap(({ structures }) => structures)),
    ];
    return {
      type: (match.before[0] ?? match.after[0]).type,
      name: nameOf(match),
      ...description,
      ownsWork,
      matchedBy: match.by,
      names: { before: names[0], after: names[1] },
      structures: { before: structures[0], after: structures[1] },
      figures,
      shares,
      impact,
    };
  });
  const workOf = ({ shares }: ObjectChange): number => Math.abs(shares.work ?? 0);
  return changes.sort(
    (a, b) => b.impact - a.impact || b.notes.length - a.notes.length || workOf(b) - workOf(a),
  );
}
