// Culprits, evidence and sentences, so that all rules name things alike.
import { groupsOf } from "../../../../model/collections.ts";
import { type DispatchIndex, hex64, type Provenance } from "../../../../model/common.ts";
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

const KIND_NAMES = {
  blas: "BLAS",
  tlas: "TLAS",
  instance: "BLAS",
  dispatch: "dispatch",
  pipeline: "pipeline",
};

/** `BLAS "urn"`, `instance 3 of BLAS 7`. */
export function title({ kind, name, instance }: Culprit): string {
  const isNumbered = new RegExp(`^${KIND_NAMES[kind]} (0x)?[\\da-f]+$`).test(name);
  const own = isNumbered ? name : `${KIND_NAMES[kind]} "${name}"`;
  return kind === "instance" ? `instance ${instance} of ${own}` : own;
}

/** `BLAS "urn" and 3 more`. */
export function titles(objects: readonly Culprit[]): string {
  return objects.length > 1
    ? `${title(objects[0])} and ${formatCount(objects.length - 1)} more`
    : title(objects[0]);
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

export function capitalised(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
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
}

/** One finding for each fix, however many objects need it and in however many versions. */
export function byFix(severity: Severity, cases: readonly Case[]): Observation[] {
  return groupsOf(cases, ({ fix }) => fix).map((alike) => {
    const objects = groupsOf(
      alike.map(({ object }) => object),
      (one) =>
        `${one.structure}/${one.kind === "instance" && one.instance}/${one.dispatch}/${one.pipelineHash}`,
    ).map(([first]) => first);
    const [{ object, fault, fix }] = alike;
    const others = objects.length > 1 ? ` The same goes for ${counted(objects.length - 1, "other")}.` : "";
    const message = `${capitalised(title(object))} ${fault}.${others}`;
    return { severity, message, objects, evidence: [], fix };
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
