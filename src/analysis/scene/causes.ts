// Steps summed over what a person would call one thing: an object in many parts, or all that a finding blames.

import type { CaptureTables } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import type { BuildIndex, StructureIndex } from "../../model/common.ts";
import { structureName } from "../../model/scene.ts";
import type { Finding } from "../advisor/findings.ts";

export interface InstanceSteps {
  tlas: BuildIndex;
  instance: number;
  blasBuild?: BuildIndex;
  steps: number;
}

export interface ObjectSteps {
  /** That of its BLAS, or of its BLASes with `*` for their numbers. */
  name: string;
  steps: number;
  /** Costliest first. */
  instances: InstanceSteps[];
}

const NUMBERED = /^(.*\p{L}[\s_.#-]*)\d+$/u;
/** What exporters call everything. A number after it names an object, not a part. */
const GENERIC = /^(blas|cube|geom(etry)?|material|mesh|model|node|obj(ect)?|prim(itive)?|shape)[\s_.#-]*$/i;

/** BLASes are parts of one object if their names differ by no more than a number at the end. */
function objectKey(
  { structures }: CaptureTables,
  structure: StructureIndex | undefined,
): string | number | undefined {
  const name = structures[structure ?? -1]?.name;
  if (!name) return structure;
  const [, stem] = NUMBERED.exec(name) ?? [];
  return stem === undefined || GENERIC.test(stem) ? name : `${stem}*`;
}

/** Costliest first. */
export function stepsByObject(capture: CaptureTables, instances: readonly InstanceSteps[]): ObjectSteps[] {
  const structureOf = ({ blasBuild = -1 }: InstanceSteps): StructureIndex | undefined =>
    capture.builds[blasBuild]?.structure;
  const objects = [...groupBy(instances, (it) => objectKey(capture, structureOf(it)))].map(([key, own]) => {
    const first = structureOf(own[0]);
    const isOneBlas = own.every((it) => structureOf(it) === first);
    return {
      name: first === undefined ? "no BLAS" : isOneBlas ? structureName(capture, first) : String(key),
      steps: sumOf(own, ({ steps }) => steps),
      instances: own.sort((a, b) => b.steps - a.steps),
    };
  });
  return objects.sort((a, b) => b.steps - a.steps);
}

/** The steps inside the objects of each finding that is about traversal, most first. `finding` is its position. */
export function stepsByFinding(
  { builds }: CaptureTables,
  findings: readonly Finding[],
  instances: readonly InstanceSteps[],
): { finding: number; steps: number }[] {
  const sums = findings.map(({ objects, saving, cost }, finding) => {
    if (saving?.resource !== "work" && cost?.resource !== "work") return { finding, steps: 0 };
    const blases = new Set(objects.flatMap((it) => (it.kind === "blas" ? it.structure : [])));
    const named = new Set(
      objects.flatMap((it) => (it.kind === "instance" ? `${it.structure} ${it.instance}` : [])),
    );
    const steps = sumOf(instances, ({ blasBuild = -1, instance, steps: own }) => {
      const structure = builds[blasBuild]?.structure;
      return blases.has(structure) || named.has(`${structure} ${instance}`) ? own : 0;
    });
    return { finding, steps };
  });
  return sums.filter(({ steps }) => steps > 0).sort((a, b) => b.steps - a.steps);
}

/** The steps of all recorded rays in one scene. */
export interface SceneSteps {
  /** In all scenes, their TLASes included. */
  totalSteps: number;
  instanceSteps: Float64Array;
  /** Per instance, a position in `objects`. */
  objectOf: Uint32Array;
  objects: { name: string; steps: number; instanceCount: number }[];
}

export function sceneSteps(
  capture: CaptureTables,
  scene: { tlasBuild: BuildIndex; blasBuilds: readonly BuildIndex[]; instances: { blas: ArrayLike<number> } },
  steps: ArrayLike<number>,
  totalSteps: number,
): SceneSteps {
  const instances = Array.from(steps, (own, instance) => ({
    tlas: scene.tlasBuild,
    instance,
    blasBuild: scene.blasBuilds[scene.instances.blas[instance]],
    steps: own,
  }));
  const objectOf = new Uint32Array(steps.length);
  const objects = stepsByObject(capture, instances).map((object, at) => {
    for (const { instance } of object.instances) objectOf[instance] = at;
    return { name: object.name, steps: object.steps, instanceCount: object.instances.length };
  });
  return { totalSteps, instanceSteps: Float64Array.from(steps), objectOf, objects };
}
