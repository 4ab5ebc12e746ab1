// The rays of one launch: what each hit, and where their steps went.

import { groupBy, sumOf } from "../../model/collections.ts";
import { type BuildIndex, type DispatchIndex, NONE } from "../../model/common.ts";
import { hitRecord } from "../../model/dispatches.ts";
import { OUTCOME_NAMES, type RayBatch, RayKind, sliceRays } from "../../model/rays.ts";
import { LEAF_BIT } from "../../model/tree.ts";
import { type Vector, vectorAt } from "../../model/vectors.ts";
import { COUNTERS, type Counter, type Visit } from "../../replay/index.ts";
import { PATH_KINDS, type PathKind } from "../paths/kinds.ts";
import { siteNames } from "../paths/site-names.ts";
import { PathTracker } from "../paths/tracker.ts";
import type { Scenes } from "../scene/scenes.ts";
import type { SelectedRays } from "./select.ts";

const MAX_VISITS = 5000;

export interface LaunchKey {
  dispatch: DispatchIndex;
  launch: number;
}

export interface InstanceName {
  tlas: BuildIndex;
  instance: number;
  blasBuild?: BuildIndex;
}

export interface LaunchRay {
  /** Its number in the dispatch. */
  ray: number;
  depth: number;
  isQuery: boolean;
  /** These two are absent where earlier rays were lost. */
  kind?: PathKind;
  bounce?: number;
  /** The number of the ray at whose hit it starts. Absent for one that starts a path. */
  previous?: number;
  site?: number;
  /** The site's name, such as `camera.rgen:47`. */
  source?: string;
  tlas?: BuildIndex;
  origin: Vector;
  direction: Vector;
  tMin: number;
  tMax: number;
  flags: number;
  cullMask: number;
  sbtOffset: number;
  sbtStride: number;
  missIndex: number;
  outcome: (typeof OUTCOME_NAMES)[number];
  anyHitCount: number;
  intersectionCount: number;
  /** Absent for a hit that no shader saw. */
  hit?: InstanceName & {
    t: number;
    /** Absent where its shader has no way to ask for it. */
    geometry?: number;
    primitive: number;
    hitKind: number;
    /** Its record in the hit table. Absent where the capture lacks its TLAS, or a geometry that decides it. */
    record?: number;
  };
  /** Modelled: what stopped a ray whose hit no shader saw. */
  occluder?: InstanceName & {
    t: number;
    geometry: number;
    primitive: number;
    /** It is a box or not opaque, so only the program's shader knows. */
    uncertain: boolean;
  };
  /** As the file stores them. */
  storedSteps?: number;
  /** Absent where the capture lacks its TLAS. */
  modelled?: Record<Counter, number> & { t: number };
}

export interface Launch {
  /** Each is followed by those that its shaders traced. */
  rays: LaunchRay[];
  omittedCount: number;
  /** Where the modelled steps went, costliest first. */
  instances: (InstanceName & { steps: number })[];
  tlasSteps: number;
}

/** A batch of one row per ray, whose `firstRay` is its position. */
function singleRays({ batches }: SelectedRays): RayBatch[] {
  return batches.flatMap((batch) => Array.from(batch.launch, (_, row) => sliceRays(batch, row, row + 1)));
}

function present(value = NONE): number | undefined {
  return value === NONE ? undefined : value;
}

async function describeRay(scenes: Scenes, one: RayBatch, ray: number, depth: number): Promise<LaunchRay> {
  const tlas = scenes.capture.builds[one.tlas[0]] ? one.tlas[0] : undefined;
  const [instance] = one.instance;
  const scene =
    tlas === undefined ? undefined : await scenes.describe({ build: tlas, dispatch: one.dispatch });
  const offset = scene?.instances.sbtOffset[instance];
  const geometry = present(one.geometry[0]);
  const knowsRecord = offset !== undefined && (geometry !== undefined || (one.sbtStride[0] & 0xf) === 0);
  const blocked = await scenes.replay.occluders(one);
  const site = present(one.site?.[0]);
  return {
    ray,
    depth,
    isQuery: one.kind[0] === RayKind.query,
    site,
    source: siteNames(scenes.capture, one.dispatch)[site ?? -1],
    occluder:
      blocked.instance[0] === NONE
        ? undefined
        : {
            tlas: one.tlas[0],
            instance: blocked.instance[0],
            blasBuild: scene?.blasBuilds[scene.instances.blas[blocked.instance[0]]],
            t: blocked.t[0],
            geometry: blocked.geometry[0],
            primitive: blocked.primitive[0],
            uncertain: blocked.uncertain[0] === 1,
          },
    tlas,
    origin: vectorAt(one.origin, 0),
    direction: vectorAt(one.direction, 0),
    tMin: one.tMin[0],
    tMax: one.tMax[0],
    flags: one.flags[0],
    cullMask: one.cullMask[0],
    sbtOffset: one.sbtOffset[0],
    sbtStride: one.sbtStride[0],
    missIndex: one.missIndex[0],
    outcome: OUTCOME_NAMES[one.outcome[0]],
    anyHitCount: one.anyHitCount[0],
    intersectionCount: one.intersectionCount[0],
    storedSteps: present(one.iterations?.[0]),
    hit:
      instance === NONE
        ? undefined
        : {
            tlas: one.tlas[0],
            instance,
            blasBuild: scene?.blasBuilds[scene.instances.blas[instance]],
            record: knowsRecord ? hitRecord(one, 0, offset, geometry ?? 0) : undefined,
            t: one.t[0],
            geometry,
            primitive: one.primitive[0],
            hitKind: one.hitKind[0],
          },
  };
}

export async function inspectRays(scenes: Scenes, selected: SelectedRays): Promise<Launch> {
  const { dispatch, numbers, omittedCount } = selected;
  const found = singleRays(selected);
  const children = groupBy(found, ({ parent, firstRay }) => (parent[0] < firstRay ? parent[0] : NONE));
  const described = new Map<number, LaunchRay>();
  const addChildren = async (parent: number, depth: number): Promise<void> => {
    for (const one of children.get(parent) ?? []) {
      described.set(one.firstRay, await describeRay(scenes, one, numbers[one.firstRay], depth));
      await addChildren(one.firstRay, depth + 1);
    }
  };
  await addChildren(NONE, 0);
  const tracker = new PathTracker();
  for (const one of found) {
    const { kind, bounce, previous } = tracker.follow(one);
    const place = { kind: PATH_KINDS[kind[0]], bounce: present(bounce[0]), previous: numbers[previous[0]] };
    Object.assign(described.get(one.firstRay) ?? {}, place);
  }

  const run = await scenes.replay.run({
    dispatches: [dispatch],
    sample: { batches: found, rayCount: found.length, share: 1 },
    onRays({ rays: one, results, scene }) {
      const ray = described.get(one.firstRay);
      const figures = [...COUNTERS, "t" as const].map((name) => [name, results[name][0]]);
      if (ray && scene) ray.modelled = Object.fromEntries(figures);
    },
  });
  const instances = run.scenes.flatMap(({ captured: { tlasBuild, blasBuilds, instances: placed }, cost }) =>
    [...cost.instances.steps].flatMap((steps, instance) =>
      steps > 0 ? { tlas: tlasBuild, instance, blasBuild: blasBuilds[placed.blas[instance]], steps } : [],
    ),
  );
  return {
    rays: [...described.values()],
    omittedCount,
    instances: instances.sort((a, b) => b.steps - a.steps),
    tlasSteps: sumOf(run.scenes, ({ cost }) => cost.tlas.steps),
  };
}

export interface RayVisits {
  /** Absent where the capture lacks the ray or its TLAS. */
  tlas?: BuildIndex;
  visits: (Visit & { node: number; blasBuild?: BuildIndex })[];
}

/** The nodes that one of the rays visits, in order. `ray` is its number in the dispatch. */
export async function visitsOf(scenes: Scenes, selected: SelectedRays, ray: number): Promise<RayVisits> {
  const one: RayBatch | undefined = singleRays(selected)[selected.numbers.indexOf(ray)];
  if (!one || !scenes.capture.builds[one.tlas[0]]) return { visits: [] };
  const [tlas] = one.tlas;
  const { blasBuilds, instances } = await scenes.describe({ build: tlas, dispatch: selected.dispatch });
  const visits = (await scenes.replay.visits(one, 0)).slice(0, MAX_VISITS).map((visit) => ({
    ...visit,
    node: visit.index + (visit.kind === "leaf" ? LEAF_BIT : 0),
    blasBuild: blasBuilds[instances.blas[visit.instance ?? -1]],
  }));
  return { tlas, visits };
}
