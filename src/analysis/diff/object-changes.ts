// What became of each object, and how much of the whole change that explains.
import type { StructureIndex } from "../../model/common.ts";
import type { StructureType } from "../../model/structures.ts";
import { formatCount } from "../../model/units.ts";
import type { Resource } from "../advisor/findings.ts";
import { type Changes, compareFigures } from "./changes.ts";
import { type FigureName, type Figures, formatValue, sumFigures } from "./figures.ts";
import { matchObjects, type ObjectEvidence } from "./match-objects.ts";
import { type Match, SIDES, type Sides } from "./matching.ts";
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
  figures: Changes;
  /** Its change as a signed part of the larger of the two totals. */
  shares: Partial<Record<Resource, number>>;
  /** The weighted sum of the sizes of those shares, which orders the objects. */
  impact: number;
}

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

function describe(
  match: ObjectMatch,
  figures: Changes,
  sameFormat: boolean,
): Pick<ObjectChange, "status" | "notes"> {
  const { before, after } = match;
  if (before.length === 0) return { status: "added", notes: ["added"] };
  if (after.length === 0) return { status: "removed", notes: ["removed"] };
  const [was, is] = [before, after].map(
    (objects) => new Set(objects.flatMap(({ contentHashes }) => contentHashes)),
  );
  const sameContent = was.size === is.size && [...was].every((hash) => is.has(hash));
  const grew = Math.sign(figures.blasCount?.delta ?? 0);
  const status =
    sameContent || !grew || Math.min(was.size, is.size) > 1 ? undefined : grew > 0 ? "split" : "merged";
  const notes = [...traitNotes(match), ...countNotes(figures, status)];
  // A driver's dump orders and stores triangles its own way, so a hash says nothing across formats.
  const explained = status || figures.triangleCount?.delta || notes.some((note) => note.endsWith("opaque"));
  if (!sameContent && sameFormat && !explained) notes.unshift("other geometry");
  if (status === "split") notes.unshift(`split into ${formatCount(figures.blasCount?.after ?? 0)} BLASes`);
  if (status === "merged") notes.unshift(`merged from ${formatCount(figures.blasCount?.before ?? 0)} BLASes`);
  if (
    before.length === 1 &&
    after.length === 1 &&
    before[0].named &&
    after[0].named &&
    before[0].name !== after[0].name
  ) {
    notes.push(`was ${before[0].name}`);
  }
  return {
    status: status ?? (notes.length > 0 || figures.structureBytes?.delta ? "changed" : "same"),
    notes,
  };
}

export function compareObjects(before: Profile, after: Profile): ObjectChange[] {
  // Against a file without structures, every object would seem to have come or gone.
  if (before.objects.length === 0 || after.objects.length === 0) return [];
  const sameFormat = before.conditions.hasDriverTrees === after.conditions.hasDriverTrees;
  const changes = matchObjects(before.objects, after.objects).map((match): ObjectChange => {
    const figures = compareFigures(
      figuresOf(match.before, match.after, before.totals),
      figuresOf(match.after, match.before, after.totals),
    );
    const shares: ObjectChange["shares"] = {};
    let impact = 0;
    for (const { resource, figure, weight } of RESOURCES) {
      const delta = figures[figure]?.delta;
      const total = Math.max(before.totals[figure] ?? 0, after.totals[figure] ?? 0);
      if (delta === undefined || total === 0) continue;
      shares[resource] = delta / total;
      impact += (weight * Math.abs(delta)) / total;
    }
    const [names, structures] = [
      SIDES.map((side) => match[side].map(({ name }) => name)),
      SIDES.map((side) => match[side].flatMap(({ structures }) => structures)),
    ];
    return {
      type: (match.before[0] ?? match.after[0]).type,
      name: nameOf(match),
      ...describe(match, figures, sameFormat),
      matchedBy: match.by,
      names: { before: names[0], after: names[1] },
      structures: { before: structures[0], after: structures[1] },
      figures,
      shares,
      impact,
    };
  });
  return changes.sort((a, b) => b.impact - a.impact || b.notes.length - a.notes.length);
}
