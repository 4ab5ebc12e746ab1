import {
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_ROOT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  TAG_INSTANCE,
  TAG_LEAVE,
} from "../layout";
import { ENTRY_BYTES, Queues } from "./queues";
import { Ray } from "./ray";
import { Tally } from "./tally";

function rotate(matrix: usize, vector: v128): v128 {
  const x = f32x4.mul(v128.load(matrix), v128.shuffle<f32>(vector, vector, 0, 0, 0, 0));
  const y = f32x4.mul(v128.load(matrix, 16), v128.shuffle<f32>(vector, vector, 1, 1, 1, 1));
  const z = f32x4.mul(v128.load(matrix, 32), v128.shuffle<f32>(vector, vector, 2, 2, 2, 2));
  return f32x4.add(f32x4.add(x, y), z);
}

export function enterInstances(): void {
  const end = Queues.end(TAG_INSTANCE);
  const one = f32x4.splat(1);
  for (let entry = Queues.start(TAG_INSTANCE); entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    const instance = Queues.reference(entry) - TAG_INSTANCE;
    const counts = i32x4.add(ray.counts, v128.load32_zero(instance, INSTANCE_STEPS));
    ray.counts = counts;
    ray.pushNext(instance, load<usize>(instance, INSTANCE_NEXT));
    const origin = f32x4.add(rotate(instance, ray.worldOrigin), v128.load(instance, 48));
    const direction = rotate(instance, ray.worldDirection);
    if (
      !(load<u32>(instance, INSTANCE_MASK) & ray.cullMask) ||
      load<u32>(instance, INSTANCE_SKIPPED_BY) & ray.flags ||
      !Ray.isTraceable(origin, direction)
    ) {
      continue;
    }
    ray.countsAtEntry = counts;
    ray.rareCountsAtEntry = ray.rareCounts;
    ray.instancesEntered++;
    ray.instance = instance;
    ray.aim(origin, f32x4.div(one, direction));
    ray.shear(direction);
    ray.push(TAG_LEAVE);
    ray.push(load<usize>(instance, INSTANCE_ROOT));
  }
}

export function leaveInstances(): void {
  const end = Queues.end(TAG_LEAVE);
  for (let entry = Queues.start(TAG_LEAVE); entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    if (Tally.total) {
      const counts = i32x4.sub(ray.counts, ray.countsAtEntry);
      Tally.addCounts(
        Tally.instanceRow(ray.instance),
        counts,
        i32x4.sub(ray.rareCounts, ray.rareCountsAtEntry),
      );
    }
    ray.instance = 0;
    ray.aim(ray.worldOrigin, ray.worldInverseDirection);
  }
}
