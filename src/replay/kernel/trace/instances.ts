import {
  INSTANCE_BLAS,
  INSTANCE_ENTRY,
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  INSTANCES_ENTERED,
  TAG_INSTANCE,
  TAG_LEAVE,
} from "../../layout";
import { Parking } from "./parking";
import { Ray } from "./ray";
import { countOne } from "./results";
import { Tally } from "./tally";
import { Scene } from "./workspace";

function rotate(matrix: usize, vector: v128): v128 {
  const x = f32x4.mul(v128.load(matrix), v128.shuffle<f32>(vector, vector, 0, 0, 0, 0));
  const y = f32x4.mul(v128.load(matrix, 16), v128.shuffle<f32>(vector, vector, 1, 1, 1, 1));
  const z = f32x4.mul(v128.load(matrix, 32), v128.shuffle<f32>(vector, vector, 2, 2, 2, 2));
  return f32x4.add(f32x4.add(x, y), z);
}

/** Counts the visit to the record of an instance, whether or not the ray enters. */
function visitInstance(ray: Ray, instance: usize): v128 {
  const counts = i32x4.add(ray.counts, v128.load32_zero(instance + INSTANCE_STEPS));
  ray.counts = counts;
  ray.pushNext(instance, load<usize>(instance, INSTANCE_NEXT));
  return counts;
}

export function enterInstance(ray: Ray, instance: usize): void {
  const origin = f32x4.add(rotate(instance, ray.worldOrigin), v128.load(instance, 48));
  const direction = rotate(instance, ray.worldDirection);
  const blas = load<u32>(instance, INSTANCE_BLAS);
  const root = load<usize>(Scene.blasRoots + blas * 4);
  if (
    !Ray.isTraceable(origin, direction) ||
    !(load<u32>(instance, INSTANCE_MASK) & ray.cullMask) ||
    load<u32>(instance, INSTANCE_SKIPPED_BY) & ray.flags
  ) {
    visitInstance(ray, instance);
  } else if (root) {
    const inverseDirection = f32x4.div(f32x4.splat(1), direction);
    ray.aim(origin, inverseDirection);
    ray.shear(origin, direction, inverseDirection);
    ray.instance = instance;
    ray.countsAtEntry = visitInstance(ray, instance);
    ray.push(TAG_LEAVE);
    ray.push(root + load<usize>(instance, INSTANCE_ENTRY));
    countOne(ray.row, INSTANCES_ENTERED);
  } else {
    ray.push(instance + TAG_INSTANCE);
    Parking.park(ray, blas);
  }
}

export function leaveInstance(ray: Ray): void {
  if (Tally.total) Tally.addStay(ray.instance, i32x4.sub(ray.counts, ray.countsAtEntry), 1);
  ray.instance = 0;
  ray.aim(ray.worldOrigin, ray.worldInverseDirection);
}
