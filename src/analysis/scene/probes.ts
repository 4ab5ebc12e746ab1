// Fresh rays from any camera.

import { type Camera, rayMaker } from "../../model/camera.ts";
import { NONE } from "../../model/common.ts";
import { RayFlag } from "../../model/flags.ts";
import { RAYS_PER_BATCH } from "../../model/rays.ts";
import type { ChildOrder, RayResults, Rays } from "../../replay/index.ts";
import { type Grid, rangeOf } from "../heatmap/grid.ts";
import type { Culling, Place, SceneKey, Visibility } from "./places.ts";
import type { Scenes } from "./scenes.ts";

export interface Probe {
  key: SceneKey;
  visibility: Visibility;
  camera: Camera;
  aspect: number;
  culling: Culling;
}

const FARTHEST = 3e38;
const CULL_FLAGS = { none: 0, back: RayFlag.cullBackFacing, front: RayFlag.cullFrontFacing };

function cameraRays(
  { camera, aspect, culling }: Probe,
  count: number,
  pointOf: (row: number) => [number, number],
): Rays {
  const rayThrough = rayMaker(camera, aspect);
  const rays = {
    count,
    origin: new Float32Array(count * 3),
    direction: new Float32Array(count * 3),
    tMin: new Float32Array(count),
    tMax: new Float32Array(count).fill(FARTHEST),
    flags: new Uint16Array(count).fill(CULL_FLAGS[culling]),
    cullMask: new Uint8Array(count).fill(0xff),
  };
  for (let row = 0; row < count; row++) {
    const [origin, direction] = rayThrough(...pointOf(row));
    rays.origin.set(origin, row * 3);
    rays.direction.set(direction, row * 3);
  }
  return rays;
}

export async function pick(scenes: Scenes, args: Probe & { x: number; y: number }): Promise<Place> {
  const scene = await scenes.load(args.key, args.visibility);
  const { instance, geometry, primitive } = await scene.trace(cameraRays(args, 1, () => [args.x, args.y]));
  return instance[0] === NONE
    ? {}
    : { instance: instance[0], geometry: geometry[0], primitive: primitive[0] };
}

const SIGHT_RAYS_PER_SIDE = 24;
/** A view that shows this much of its subject is not worth leaving. */
const CLEAR_ENOUGH = 0.6;

/** What a picture is to show: some instances, or a part of one. */
export interface Subject {
  instances: readonly number[];
  geometry?: number;
}

/**
 * The first of the cameras from which little hides the subject, or else the one that sees most of it, with the share of
 * the subject's outline that it sees.
 */
export async function clearestView(
  scenes: Scenes,
  { cameras, subject, ...probe }: Omit<Probe, "camera"> & { cameras: readonly Camera[]; subject: Subject },
): Promise<{ camera: Camera; visibleShare: number }> {
  const wanted = new Set(subject.instances);
  const perCamera = SIGHT_RAYS_PER_SIDE ** 2;
  const side = (step: number): number => ((step + 0.5) / SIGHT_RAYS_PER_SIDE) * 2 - 1;
  const hitCounts = async (visibility: Visibility): Promise<number[]> => {
    const scene = await scenes.load(probe.key, visibility);
    const counts: number[] = [];
    for (const camera of cameras) {
      const { instance, geometry } = await scene.trace(
        cameraRays({ ...probe, camera }, perCamera, (row) => [
          side(row % SIGHT_RAYS_PER_SIDE),
          side(Math.floor(row / SIGHT_RAYS_PER_SIDE)),
        ]),
      );
      const isSubject = (hit: number, row: number): boolean =>
        wanted.has(hit) && geometry[row] === (subject.geometry ?? geometry[row]);
      counts.push(instance.subarray(0, perCamera).filter(isSubject).length);
    }
    return counts;
  };
  const seen = await hitCounts(probe.visibility);
  const alone = await hitCounts({ ...probe.visibility, isolated: subject.instances });
  // A flat thing seen edge on is hidden by nothing, and shows nothing.
  const widest = Math.max(...alone);
  const shares = seen.map((count, at) => count / Math.max(alone[at], widest / 4, 1));
  const clear = shares.findIndex((share) => share >= CLEAR_ENOUGH);
  const best = clear >= 0 ? clear : shares.indexOf(Math.max(...shares));
  return { camera: cameras[best], visibleShare: shares[best] };
}

const COUNTS = {
  steps: (it) => it.steps,
  instances: (it) => it.instancesEntered,
  "box-tests": (it) => it.boxTests,
  "box-hits": (it) => it.boxHits,
  "box-misses": (it) => it.boxTests.map((tests, row) => tests - it.boxHits[row]),
  "triangle-tests": (it) => it.triangleTests,
  "triangle-hits": (it) => it.triangleHits,
  "triangle-misses": (it) => it.triangleTests.map((tests, row) => tests - it.triangleHits[row]),
} satisfies Record<string, (results: RayResults) => Uint32Array>;
export type TraversalCounter = keyof typeof COUNTS;

/** One ray per pixel of a picture of this size. */
export async function traverse(
  scenes: Scenes,
  args: Probe & {
    width: number;
    height: number;
    counter: TraversalCounter;
    firstHit: boolean;
    childOrder: ChildOrder;
  },
  afterBatch: (doneRays: number, totalRays: number) => Promise<void>,
): Promise<Grid> {
  const { width, height, childOrder } = args;
  const scene = await scenes.load(args.key, args.visibility);
  const extraFlags = args.firstHit ? RayFlag.terminateOnFirstHit : 0;
  const values = new Float32Array(width * height);
  for (let first = 0; first < values.length; first += RAYS_PER_BATCH * 2) {
    const rays = cameraRays(args, Math.min(RAYS_PER_BATCH * 2, values.length - first), (row) => [
      ((((first + row) % width) + 0.5) / width) * 2 - 1,
      1 - ((Math.floor((first + row) / width) + 0.5) / height) * 2,
    ]);
    values.set(COUNTS[args.counter](await scene.trace(rays, { extraFlags, childOrder })), first);
    await afterBatch(first + rays.count, values.length);
  }
  return { width, height, lanes: 1, values, range: rangeOf(values) };
}
