// Takes rays from a chunk: some consecutive rows of the table.

import { IN_CULL_MASK, IN_DIRECTION, IN_FLAGS, IN_ORIGIN, IN_T_MAX, IN_T_MIN, RAY_BYTES } from "../../layout";
import { NONE } from "../flags";
import { Parking } from "./parking";
import { Ray } from "./ray";
import { writeCounts } from "./results";
import { byteAt, pointAt, shortAt, wordAt } from "./table";
import { RAYS, Scene, stackBytes, stacks, workspace } from "./workspace";

/** Distances are ordered by their bits, which needs them finite and not negative. */
export const MAX_DISTANCE = f32.MAX_VALUE / 2;

export namespace Chunk {
  export let firstRow: u32 = 0;
  export let nextRow: u32 = 0;
  export let endRow: u32 = 0;
  export let extraFlags: u32 = 0;
}

export function rayInSlot(slot: u32): Ray {
  const ray = changetype<Ray>(workspace + RAYS + slot * RAY_BYTES);
  ray.stackBottom = stacks + slot * stackBytes;
  return ray;
}

/** Leaves it with nothing to visit. */
export function loadRay(ray: Ray, row: u32): void {
  const origin = v128.load(pointAt(IN_ORIGIN, row));
  const direction = v128.load(pointAt(IN_DIRECTION, row));
  const inverseDirection = f32x4.div(f32x4.splat(1), direction);
  ray.row = row;
  ray.flags = load<u16>(shortAt(IN_FLAGS, row)) | u16(Chunk.extraFlags);
  ray.cullMask = load<u8>(byteAt(IN_CULL_MASK, row));
  ray.worldOrigin = origin;
  ray.worldDirection = direction;
  ray.worldInverseDirection = inverseDirection;
  ray.aim(origin, inverseDirection);
  ray.tMin = reinterpret<f32>(max(load<i32>(wordAt(IN_T_MIN, row)), 0));
  ray.tMax = reinterpret<f32>(min(load<i32>(wordAt(IN_T_MAX, row)), reinterpret<i32>(MAX_DISTANCE)));
  ray.counts = i32x4.splat(0);
  ray.instance = 0;
  ray.clearStack();
}

/** Takes the next ray of the chunk, and returns the reference that it visits first. */
export function startRay(ray: Ray): usize {
  const row = Chunk.nextRow++;
  const hasRange = load<f32>(wordAt(IN_T_MIN, row)) <= load<f32>(wordAt(IN_T_MAX, row));
  loadRay(ray, row);
  if (Parking.next) Parking.resume(ray);
  else if (hasRange && Ray.isTraceable(ray.worldOrigin, ray.worldDirection)) return Scene.root;
  return ray.pop();
}

export function finishRay(ray: Ray): void {
  if (ray.row !== NONE) writeCounts(ray.row, ray.counts);
}
