// Culprits, evidence and sentences, so that all rules name things alike.

import { groupsOf } from "../../../../model/collections.ts";
import { type DispatchIndex, hex64, type Provenance } from "../../../../model/common.ts";
import { capitalised, listedNames } from "../../../../model/names.ts";
import type { Pipeline } from "../../../../model/pipelines.ts";
import { structureName } from "../../../../model/scene.ts";
import { counted, formatCount } from "../../../../model/units.ts";
import type { CapturedScene } from "../../../../replay/index.ts";
import type { Culprit, Figure, Severity } from "../../findings.ts";
import type { Context, Version } from "./context.ts";
import type { Observation } from "./rule.ts";

export function structureCulprit(
  { capture, workload }: Context,
  { type, structure, index }: Version,
): Culprit {
  const { tlasBuild, instance } = workload.loadOf(structure)?.costliest ?? {};
  return {
    kind: type,
    name: structureName(capture, structure),
    structure,
    build: index,
    tlasBuild,
    instance,
  };
}

export function geometryCulprit(context: Context, blas: Version, geometry: number): Culprit {
  return { ...structureCulprit(context, blas), geometry, isPart: blas.geometries.length > 1 || undefined };
}

/** A culprit for each structure that some builds wrote to. */
export function rewrittenCulprits(context: Context, builds: readonly Version[]): Culprit[] {
  return groupsOf(builds, ({ structure }) => structure).map(([first]) => structureCulprit(context, first));
}

/** The version behind an active instance. */
export function blasOf({ versions }: Context, scene: CapturedScene, instance: number): Version {
  return versions[scene.blasBuilds[scene.instances.blas[instance]]];
}

export function instanceCulprit(context: Context, scene: CapturedScene, instance: number): Culprit {
  const blas = structureCulprit(context, blasOf(context, scene, instance));
  return { ...blas, kind: "instance", tlasBuild: scene.tlasBuild, instance };
}

export function dispatchCulprit(context: Context, dispatch: DispatchIndex): Culprit {
  const record = context.capture.dispatches[dispatch];
  const name = record.label || context.pipelineOf(record)?.name || `dispatch ${dispatch}`;
  return { kind: "dispatch", name, dispatch, pipelineHash: record.pipelineHash };
}

export function pipelineCulprit({ name, apiHash }: Pipeline): Culprit {
  return { kind: "pipeline", name: name || `pipeline ${hex64(apiHash)}`, pipelineHash: apiHash };
}

const KIND_NAMES: Record<Culprit["kind"], [one: string, several: string]> = {
  blas: ["BLAS", "BLASes"],
  tlas: ["TLAS", "TLASes"],
  micromap: ["micromap", "micromaps"],
  instance: ["BLAS", "BLASes"],
  dispatch: ["dispatch", "dispatches"],
  pipeline: ["pipeline", "pipelines"],
  shader: ["shader", "shaders"],
};
const NAMED_IN_SENTENCE = 3;

/** `"urn"`, or `7` for what has only a number. */
function bareName({ kind, name }: Culprit): string {
  return new RegExp(`^${KIND_NAMES[kind][0]} ((0x)?[\\da-f]+)$`).exec(name)?.[1] ?? `"${name}"`;
}

/** `BLAS "urn"`, `instance 3 of BLAS 7`, `geometry 2 of BLAS "house"`. */
export function title(culprit: Culprit): string {
  const { kind, instance, geometry, isPart } = culprit;
  const own = `${KIND_NAMES[kind][0]} ${bareName(culprit)}`;
  if (kind === "instance") return `instance ${instance} of ${own}`;
  return isPart ? `geometry ${geometry} of ${own}` : own;
}

/** `BLASes "urn", "wall" and 3 more`, `16 BLASes named "orb"`, `306 instances of BLAS "oak"`. */
export function titles(objects: readonly Culprit[]): string {
  const [first] = objects;
  if (objects.length === 1 || objects.some(({ kind }) => kind !== first.kind))
    return listedNames(objects.slice(0, NAMED_IN_SENTENCE).map(title), objects.length);
  const [one, several] = KIND_NAMES[first.kind];
  const owners = groupsOf(objects, (object) => object.structure ?? object.dispatch ?? object.pipelineHash);
  const names = [...new Set(owners.map(([owner]) => bareName(owner)))];
  const whose =
    owners.length === 1
      ? `${one} ${names[0]}`
      : names.length === 1
        ? `${formatCount(owners.length)} ${several} named ${names[0]}`
        : `${several} ${listedNames(names, owners.length)}`;
  if (first.kind === "instance") return `${formatCount(objects.length)} instances of ${whose}`;
  return objects.some(({ isPart }) => isPart)
    ? `${formatCount(objects.length)} geometries of ${whose}`
    : whose;
}

/** `8`, or `8 to 120` where the objects of a finding differ. */
export function spanOf(values: readonly number[], format: (value: number) => string = formatCount): string {
  const sorted = values.toSorted((a, b) => a - b);
  return [...new Set([sorted[0], sorted[sorted.length - 1]].map((value) => format(value)))].join(" to ");
}

/** The form of a verb that agrees with `titles(objects)`. */
export function agreeing(objects: readonly Culprit[], one: string, several: string): string {
  return objects.length > 1 ? several : one;
}

/** `12 of the 2,048 triangles`. */
export function partOf(part: number, whole: number, noun: string): string {
  return `${formatCount(part)} of the ${formatCount(whole)} ${noun}`;
}

export function countedBuilds({ length }: readonly Version[]): string {
  return counted(length, "build or update", "builds or updates");
}

const figureOf =
  (provenance: Provenance) =>
  (name: string, value: number, unit: Figure["unit"] = "count"): Figure => ({
    name,
    value,
    unit,
    provenance,
  });

/** Read from the capture, or counted in it. */
export const measured = figureOf("measured");
export const modelled = figureOf("modelled");

/** One object at fault. */
export interface Case {
  object: Culprit;
  /** Completes a sentence that starts with the object's title. */
  fault: string;
  fix: string;
  /** Needed where a rule has several fixes: a word for this one, which goes into the id of the finding. */
  subject?: string;
}

/** One finding for each fix, however many objects need it and in however many versions. */
export function byFix(severity: Severity, cases: readonly Case[]): Observation[] {
  return groupsOf(cases, ({ fix }) => fix).map((alike) => {
    const objects = groupsOf(
      alike.map(({ object }) => object),
      (one) =>
        `${one.structure}/${one.kind === "instance" && one.instance}/${one.dispatch}/${one.pipelineHash}`,
    ).map(([first]) => first);
    const [{ object, fault, fix, subject }] = alike;
    const rest = objects.slice(1);
    // The first fault may hold figures that are not those of the others.
    const link = alike.every((one) => one.fault === fault)
      ? "The same goes for"
      : "The same kind of fault is in";
    const message = `${capitalised(title(object))} ${fault}.${rest.length > 0 ? ` ${link} ${titles(rest)}.` : ""}`;
    return { severity, subject, message, objects, evidence: [], fix };
  });
}

/** A case for each build that `judge` finds fault with. */
export function buildCases(
  context: Context,
  versions: readonly Version[],
  judge: (version: Version) => Omit<Case, "object"> | false | undefined,
): Case[] {
  return versions.flatMap((version) => {
    const verdict = judge(version);
    return verdict ? { ...verdict, object: structureCulprit(context, version) } : [];
  });
}
