import { type BuildIndex, NONE } from "../model/common.ts";
import { RayFlag } from "../model/flags.ts";
import { allocateRays, Outcome, type RayBatch, sliceRays } from "../model/rays.ts";
import { scatter } from "../model/scatter.ts";
import { add, normalize, scale, type Vector } from "../model/vectors.ts";
import type { DispatchRecorder } from "../recorder/ray-history.ts";
import type { LazyScene as LoadedScene, RayResults } from "../replay/index.ts";
import type { View } from "./camera.ts";
import type { Scene } from "./scene.ts";
import { makeUnit, Surface } from "./surface.ts";

/** Positions in the pipeline's table of miss shaders. */
const MissIndex = { sky: 0, shadow: 1 } as const;
const SHADOW_FLAGS = RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit;

const SUN_COLOR = [1.05, 0.94, 0.76];
const GROUND_COLOR = [0.04, 0.05, 0.07];
const HORIZON_COLOR = [0.4, 0.48, 0.62];
const ZENITH_COLOR = [0.2, 0.34, 0.62];
/** Stands in for the light of the bounces that are not traced. */
const AMBIENT = 0.22;

interface PathSettings {
  scene: Scene;
  loaded: LoadedScene;
  view: View;
  bounces: number;
  dispatch: DispatchRecorder;
  tlas: BuildIndex;
}

/** Rays that are being made, with the colour that each will carry. */
class Wave {
  readonly rays: RayBatch;
  readonly weight: Float32Array;
  count = 0;

  constructor(capacity: number, tlas: BuildIndex, flags: number, missIndex: number) {
    this.rays = allocateRays(capacity);
    this.rays.tlas.fill(tlas);
    this.rays.flags.fill(flags);
    this.rays.cullMask.fill(0xff);
    this.rays.missIndex.fill(missIndex);
    this.weight = new Float32Array(capacity * 3);
  }

  /** Returns the ray's row. */
  add(
    launch: number,
    parent: number,
    origin: ArrayLike<number>,
    direction: ArrayLike<number>,
    tMax: number,
  ): number {
    const { rays, count: row } = this;
    rays.launch[row] = launch;
    rays.parent[row] = parent;
    rays.tMax[row] = tMax;
    for (let axis = 0; axis < 3; axis++) {
      rays.origin[row * 3 + axis] = origin[axis];
      rays.direction[row * 3 + axis] = direction[axis];
    }
    return this.count++;
  }
}

/**
 * Follows paths of diffuse bounces under a sun and a sky, one generation of rays at a time, and records
 * each generation as a batch. Every random choice is a hash of where it is made, so runs are identical.
 */
export class PathTracer {
  /** Linear red, green and blue per pixel, summed over samples. */
  readonly radiance: Float32Array;
  readonly #settings: PathSettings;
  readonly #surface: Surface;
  readonly #hasAlpha: boolean;
  readonly #sun: Vector;
  #rayCount = 0;

  constructor(settings: PathSettings) {
    const { scene, view } = settings;
    this.radiance = new Float32Array(view.width * view.height * 3);
    this.#settings = settings;
    this.#surface = new Surface(scene);
    this.#hasAlpha = scene.meshes.some(({ parts }) => parts.some((it) => it.material.alphaMode !== "opaque"));
    // Over the camera's left shoulder, so that whatever is seen is lit and casts shadows that show.
    this.#sun = normalize(
      add(add(scale(view.right, -0.55), scale(view.up, 0.55)), scale(view.forward, -0.65)),
    );
  }

  async traceSample(firstLaunch: number, launchCount: number, sample: number): Promise<void> {
    let wave = this.#cameraRays(firstLaunch, launchCount, sample);
    for (let depth = 0; wave.count > 0; depth++) {
      const seed = hash(sample, depth);
      const firstRay = this.#rayCount;
      const hits = await this.#trace(wave, seed);
      const { shadows, bounces } = this.#shade(wave, hits, firstRay, depth, seed);
      if (shadows.count > 0) this.#addSunlight(shadows, await this.#trace(shadows, ~seed));
      wave = bounces;
    }
  }

  #cameraRays(firstLaunch: number, launchCount: number, sample: number): Wave {
    const { view, tlas } = this.#settings;
    const { width, height, eye, forward, right, up, projection, near, far, reach } = view;
    const perspective = projection.type === "perspective";
    const halfHeight = perspective ? Math.tan(projection.verticalFovRadians / 2) : projection.halfHeight;
    const wave = new Wave(launchCount, tlas, RayFlag.cullBackFacing, MissIndex.sky);
    wave.weight.fill(1);
    // The R2 sequence, which starts at the middle of the pixel.
    const jitterX = (0.5 + sample * 0.7548776662) % 1;
    const jitterY = (0.5 + sample * 0.569840291) % 1;
    const origin = new Float64Array(3);
    const direction = new Float64Array(3);
    for (let launch = firstLaunch; launch < firstLaunch + launchCount; launch++) {
      const x = ((2 * ((launch % width) + jitterX) - width) / height) * halfHeight;
      const y = (1 - (2 * (Math.floor(launch / width) + jitterY)) / height) * halfHeight;
      const stretch = perspective ? Math.sqrt(1 + x * x + y * y) : 1;
      for (let axis = 0; axis < 3; axis++) {
        const offset = right[axis] * x + up[axis] * y;
        origin[axis] = eye[axis] + (perspective ? 0 : offset);
        direction[axis] = (forward[axis] + (perspective ? offset : 0)) / stretch;
      }
      const tMin = near * stretch;
      const row = wave.add(launch, NONE, origin, direction, Math.max(tMin, far ? far * stretch : reach));
      wave.rays.tMin[row] = tMin;
    }
    return wave;
  }

  /** Traces a wave and records it. */
  async #trace(wave: Wave, seed: number): Promise<RayResults> {
    const rays = sliceRays(wave.rays, 0, wave.count);
    const hits = await this.#settings.loaded.trace(rays, {
      accept: this.#hasAlpha
        ? (candidate) => {
            const { ray, instance, geometry, primitive } = candidate;
            if (rays.anyHitCount[ray] < 0xffff) rays.anyHitCount[ray]++;
            const chance = uniform(hash(hash(seed, rays.launch[ray]), instance), hash(geometry, primitive));
            return this.#surface.stopsRay(candidate, chance);
          }
        : undefined,
    });
    for (let row = 0; row < rays.count; row++) {
      rays.outcome[row] = hits.instance[row] === NONE ? Outcome.miss : Outcome.hit;
    }
    // As on a GPU, a ray that skips its closest-hit shader learns only whether it hit.
    if (!(rays.flags[0] & RayFlag.skipClosestHit)) {
      for (const name of ["t", "instance", "geometry", "primitive", "hitKind"] as const)
        rays[name].set(hits[name]);
    }
    this.#settings.dispatch.addRays(rays);
    this.#rayCount += rays.count;
    return hits;
  }

  #shade(
    wave: Wave,
    hits: RayResults,
    firstRay: number,
    depth: number,
    seed: number,
  ): Record<"shadows" | "bounces", Wave> {
    const { tlas, view } = this.#settings;
    const last = depth === this.#settings.bounces;
    const shadows = new Wave(wave.count, tlas, SHADOW_FLAGS, MissIndex.shadow);
    const bounces = new Wave(last ? 0 : wave.count, tlas, 0, MissIndex.sky);
    const surface = this.#surface;
    const direction = new Float64Array(3);
    for (let row = 0; row < wave.count; row++) {
      if (hits.instance[row] === NONE) {
        this.#addSky(wave, row);
        continue;
      }
      const launch = wave.rays.launch[row];
      const parent = firstRay + row;
      surface.describe(hits, row, wave.rays.direction);
      const sunlit = dotAt(surface.faceNormal, 0, this.#sun) > 0 ? dotAt(surface.normal, 0, this.#sun) : 0;
      const shadow = sunlit > 0 ? shadows.add(launch, parent, surface.position, this.#sun, view.reach) : -1;
      if (!last) bounceDirection(direction, surface, hash(seed, launch));
      const bounce = last ? -1 : bounces.add(launch, parent, surface.position, direction, view.reach);
      for (let channel = 0; channel < 3; channel++) {
        const weight = wave.weight[row * 3 + channel];
        const reflected = weight * surface.color[channel];
        this.radiance[launch * 3 + channel] +=
          weight * surface.part.material.emission[channel] + (last ? reflected * AMBIENT : 0);
        if (shadow >= 0) shadows.weight[shadow * 3 + channel] = reflected * sunlit * SUN_COLOR[channel];
        if (bounce >= 0) bounces.weight[bounce * 3 + channel] = reflected;
      }
    }
    return { shadows, bounces };
  }

  #addSky({ rays, weight }: Wave, row: number): void {
    const height = dotAt(rays.direction, row * 3, this.#settings.view.up);
    const pole = height > 0 ? ZENITH_COLOR : GROUND_COLOR;
    const blend = Math.sqrt(Math.abs(height));
    for (let channel = 0; channel < 3; channel++) {
      const sky = HORIZON_COLOR[channel] + (pole[channel] - HORIZON_COLOR[channel]) * blend;
      this.radiance[rays.launch[row] * 3 + channel] += weight[row * 3 + channel] * sky;
    }
  }

  #addSunlight({ rays, weight, count }: Wave, hits: RayResults): void {
    for (let row = 0; row < count; row++) {
      if (hits.instance[row] !== NONE) continue;
      for (let channel = 0; channel < 3; channel++) {
        this.radiance[rays.launch[row] * 3 + channel] += weight[row * 3 + channel];
      }
    }
  }
}

/** The normal plus a point on the unit sphere has a cosine distribution. What points below the face is mirrored. */
function bounceDirection(direction: Float64Array, { normal, faceNormal }: Surface, seed: number): void {
  const z = 1 - 2 * uniform(seed, 0);
  const angle = 2 * Math.PI * uniform(seed, 1);
  const radius = Math.sqrt(1 - z * z);
  direction[0] = normal[0] + radius * Math.cos(angle);
  direction[1] = normal[1] + radius * Math.sin(angle);
  direction[2] = normal[2] + z;
  const below = Math.min(0, dotAt(direction, 0, faceNormal));
  for (let axis = 0; axis < 3; axis++) direction[axis] -= 2 * below * faceNormal[axis];
  if (!makeUnit(direction)) direction.set(faceNormal);
}

function dotAt(values: ArrayLike<number>, start: number, other: ArrayLike<number>): number {
  return values[start] * other[0] + values[start + 1] * other[1] + values[start + 2] * other[2];
}

function hash(a: number, b: number): number {
  return scatter(a ^ Math.imul(b + 1, 0x9e3779b1));
}

function uniform(a: number, b: number): number {
  return (hash(a, b) >>> 0) / 2 ** 32;
}
