// `enterBoxes` in interval arithmetic, for all rays of a bundle at once. Rounding never reverses the order of two values,
// so these bound what each ray computes, to the last bit. That holds from 0 up, where the range of every ray lies.

import { farMargins, isAboveNext, isAboveOpposite } from "../nodes";
import { Bundle } from "./bundle";
import { Axis, Space } from "./space";

function toNearPlanes(node: usize, axis: Axis, origin: v128): v128 {
  return f32x4.sub(v128.load(node + axis.nearPlanes), origin);
}

function toFarPlanes(node: usize, axis: Axis, origin: v128): v128 {
  return f32x4.sub(v128.load(node + (axis.nearPlanes ^ 16)), origin);
}

function earliestEntry(node: usize, axis: Axis): v128 {
  return f32x4.mul(toNearPlanes(node, axis, axis.frontOrigin), axis.minInverse);
}

function latestEntry(node: usize, axis: Axis): v128 {
  return f32x4.mul(toNearPlanes(node, axis, axis.backOrigin), axis.maxInverse);
}

function earliestExit(node: usize, axis: Axis): v128 {
  return f32x4.mul(toFarPlanes(node, axis, axis.frontOrigin), axis.minInverse);
}

/** This one holds below 0 too, because an exit that rounds to -0 is a hit. */
function latestExit(node: usize, axis: Axis): v128 {
  const offsets = toFarPlanes(node, axis, axis.backOrigin);
  return f32x4.pmax(f32x4.mul(offsets, axis.maxInverse), f32x4.mul(offsets, axis.minInverse));
}

/** Per child, a key that no ray's is below, or -1 where all rays miss it. */
export function leastKeys(bundle: Bundle, space: Space, node: usize): v128 {
  let near = f32x4.pmax(bundle.leastTMin, earliestEntry(node, space.x));
  let far = f32x4.pmin(bundle.greatestTMax, latestExit(node, space.x));
  near = f32x4.pmax(near, earliestEntry(node, space.y));
  far = f32x4.pmin(far, latestExit(node, space.y));
  near = f32x4.pmax(near, earliestEntry(node, space.z));
  far = f32x4.pmin(far, latestExit(node, space.z));
  return v128.or(near, f32x4.lt(f32x4.mul(far, farMargins()), near));
}

/** Per child, a key that no ray's is above, or -1 where some ray may miss it. */
export function greatestKeys(bundle: Bundle, space: Space, node: usize): v128 {
  let near = f32x4.pmax(bundle.greatestTMin, latestEntry(node, space.x));
  let far = f32x4.pmin(bundle.leastTMax, earliestExit(node, space.x));
  near = f32x4.pmax(near, latestEntry(node, space.y));
  far = f32x4.pmin(far, earliestExit(node, space.y));
  near = f32x4.pmax(near, latestEntry(node, space.z));
  far = f32x4.pmin(far, earliestExit(node, space.z));
  return v128.or(near, f32x4.le(far, near));
}

/** Whether all rays hit the same children, and get the same from each comparison in `orderOf`. */
export function areUnanimous(least: v128, greatest: v128): bool {
  const onNext = v128.xor(isAboveNext(least, greatest), isAboveNext(greatest, least));
  const onOpposite = v128.xor(isAboveOpposite(least, greatest), isAboveOpposite(greatest, least));
  return i32x4.bitmask(v128.or(v128.or(onNext, onOpposite), v128.xor(least, greatest))) === 0;
}
