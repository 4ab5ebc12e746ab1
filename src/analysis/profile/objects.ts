// Joins the time of shaders to the objects and hit records that they ran for.

import type { Capture } from "../../model/capture.ts";
import { groupBy, groupsOf, sumOf } from "../../model/collections.ts";
import { NONE } from "../../model/common.ts";
import { memoize } from "../../model/memoize.ts";
import { residentBuilds, structureName } from "../../model/scene.ts";
import { Activity } from "../../model/shader-times.ts";
import type { ObjectTimeSum } from "../../model/time-sums.ts";
import { dispatchInstances } from "../statistics/dispatch-instances.ts";
import type { TimedPass } from "./timed-pass.ts";
import type { ObjectProfile, ProfiledObject, RecordProfile } from "./types.ts";

export interface PlacedSum extends ObjectTimeSum {
  /** The same for all sums of one object. */
  object?: ProfiledObject;
  record?: number;
}

/** Gives the function that names a geometry of a BLAS. */
const objectNamer = memoize((capture: Capture): ((structure: number, geometry: number) => ProfiledObject) => {
  const geometries = new Map(
    residentBuilds(capture).map((index) => [
      capture.builds[index].structure,
      capture.builds[index].geometries,
    ]),
  );
  const objects = new Map<string, ProfiledObject>();
  return (structure, given) => {
    const isWhole = geometries.get(structure)?.length === 1;
    const geometry = isWhole ? 0 : given === NONE ? undefined : given;
    const blas = structureName(capture, structure);
    const key = `${structure} ${geometry}`;
    const object = objects.get(key) ?? {
      name: isWhole || geometry === undefined ? blas : `${blas}, geometry ${geometry}`,
      structure,
      geometry,
    };
    objects.set(key, object);
    return object;
  };
});

export async function placeSums(
  capture: Capture,
  pass: TimedPass,
  sums: readonly ObjectTimeSum[],
): Promise<PlacedSum[]> {
  const tlases = await dispatchInstances(capture, pass.index);
  const objectOf = objectNamer(capture);
  return sums.map((sum) => {
    const instances = tlases.get(sum.tlas);
    const structure = instances?.blas[sum.instance] ?? NONE;
    if (!instances || structure === NONE) return sum;
    const object = objectOf(structure, sum.geometry);
    const isQuery =
      pass.dispatch.kind !== "ray-tracing" ||
      pass.stages[pass.sites[sum.site]?.stage]?.traits?.tracesRays === false;
    const hasRecord =
      !isQuery && sum.activity !== Activity.launch && (object.geometry !== undefined || sum.sbtStride === 0);
    const record = instances.sbtOffset[sum.instance] + sum.sbtOffset + sum.sbtStride * (object.geometry ?? 0);
    return { ...sum, object, record: hasRecord ? record : undefined };
  });
}

export function objectProfiles(pass: TimedPass, sums: readonly PlacedSum[]): ObjectProfile[] {
  const profiles = [...pass.byPart(sums.filter(({ object }) => object))].flatMap(([stage, ofShader]) => {
    if (stage === "traversal") return [];
    const { kind, name: shader } = pass.nameOf(stage);
    const [allShare, allCalls] = [pass.shareOf(ofShader), pass.callsIn(stage, ofShader)];
    return [...groupBy(ofShader, ({ object }) => object as ProfiledObject)].map(
      ([object, own]): ObjectProfile => {
        const calls = pass.callsIn(stage, own);
        const figures = pass.figures(own, calls);
        const relativeCost = figures.share / calls / ((allShare - figures.share) / (allCalls - calls));
        const records = [...new Set(own.flatMap(({ record }) => record ?? []))].sort((a, b) => a - b);
        // One interrupted call would make an object look many times as slow as the others.
        const isCompared =
          own.length < ofShader.length &&
          Number.isFinite(relativeCost) &&
          figures.share > (figures.margin ?? 0);
        return {
          ...object,
          kind,
          stage,
          shader,
          records,
          ...figures,
          relativeCost: isCompared ? relativeCost : undefined,
        };
      },
    );
  });
  return profiles.sort((a, b) => b.share - a.share);
}

export function recordProfiles(pass: TimedPass, sums: readonly PlacedSum[]): RecordProfile[] {
  const inShaders = sums.filter(({ record, stage }) => record !== undefined && stage < pass.stages.length);
  const costliestFirst = <Key>(own: PlacedSum[], keyOf: (sum: PlacedSum) => Key): Key[] =>
    groupsOf(own, keyOf)
      .sort((a, b) => pass.shareOf(b) - pass.shareOf(a))
      .map(([first]) => keyOf(first));
  const profiles = [...groupBy(inShaders, ({ record }) => record as number)].map(([record, own]) => ({
    record,
    shaders: costliestFirst(own, ({ stage }) => pass.names[stage]),
    objects: costliestFirst(own, ({ object }) => (object as ProfiledObject).name),
    share: pass.shareOf(own),
    timeNs: pass.timeOf(pass.shareOf(own)),
    callCount: sumOf(pass.byPart(own), ([part, ofPart]) => pass.callsIn(part, ofPart)),
  }));
  return profiles.sort((a, b) => b.share - a.share);
}
