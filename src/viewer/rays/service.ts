import { sumOf } from "../../model/collections.ts";
import { type BuildIndex, type DispatchIndex, NONE } from "../../model/common.ts";
import { OUTCOME_NAMES, type RayBatch, RayKind, selectRays } from "../../model/rays.ts";
import { LEAF_BIT } from "../../model/tree.ts";
import { type Vector, vectorAt } from "../../model/vectors.ts";
import { COUNTERS, type Counter, type Visit } from "../../replay/index.ts";
import { outlineNodes } from "../scene/worker/nodes.ts";
import { loadedScene, shownScene } from "../scene/worker/scenes.ts";
import { type Job, progressOf, type Reporter } from "../worker/job.ts";
import { perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const MAX_RAYS = 1000;
const MAX_VISITS = 5000;
const KEPT_LAUNCHES = 16;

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
    geometry: number;
    primitive: number;
    hitKind: number;
    instanceOffset: number;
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

interface FoundRays {
  /** A batch of one row per ray, whose `firstRay` is the number of that ray. */
  rays: RayBatch[];
  omittedCount: number;
}

const launchesOf = perSession(() => new SharedWork<FoundRays>(KEPT_LAUNCHES));

function findRays(job: Job, { dispatch, launch }: LaunchKey): Promise<FoundRays> {
  const { capture } = job.session();
  const search = async (reporter: Reporter): Promise<FoundRays> => {
    const onProgress = progressOf(reporter, "Finding the launch's rays");
    const rays: RayBatch[] = [];
    let omittedCount = 0;
    for await (const batch of capture.readRays(dispatch)) {
      for (let row = batch.launch.indexOf(launch); row >= 0; row = batch.launch.indexOf(launch, row + 1)) {
        if (rays.length < MAX_RAYS)
          rays.push({ ...selectRays(batch, [row]), firstRay: batch.firstRay + row });
        else omittedCount++;
      }
      onProgress(batch.firstRay + batch.count, capture.dispatches[dispatch].rayCount);
    }
    return { rays, omittedCount };
  };
  return launchesOf(job.session()).get([dispatch, launch], job, search);
}

function present(value = NONE): number | undefined {
  return value === NONE ? undefined : value;
}

async function describeRay(job: Job, one: RayBatch, depth: number): Promise<LaunchRay> {
  const tlas = job.session().capture.builds[one.tlas[0]] ? one.tlas[0] : undefined;
  const [instance] = one.instance;
  const scene =
    tlas === undefined ? undefined : await shownScene(job, { build: tlas, dispatch: one.dispatch });
  return {
    ray: one.firstRay,
    depth,
    isQuery: one.kind[0] === RayKind.query,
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
            instanceOffset: scene?.instances.sbtOffset[instance] ?? Number.NaN,
            t: one.t[0],
            geometry: one.geometry[0],
            primitive: one.primitive[0],
            hitKind: one.hitKind[0],
          },
  };
}

async function launch(job: Job, key: LaunchKey): Promise<Launch> {
  const { rays: found, omittedCount } = await findRays(job, key);
  const numbers = new Set(found.map(({ firstRay }) => firstRay));
  const parentOf = ({ parent, firstRay }: RayBatch): number =>
    numbers.has(parent[0]) && parent[0] < firstRay ? parent[0] : NONE;
  const rays: LaunchRay[] = [];
  const addChildren = async (parent: number, depth: number): Promise<void> => {
    for (const one of found.filter((it) => parentOf(it) === parent)) {
      rays.push(await describeRay(job, one, depth));
      await addChildren(one.firstRay, depth + 1);
    }
  };
  await addChildren(NONE, 0);

  const { scenes } = await job.session().replay.run({
    dispatches: [key.dispatch],
    sample: { batches: found, rayCount: found.length, share: 1 },
    onRays({ rays: one, results, scene }) {
      const ray = rays.find((it) => it.ray === one.firstRay);
      const figures = [...COUNTERS, "t" as const].map((name) => [name, results[name][0]]);
      if (ray && scene) ray.modelled = Object.fromEntries(figures);
    },
  });
  const instances = scenes.flatMap(({ captured: { tlasBuild, blasBuilds, instances: placed }, cost }) =>
    [...cost.instances.steps].flatMap((steps, instance) =>
      steps > 0 ? { tlas: tlasBuild, instance, blasBuild: blasBuilds[placed.blas[instance]], steps } : [],
    ),
  );
  const tlasSteps = sumOf(scenes, ({ cost }) => cost.tlas.steps);
  return { rays, omittedCount, instances: instances.sort((a, b) => b.steps - a.steps), tlasSteps };
}

export interface RayPath {
  visits: (Visit & { node: number; blasBuild?: BuildIndex })[];
  /** The outlines of their boxes. */
  lines: Float32Array;
}

async function rayPath(job: Job, args: LaunchKey & { ray: number }): Promise<RayPath> {
  const { capture, replay } = job.session();
  const one = (await findRays(job, args)).rays.find(({ firstRay }) => firstRay === args.ray);
  if (!one || !capture.builds[one.tlas[0]]) return { visits: [], lines: new Float32Array() };
  const key = { build: one.tlas[0], dispatch: args.dispatch };
  const { blasBuilds, instances } = await shownScene(job, key);
  const visits = (await replay.visits(one, 0)).slice(0, MAX_VISITS).map((visit) => ({
    ...visit,
    node: visit.index + (visit.kind === "leaf" ? LEAF_BIT : 0),
    blasBuild: blasBuilds[instances.blas[visit.instance ?? -1]],
  }));
  return { visits, lines: outlineNodes(await loadedScene(job, key), visits) };
}

export const raysServices = { launch, rayPath };
