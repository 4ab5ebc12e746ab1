import {
  IN_CULL_MASK,
  IN_FLAGS,
  INSTANCE_BLAS,
  INSTANCE_ENTRY,
  INSTANCE_IS_IDENTITY,
  INSTANCE_MASK,
  INSTANCE_NEXT,
  INSTANCE_SKIPPED_BY,
  INSTANCE_STEPS,
  TAG_INSTANCE,
  TAG_LEAVE,
} from "../../../layout";
import { Chunk } from "../chunk";
import { byteAt, shortAt } from "../table";
import { Tally } from "../tally";
import { Scene } from "../workspace";
import { Bundle, counted, leaveBundle } from "./bundle";
import { likeFirst, maskOf, QUAD_BYTES, ROW_BYTES } from "./lanes";
import { Axis, aim, hasNegativeZero, invertDirections, Space, sameOctant } from "./space";

/** The lanes whose masks and flags let them in. */
function admitted(bundle: Bundle, instance: usize): u32 {
  const zero = i32x4.splat(0);
  const cullMasks = v128.load(byteAt(IN_CULL_MASK, bundle.row));
  const isMasked = i8x16.eq(v128.and(cullMasks, v128.load8_splat(instance + INSTANCE_MASK)), zero);
  const flags = shortAt(IN_FLAGS, bundle.row);
  const skippedBy = v128.load16_splat(instance + INSTANCE_SKIPPED_BY);
  const isWanted = i8x16.narrow_i16x8_s(
    i16x8.eq(v128.and(v128.load(flags), skippedBy), zero),
    i16x8.eq(v128.and(v128.load(flags, 16), skippedBy), zero),
  );
  const isSkipped = Chunk.extraFlags & load<u32>(instance, INSTANCE_SKIPPED_BY);
  return select<u32>(0, i8x16.bitmask(v128.andnot(isWanted, isMasked)), isSkipped);
}

function dot(a: v128, b: v128, c: v128, x: usize, y: usize, z: usize): v128 {
  return f32x4.add(
    f32x4.add(f32x4.mul(a, v128.load(x)), f32x4.mul(b, v128.load(y))),
    f32x4.mul(c, v128.load(z)),
  );
}

/** Applies one row of the matrix, which lies in columns. */
function transformAxis(world: Space, row: usize, out: Axis): void {
  const a = v128.load32_splat(row);
  const b = v128.load32_splat(row + 16);
  const c = v128.load32_splat(row + 32);
  const offset = v128.load32_splat(row + 48);
  for (let quad: usize = 0; quad < ROW_BYTES; quad += QUAD_BYTES) {
    const origins = dot(a, b, c, world.x.origins + quad, world.y.origins + quad, world.z.origins + quad);
    v128.store(out.origins + quad, f32x4.add(origins, offset));
    v128.store(
      out.directions + quad,
      dot(a, b, c, world.x.directions + quad, world.y.directions + quad, world.z.directions + quad),
    );
  }
}

/** Chooses the longest axis of the first of `lanes`, as `Ray.turn` does. Returns those that share it. */
function chooseLongestAxis(space: Space, lanes: u32): u32 {
  let alongY: u32 = 0;
  let alongZ: u32 = 0;
  for (let quad: usize = 0; quad < ROW_BYTES; quad += QUAD_BYTES) {
    const sizeX = f32x4.abs(v128.load(space.x.directions + quad));
    const sizeY = f32x4.abs(v128.load(space.y.directions + quad));
    const sizeZ = f32x4.abs(v128.load(space.z.directions + quad));
    alongY |= i32x4.bitmask(i32x4.gt_s(sizeY, sizeX)) << (quad / 4);
    alongZ |= i32x4.bitmask(i32x4.gt_s(sizeZ, i32x4.max_s(sizeX, sizeY))) << (quad / 4);
  }
  alongY &= ~alongZ;
  const first = ctz(lanes);
  space.longestAxis = ((alongZ >> first) & 1) * 2 + ((alongY >> first) & 1);
  return likeFirst(alongZ, lanes) & likeFirst(alongY, lanes);
}

/** Whether the instance leaves the rays as they are, to the bit. Even the identity can turn -0 into 0. */
function keepsRays(instance: usize, world: Space): bool {
  return load<bool>(instance, INSTANCE_IS_IDENTITY) && !hasNegativeZero(world);
}

export function enterInstance(bundle: Bundle, instance: usize, lanes: u32): void {
  const world = bundle.world;
  const space = keepsRays(instance, world) ? world : bundle.local;
  const root = load<usize>(Scene.blasRoots + load<u32>(instance, INSTANCE_BLAS) * 4);
  let entering = lanes & admitted(bundle, instance);
  if (entering && !root) {
    leaveBundle(bundle, instance + TAG_INSTANCE, entering);
    lanes ^= entering;
    entering = 0;
  }
  if (entering && space !== world) {
    transformAxis(world, instance, space.x);
    transformAxis(world, instance + 4, space.y);
    transformAxis(world, instance + 8, space.z);
    entering &= invertDirections(space);
  }
  if (entering) {
    // Those that point elsewhere come back for a turn of their own.
    const later = entering & ~(sameOctant(space, entering) & chooseLongestAxis(space, entering));
    if (later) bundle.push(instance + TAG_INSTANCE, later);
    lanes ^= later;
    entering ^= later;
  }
  bundle.steps = counted(bundle.steps, maskOf(lanes), load<u32>(instance, INSTANCE_STEPS));
  bundle.pushNext(instance, load<usize>(instance, INSTANCE_NEXT), lanes);
  if (!entering) return;
  if (space !== world) aim(space, entering);
  bundle.instance = instance;
  bundle.space = space;
  bundle.instancesEntered = i8x16.sub(bundle.instancesEntered, maskOf(entering));
  bundle.countsAtEntry = bundle.sumCounts;
  bundle.push(TAG_LEAVE, entering);
  bundle.push(root + load<usize>(instance, INSTANCE_ENTRY), entering);
}

/** `lanes` are all that entered. One that has gone on alone since then adds its own entry. */
export function leaveInstance(bundle: Bundle, lanes: u32): void {
  const counts = i32x4.sub(bundle.sumCounts, bundle.countsAtEntry);
  if (Tally.total) Tally.addStay(bundle.instance, counts, popcnt(lanes & ~bundle.alone));
  bundle.instance = 0;
  bundle.space = bundle.world;
}
