import {
  INSTANCE_BLAS,
  INSTANCE_ENTRY,
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  INSTANCES_ENTERED,
  STEPS,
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

function admits(instance: usize, ray: Ray): bool {
  return (
    (load<u32>(instance, INSTANCE_MASK) & ray.cullMask) !== 0 &&
    !(load<u32>(instance, INSTANCE_SKIPPED_BY) & ray.flags)
  );
}

/** For a ray that does not enter, or not yet. Returns the reference that it visits next. */
function turnAway(ray: Ray, instance: usize, mayEnter: bool): usize {
  ray.aim(ray.worldOrigin, ray.worldInverseDirection);
  if (mayEnter) {
    ray.push(instance + TAG_INSTANCE);
    Parking.park(ray, load<u32>(instance, INSTANCE_BLAS));
    return ray.pop();
  }
  ray.count(STEPS, load<u32>(instance, INSTANCE_STEPS));
  return ray.popNext(instance, load<usize>(instance, INSTANCE_NEXT));
}

/** Returns the reference that the ray visits next. */
export function enterInstance(ray: Ray, instance: usize): usize {
  const origin = f32x4.add(rotate(instance, ray.worldOrigin), v128.load(instance, 48));
  const direction = rotate(instance, ray.worldDirection);
  // Before any branch, or V8 would transform the ray again in each arm.
  ray.turn(direction);
  ray.aim(origin, f32x4.div(f32x4.splat(1), direction));
  if (!Ray.isTraceable(origin, direction)) return turnAway(ray, instance, false);
  if (!admits(instance, ray)) return turnAway(ray, instance, false);
  const root = load<usize>(Scene.blasRoots + load<u32>(instance, INSTANCE_BLAS) * 4);
  if (!root) return turnAway(ray, instance, true);
  ray.instance = instance;
  const counts = i32x4.add(ray.counts, v128.load32_zero(instance + INSTANCE_STEPS));
  ray.counts = counts;
  ray.countsAtEntry = counts;
  const next = load<usize>(instance, INSTANCE_NEXT);
  if (next) ray.push(instance + next);
  ray.push(TAG_LEAVE);
  countOne(ray.row, INSTANCES_ENTERED);
  return root + load<usize>(instance, INSTANCE_ENTRY);
}

export function leaveInstance(ray: Ray): void {
  if (Tally.total) Tally.addStay(ray.instance, i32x4.sub(ray.counts, ray.countsAtEntry), 1);
  ray.instance = 0;
  ray.aim(ray.worldOrigin, ray.worldInverseDirection);
}
