import { BOX_TESTS, NODE_COUNTS } from "../../../layout";
import { farMargins } from "../nodes";
import { keepLoads, touchRecord } from "../prefetch";
import { Bundle, counted } from "./bundle";
import { areUnanimous, greatestKeys, leastKeys } from "./intervals";
import { maskOf, narrow, ROW_BYTES } from "./lanes";
import { childOf, forChild, pushAlike, pushHits } from "./order";
import { Axis, Space } from "./space";

/** Where the rays have one origin, it is subtracted here, once. */
function planeAt(address: usize, axis: Axis, hasOneOrigin: bool): v128 {
  const plane = v128.load32_splat(address);
  return hasOneOrigin ? f32x4.sub(plane, axis.frontOrigin) : plane;
}

function distances(plane: v128, axis: Axis, quad: usize, hasOneOrigin: bool): v128 {
  const offsets = hasOneOrigin ? plane : f32x4.sub(plane, v128.load(axis.origins + quad));
  return f32x4.mul(offsets, v128.load(axis.inverses + quad));
}

/** `enterBoxes` for one box and four rays. Stores their keys and returns them. */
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
  const quadKeys = v128.or(near, f32x4.lt(f32x4.mul(far, farMargins()), near));
  v128.store(keys + quad, quadKeys);
  return quadKeys;
}

/** Returns a byte for each lane, which is negative if it misses. */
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

/** Tests each ray against some children. Returns the lanes that hit each. */
function testChildren(
  bundle: Bundle,
  space: Space,
  node: usize,
  children: u32,
  mask: v128,
  hasOneOrigin: bool,
): u64 {
  let hits: u64 = 0;
  do {
    const child = ctz(children);
    const signs = inline.always(testChild(bundle, space, node, child, hasOneOrigin));
    const hit = v128.andnot(mask, i8x16.lt_s(signs, i32x4.splat(0)));
    bundle.boxHits = i8x16.sub(bundle.boxHits, hit);
    hits |= forChild(child, i8x16.bitmask(hit));
    children &= children - 1;
  } while (children);
  return hits;
}

/** Takes the top of the bundle's stack, and returns the new one. */
export function testNode(bundle: Bundle, node: usize, lanes: u32, top: usize): usize {
  const space = bundle.space;
  const mask = maskOf(lanes);
  bundle.steps = i8x16.sub(bundle.steps, mask);
  bundle.boxTests = counted(bundle.boxTests, mask, load<u32>(node, NODE_COUNTS + BOX_TESTS * 4));
  const least = leastKeys(bundle, space, node);
  const children = i32x4.bitmask(least) ^ 15;
  if (!children) return top;
  // Once some rays have gone another way, the bounds over all of them are seldom tight enough.
  if (lanes === space.lanes && areUnanimous(least, greatestKeys(bundle, space, node))) {
    bundle.boxHits = counted(bundle.boxHits, mask, popcnt(children));
    return pushAlike(top, node, least, lanes);
  }
  prefetchChildren(node);
  // Each case is inlined with its own constant.
  const hits = space.hasOneOrigin
    ? inline.always(testChildren(bundle, space, node, children, mask, true))
    : inline.always(testChildren(bundle, space, node, children, mask, false));
  return pushHits(top, node, hits, bundle.keys);
}
