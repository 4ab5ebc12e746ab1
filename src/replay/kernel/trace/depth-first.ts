// For rays that go the same way as their neighbours. One runs at a time and branches on every outcome, so the
// processor predicts its path from the rays before it and starts on a node before its parent is done.

import {
  BOX_TESTS,
  INSTANCE_INDEX,
  NODE_CHILDREN,
  NODE_COUNTS,
  SHUFFLES,
  TAG_BOX,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_MASK,
  TAG_NODE,
  TAG_TRIANGLES,
  TAG_WIDE_NODE,
} from "../../layout";
import { NONE } from "../flags";
import { Chunk, finishRay, rayInSlot, startRay } from "./chunk";
import { enterInstance, leaveInstance } from "./instances";
import { testBox, testTriangles } from "./leaves";
import { childOrder, enterBoxes, farMargins, orderOf, pushChildren, testWideNode } from "./nodes";
import { Ray } from "./ray";

function child(node: usize, slot: usize): usize {
  return load<usize>(node + slot * 4, NODE_CHILDREN);
}

/** Goes through box nodes, nearest child first, and returns the first reference to anything else. */
function descend(ray: Ray, node: usize): usize {
  const at = ray.address;
  const nearX = load<usize>(at, offsetof<Ray>("nearPlanes"));
  const nearY = load<usize>(at, offsetof<Ray>("nearPlanes") + 4);
  const nearZ = load<usize>(at, offsetof<Ray>("nearPlanes") + 8);
  const originX = v128.load32_splat(at, offsetof<Ray>("origin"));
  const originY = v128.load32_splat(at, offsetof<Ray>("origin") + 4);
  const originZ = v128.load32_splat(at, offsetof<Ray>("origin") + 8);
  const scaleX = v128.load32_splat(at, offsetof<Ray>("inverseDirection"));
  const scaleY = v128.load32_splat(at, offsetof<Ray>("inverseDirection") + 4);
  const scaleZ = v128.load32_splat(at, offsetof<Ray>("inverseDirection") + 8);
  const tMin = v128.load32_splat(at, offsetof<Ray>("tMin"));
  const tMax = v128.load32_splat(at, offsetof<Ray>("tMax"));
  const margin = farMargins();
  const firstTop = ray.stackTop;
  let top = firstTop;
  // Steps in the low half and box tests in the high one.
  let counts: u64 = 0;
  do {
    const x = node + nearX;
    const y = node + nearY;
    const z = node + nearZ;
    let near = f32x4.pmax(tMin, f32x4.mul(f32x4.sub(v128.load(x), originX), scaleX));
    let far = f32x4.pmin(tMax, f32x4.mul(f32x4.sub(v128.load(x ^ 16), originX), scaleX));
    near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(y, 32), originY), scaleY));
    far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(y ^ 16, 32), originY), scaleY));
    near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(z, 64), originZ), scaleZ));
    far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(z ^ 16, 64), originZ), scaleZ));
    const missed = f32x4.lt(f32x4.mul(far, margin), near);
    const hits = i32x4.bitmask(missed) ^ 15;
    counts += load<u64>(node, NODE_COUNTS);
    if (hits === 0) {
      top -= 4;
      node = load<usize>(top);
    } else if (hits === 1) node = child(node, 0);
    else if (hits === 2) node = child(node, 1);
    else if (hits === 4) node = child(node, 2);
    else if (hits === 8) node = child(node, 3);
    else {
      const sorted = v128.swizzle(
        v128.load(node, NODE_CHILDREN),
        v128.load(orderOf(v128.or(near, missed)), SHUFFLES),
      );
      v128.store(top, sorted);
      top += (popcnt(hits) - 1) * 4;
      node = load<usize>(top);
    }
  } while ((node & TAG_MASK) === TAG_NODE);
  // Every step takes one reference, and every box that is hit gives one.
  const boxHits = u32(counts) + (i32(top - firstTop) >> 2);
  ray.counts = i32x4.add(
    ray.counts,
    i32x4.replace_lane(i64x2.replace_lane(i64x2.splat(0), 0, counts), 2, boxHits),
  );
  ray.stackTop = top;
  return node;
}

/** Any step but the last. */
function visit(ray: Ray, reference: usize): void {
  const tag = reference & TAG_MASK;
  if (tag === TAG_TRIANGLES) testTriangles(ray, reference - TAG_TRIANGLES);
  else if (tag === TAG_INSTANCE) enterInstance(ray, reference - TAG_INSTANCE);
  else if (tag === TAG_LEAVE) leaveInstance(ray);
  else if (tag === TAG_WIDE_NODE) testWideNode(ray, reference - TAG_WIDE_NODE);
  else if (tag === TAG_BOX) testBox(ray, reference - TAG_BOX);
  else pushChildren(ray, reference, enterBoxes(ray, reference, farMargins(), childOrder));
}

/** Traces the next rays of the chunk, and returns how many made as many box tests as the one before. */
export function traceInTurn(count: u32): u32 {
  const ray = rayInSlot(0);
  let alikeCount: u32 = 0;
  let lastBoxTests = 0;
  for (; count > 0; count--) {
    startRay(ray);
    while (true) {
      let reference = ray.pop();
      if ((reference & TAG_MASK) === TAG_NODE) reference = descend(ray, reference);
      if (reference === TAG_DONE) break;
      visit(ray, reference);
    }
    finishRay(ray);
    const boxTests = i32x4.extract_lane(ray.counts, u8(BOX_TESTS));
    alikeCount += u32(boxTests === lastBoxTests);
    lastBoxTests = boxTests;
  }
  return alikeCount;
}

/** Moves the ray of a chunk of one by a single step, and returns the reference that it visited. */
export function stepFirstRay(): usize {
  const ray = rayInSlot(0);
  if (Chunk.startedRows === 0) startRay(ray);
  const reference = ray.pop();
  if (reference !== TAG_DONE) visit(ray, reference);
  return select<usize>(TAG_DONE, reference, ray.row === NONE);
}

export function firstRayInstance(): u32 {
  const instance = rayInSlot(0).instance;
  return instance ? load<u32>(instance, INSTANCE_INDEX) : NONE;
}

export function firstRayHitT(): f32 {
  return rayInSlot(0).hitT;
}
