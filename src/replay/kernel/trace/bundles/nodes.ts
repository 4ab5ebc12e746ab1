import { BOX_TESTS, NODE_COUNTS } from "../../../layout";
import { farMargins } from "../nodes";
import { keepLoads, touchRecord } from "../prefetch";
import { Bundle, counted, pushEntry } from "./bundle";
import { maskOf, narrow, ROW_BYTES } from "./lanes";
import { childOf, forChild, lanesOf, pushMany, pushTwo } from "./order";
import { Axis, Space } from "./space";

function earliestEntry(node: usize, axis: Axis): v128 {
  const offsets = f32x4.sub(v128.load(node + axis.nearPlanes), axis.frontOrigin);
  return f32x4.mul(offsets, axis.minInverse);
}

function latestExit(node: usize, axis: Axis): v128 {
  const offsets = f32x4.sub(v128.load(node + (axis.nearPlanes ^ 16)), axis.backOrigin);
  return f32x4.pmax(f32x4.mul(offsets, axis.maxInverse), f32x4.mul(offsets, axis.minInverse));
}

/**
 * A bit for each child that some ray may hit. This is `enterBoxes` in interval arithmetic. Rounding never reverses the
 * order of two values, so it bounds what each ray computes, to the last bit.
 */
function cullChildren(bundle: Bundle, space: Space, node: usize): u32 {
  let near = f32x4.pmax(bundle.leastTMin, earliestEntry(node, space.x));
  let far = f32x4.pmin(bundle.greatestTMax, latestExit(node, space.x));
  near = f32x4.pmax(near, earliestEntry(node, space.y));
  far = f32x4.pmin(far, latestExit(node, space.y));
  near = f32x4.pmax(near, earliestEntry(node, space.z));
  far = f32x4.pmin(far, latestExit(node, space.z));
  return i32x4.bitmask(f32x4.lt(f32x4.mul(far, farMargins()), near)) ^ 15;
}

/** Where the rays have one origin, it is subtracted here, once. */
function planeAt(address: usize, axis: Axis, hasOneOrigin: bool): v128 {
  const plane = v128.load32_splat(address);
  return hasOneOrigin ? f32x4.sub(plane, axis.frontOrigin) : plane;
}

function distances(plane: v128, axis: Axis, quad: usize, hasOneOrigin: bool): v128 {
  const offsets = hasOneOrigin ? plane : f32x4.sub(plane, v128.load(axis.origins + quad));
  return f32x4.mul(offsets, v128.load(axis.inverses + quad));
}

/** `enterBoxes` for one box and four rays. Stores their keys, and returns which miss. */
function testQuad(
  bundle: Bundle,
  space: Space,
  keys: usize,
  quad: usize,
  nearX: v128,
  farX: v128,
  nearY: v128,
  farY: v128,
  nearZ: v128,
  farZ: v128,
  hasOneOrigin: bool,
): v128 {
  let near = f32x4.pmax(v128.load(bundle.tMins + quad), distances(nearX, space.x, quad, hasOneOrigin));
  let far = f32x4.pmin(v128.load(bundle.tMaxes + quad), distances(farX, space.x, quad, hasOneOrigin));
  near = f32x4.pmax(near, distances(nearY, space.y, quad, hasOneOrigin));
  far = f32x4.pmin(far, distances(farY, space.y, quad, hasOneOrigin));
  near = f32x4.pmax(near, distances(nearZ, space.z, quad, hasOneOrigin));
  far = f32x4.pmin(far, distances(farZ, space.z, quad, hasOneOrigin));
  const missed = f32x4.lt(f32x4.mul(far, farMargins()), near);
  v128.store(keys + quad, near);
  return missed;
}

/** Returns the mask of the lanes that miss it. */
function testChild(bundle: Bundle, space: Space, node: usize, child: u32, hasOneOrigin: bool): v128 {
  const x = node + child * 4 + space.x.nearPlanes;
  const y = node + child * 4 + space.y.nearPlanes;
  const z = node + child * 4 + space.z.nearPlanes;
  const nearX = planeAt(x, space.x, hasOneOrigin);
  const farX = planeAt(x ^ 16, space.x, hasOneOrigin);
  const nearY = planeAt(y, space.y, hasOneOrigin);
  const farY = planeAt(y ^ 16, space.y, hasOneOrigin);
  const nearZ = planeAt(z, space.z, hasOneOrigin);
  const farZ = planeAt(z ^ 16, space.z, hasOneOrigin);
  const keys = bundle.keys + child * ROW_BYTES;
  return narrow(
    testQuad(bundle, space, keys, 0, nearX, farX, nearY, farY, nearZ, farZ, hasOneOrigin),
    testQuad(bundle, space, keys, 16, nearX, farX, nearY, farY, nearZ, farZ, hasOneOrigin),
    testQuad(bundle, space, keys, 32, nearX, farX, nearY, farY, nearZ, farZ, hasOneOrigin),
    testQuad(bundle, space, keys, 48, nearX, farX, nearY, farY, nearZ, farZ, hasOneOrigin),
  );
}

/** All four, so that their misses overlap. Those that this bundle passes by, the next ones will want. */
function prefetchChildren(node: usize): void {
  const firstTwo = touchRecord(childOf(node, 0)) ^ touchRecord(childOf(node, 1));
  keepLoads(firstTwo ^ touchRecord(childOf(node, 2)) ^ touchRecord(childOf(node, 3)));
}

export function testNode(bundle: Bundle, node: usize, lanes: u32): void {
  const space = select(bundle.local, bundle.world, bundle.instance !== 0);
  prefetchChildren(node);
  const mask = maskOf(lanes);
  bundle.steps = i8x16.sub(bundle.steps, mask);
  bundle.boxTests = counted(bundle.boxTests, mask, load<u32>(node, NODE_COUNTS + BOX_TESTS * 4));
  let hits: u64 = 0;
  let hitChildren: u32 = 0;
  for (let children = cullChildren(bundle, space, node); children; children &= children - 1) {
    const child = ctz(children);
    // Each case is inlined with its own constant.
    const missed = space.hasOneOrigin
      ? inline.always(testChild(bundle, space, node, child, true))
      : inline.always(testChild(bundle, space, node, child, false));
    const hit = v128.andnot(mask, missed);
    bundle.boxHits = i8x16.sub(bundle.boxHits, hit);
    const hitLanes = i8x16.bitmask(hit);
    hits |= forChild(child, hitLanes);
    hitChildren |= u32(hitLanes !== 0) << child;
  }
  if (!hitChildren) return;
  const top = bundle.stackTop;
  const first = ctz(hitChildren);
  const count = popcnt(hitChildren);
  if (count === 1) bundle.stackTop = pushEntry(top, childOf(node, first), lanesOf(hits, first));
  else if (count === 2) bundle.stackTop = pushTwo(top, node, hits, bundle.keys, first, 31 - clz(hitChildren));
  else bundle.stackTop = pushMany(top, node, hits, bundle.keys);
}
