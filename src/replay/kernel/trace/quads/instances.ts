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
} from "../../../layout";
import { Tally } from "../tally";
import { Scene } from "../workspace";
import { leaveQuad, likeFirst, maskOf, onesOf, Quad, Space } from "./quad";

/** One row of the matrix, which lies in columns, times three vectors. */
function rotate(row: usize, x: v128, y: v128, z: v128): v128 {
  const sum = f32x4.add(f32x4.mul(v128.load32_splat(row), x), f32x4.mul(v128.load32_splat(row + 16), y));
  return f32x4.add(sum, f32x4.mul(v128.load32_splat(row + 32), z));
}

function placeOrigins(row: usize, world: Space): v128 {
  return f32x4.add(rotate(row, world.originX, world.originY, world.originZ), v128.load32_splat(row + 48));
}

function turnDirections(row: usize, world: Space): v128 {
  return rotate(row, world.directionX, world.directionY, world.directionZ);
}

/** The lanes whose masks and flags let them in. */
function admitted(quad: Quad, instance: usize): u32 {
  const zero = i32x4.splat(0);
  const isMasked = i32x4.eq(v128.and(quad.cullMask, v128.load32_splat(instance + INSTANCE_MASK)), zero);
  const isWanted = i32x4.eq(v128.and(quad.flags, v128.load32_splat(instance + INSTANCE_SKIPPED_BY)), zero);
  return i32x4.bitmask(v128.andnot(isWanted, isMasked));
}

/** Takes the rays into the instance's space. Returns those of `lanes` that can be traced there together. */
function transform(quad: Quad, instance: usize, lanes: u32): u32 {
  const local = quad.local;
  const x = turnDirections(instance, quad.world);
  const y = turnDirections(instance + 4, quad.world);
  const z = turnDirections(instance + 8, quad.world);
  local.directionX = x;
  local.directionY = y;
  local.directionZ = z;
  local.originX = placeOrigins(instance, quad.world);
  local.originY = placeOrigins(instance + 4, quad.world);
  local.originZ = placeOrigins(instance + 8, quad.world);
  const sizeX = f32x4.abs(x);
  const sizeY = f32x4.abs(y);
  const sizeZ = f32x4.abs(z);
  const alongZ = i32x4.bitmask(i32x4.gt_s(sizeZ, i32x4.max_s(sizeX, sizeY)));
  const alongY = i32x4.bitmask(i32x4.gt_s(sizeY, sizeX)) & ~alongZ;
  const first = ctz(lanes);
  local.longestAxis = ((alongZ >> first) & 1) * 2 + ((alongY >> first) & 1);
  return local.aim(lanes) & local.traceableLanes & likeFirst(alongZ, lanes) & likeFirst(alongY, lanes);
}

export function enterInstance(quad: Quad, instance: usize, lanes: u32): void {
  const wanted = lanes & admitted(quad, instance);
  const root = load<usize>(Scene.blasRoots + load<u32>(instance, INSTANCE_BLAS) * 4);
  const entering = wanted && root ? transform(quad, instance, wanted) : 0;
  if (entering !== wanted) {
    leaveQuad(quad, instance + TAG_INSTANCE, wanted ^ entering);
    lanes &= quad.alive;
  }
  quad.count(STEPS, v128.and(maskOf(lanes), v128.load32_splat(instance + INSTANCE_STEPS)));
  quad.pushNext(instance, load<usize>(instance, INSTANCE_NEXT), lanes);
  if (!entering) return;
  quad.instance = instance;
  quad.count(INSTANCES_ENTERED, onesOf(entering));
  quad.countsAtEntry = quad.sumCounts;
  quad.push(TAG_LEAVE, entering);
  quad.push(root + load<usize>(instance, INSTANCE_ENTRY), entering);
}

/** `lanes` are all that entered. One that has gone on alone since then adds its own entry. */
export function leaveInstance(quad: Quad, lanes: u32): void {
  if (Tally.total)
    Tally.addStay(quad.instance, i32x4.sub(quad.sumCounts, quad.countsAtEntry), popcnt(lanes & ~quad.alone));
  quad.instance = 0;
}
