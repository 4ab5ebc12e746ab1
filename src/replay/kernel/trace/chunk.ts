// Takes rays from the columns of a chunk, and writes their results there.

import {
  COLUMN_BYTES,
  IN_CULL_MASK,
  IN_DIRECTION,
  IN_FLAGS,
  IN_ORIGIN,
  IN_T_MAX,
  IN_T_MIN,
  OUT_COUNTERS,
  OUT_GEOMETRY,
  OUT_GRAZED,
  OUT_GUIDED,
  OUT_HIT_KIND,
  OUT_INSTANCE,
  OUT_PRIMITIVE,
  OUT_T,
  OUT_U,
  OUT_V,
  RAY_BYTES,
  TAG_DONE,
} from "../../layout";
import { NONE } from "../flags";
import { Parking } from "./parking";
import { Ray } from "./ray";
import { Tally } from "./tally";
import { RAYS, Scene, stackBytes, stacks, workspace } from "./workspace";

export namespace Chunk {
  export let rowCount: u32 = 0;
  export let startedRows: u32 = 0;
  export let extraFlags: u32 = 0;
}

export function rayInSlot(slot: u32): Ray {
  const ray = changetype<Ray>(workspace + RAYS + slot * RAY_BYTES);
  ray.stackBottom = stacks + slot * stackBytes;
  return ray;
}

export function startRay(ray: Ray): void {
  const row = Chunk.startedRows++;
  const chunk = workspace;
  const origin = v128.load(chunk + row * 12, IN_ORIGIN);
  const direction = v128.load(chunk + row * 12, IN_DIRECTION);
  const inverseDirection = f32x4.div(f32x4.splat(1), direction);
  const tMin = load<f32>(chunk + row * 4, IN_T_MIN);
  const tMax = load<f32>(chunk + row * 4, IN_T_MAX);
  ray.row = row;
  ray.flags = load<u16>(chunk + row * 2, IN_FLAGS) | Chunk.extraFlags;
  ray.cullMask = load<u8>(chunk + row, IN_CULL_MASK);
  // Distances are ordered by their bits, which needs them finite and not negative.
  ray.tMin = reinterpret<f32>(max(reinterpret<i32>(tMin), 0));
  ray.tMax = reinterpret<f32>(min(reinterpret<i32>(tMax), reinterpret<i32>(f32.MAX_VALUE / 2)));
  ray.worldOrigin = origin;
  ray.worldDirection = direction;
  ray.worldInverseDirection = inverseDirection;
  ray.aim(origin, inverseDirection);
  ray.counts = i32x4.splat(0);
  v128.store(ray.address, i32x4.splat(0), offsetof<Ray>("triangleHits"));
  ray.instance = 0;
  ray.hitKind = ray.guided = ray.grazed = 0;
  ray.hitInstance = ray.hitGeometry = ray.hitPrimitive = NONE;
  ray.hitT = NaN;
  ray.hitU = ray.hitV = 0;
  ray.stackTop = ray.stackBottom;
  ray.push(TAG_DONE);
  ray.push(tMin <= tMax && Ray.isTraceable(origin, direction) ? Scene.root : TAG_DONE);
  if (Parking.next) Parking.resume(ray);
}

function writeCounters(at: usize, counts: v128): void {
  v128.store32_lane(at, counts, 0, OUT_COUNTERS);
  v128.store32_lane(at, counts, 1, OUT_COUNTERS + COLUMN_BYTES);
  v128.store32_lane(at, counts, 2, OUT_COUNTERS + 2 * COLUMN_BYTES);
  v128.store32_lane(at, counts, 3, OUT_COUNTERS + 3 * COLUMN_BYTES);
}

export function finishRay(ray: Ray): void {
  const row = ray.row;
  if (row === NONE) return;
  const chunk = workspace;
  const at = chunk + row * 4;
  store<f32>(at, ray.hitT, OUT_T);
  store<u32>(at, ray.hitInstance, OUT_INSTANCE);
  store<u32>(at, ray.hitGeometry, OUT_GEOMETRY);
  store<u32>(at, ray.hitPrimitive, OUT_PRIMITIVE);
  store<f32>(at, ray.hitU, OUT_U);
  store<f32>(at, ray.hitV, OUT_V);
  store<u8>(chunk + row, ray.hitKind, OUT_HIT_KIND);
  store<u8>(chunk + row, ray.guided, OUT_GUIDED);
  store<u8>(chunk + row, ray.grazed, OUT_GRAZED);
  writeCounters(at, ray.counts);
  writeCounters(at + 4 * COLUMN_BYTES, ray.rareCounts);
  if (Tally.total) Tally.addRay(ray);
}
