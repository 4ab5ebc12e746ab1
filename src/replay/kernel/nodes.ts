import { NODE_BYTES, NODE_CHILDREN, NODE_COUNTS, RAYS_IN_FLIGHT, TAG_NODE, TAG_WIDE_NODE } from "../layout";
import { ENTRY_BYTES, Queues } from "./queues";
import { Ray } from "./ray";

// Widens the far distance past the rounding of the box and triangle tests. Ize, "Robust BVH Ray Traversal", 2013.
export const FAR_MARGIN: f32 = 1.000001;

/** For each outcome of `orderOf`, the byte shuffle that sorts four lanes from the largest key down. */
const shuffles = memory.data(256 * 16, 64);
const queuedKeys = memory.data(RAYS_IN_FLIGHT * 16, 64);
// Kept in memory, because the runtime would rebuild a constant vector in every turn of a loop.
const farMargin = memory.data<f32>([FAR_MARGIN, FAR_MARGIN, FAR_MARGIN, FAR_MARGIN], 16);
const wideKeys = memory.data(8 * 4, 16);

function orderOf(keys: v128): usize {
  const next = i32x4.bitmask(i32x4.gt_s(keys, v128.shuffle<i32>(keys, keys, 1, 2, 3, 0)));
  const opposite = i32x4.bitmask(i32x4.gt_s(keys, v128.shuffle<i32>(keys, keys, 2, 3, 0, 1)));
  return (next << 4) | (opposite << 8);
}

/** How many other lanes a lane beats, given the bits of `orderOf`. Lanes that beat each other in a ring are equal. */
function winsOf(lane: i32, bits: i32): i32 {
  const beatsNext = (bits >> lane) & 1;
  const beatsPrevious = (~bits >> ((lane + 3) & 3)) & 1;
  const beatsOpposite = ((bits >> (4 + (lane & 1))) ^ (lane >> 1)) & 1;
  return beatsNext + beatsPrevious + beatsOpposite;
}

function fillShuffles(): void {
  let at = shuffles;
  for (let bits = 0; bits < 256; bits++) {
    for (let wins = 3; wins >= 0; wins--) {
      for (let lane = 0; lane < 4; lane++) {
        if (winsOf(lane, bits) !== wins) continue;
        store<u32>(at, 0x03020100 + lane * 0x04040404);
        at += 4;
      }
    }
  }
}
fillShuffles();

/**
 * The entry distances of four boxes, which order as integers, and -1 for those missed. A ray that runs within
 * a plane gives NaN, which `pmin` and `pmax` ignore in their second operand.
 */
function enterBoxes(ray: Ray, node: usize, margin: v128): v128 {
  const at = ray.address;
  const x = node + load<usize>(at, offsetof<Ray>("nearPlanes"));
  const y = node + load<usize>(at, offsetof<Ray>("nearPlanes") + 4);
  const z = node + load<usize>(at, offsetof<Ray>("nearPlanes") + 8);
  const originX = v128.load32_splat(at, offsetof<Ray>("origin"));
  const originY = v128.load32_splat(at, offsetof<Ray>("origin") + 4);
  const originZ = v128.load32_splat(at, offsetof<Ray>("origin") + 8);
  const scaleX = v128.load32_splat(at, offsetof<Ray>("inverseDirection"));
  const scaleY = v128.load32_splat(at, offsetof<Ray>("inverseDirection") + 4);
  const scaleZ = v128.load32_splat(at, offsetof<Ray>("inverseDirection") + 8);
  let near = v128.load32_splat(at, offsetof<Ray>("tMin"));
  let far = v128.load32_splat(at, offsetof<Ray>("tMax"));
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(x), originX), scaleX));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(x ^ 16), originX), scaleX));
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(y, 32), originY), scaleY));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(y ^ 16, 32), originY), scaleY));
  near = f32x4.pmax(near, f32x4.mul(f32x4.sub(v128.load(z, 64), originZ), scaleZ));
  far = f32x4.pmin(far, f32x4.mul(f32x4.sub(v128.load(z ^ 16, 64), originZ), scaleZ));
  return v128.or(near, f32x4.lt(f32x4.mul(far, margin), near));
}

/** Two short loops overlap better in the processor than one long one. */
export function testNodes(): void {
  const start = Queues.start(TAG_NODE);
  const end = Queues.end(TAG_NODE);
  const margin = v128.load(farMargin);
  for (let entry = start; entry < end; entry += ENTRY_BYTES) {
    v128.store(
      (entry - start) * 2,
      enterBoxes(Queues.ray(entry), Queues.reference(entry), margin),
      queuedKeys,
    );
  }
  for (let entry = start; entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    const node = Queues.reference(entry);
    const keys = v128.load((entry - start) * 2, queuedKeys);
    const hits = popcnt(i32x4.bitmask(keys) ^ 15);
    ray.counts = i32x4.add(ray.counts, i32x4.replace_lane(v128.load(node, NODE_COUNTS), 2, hits));
    // All four go on the stack, the farthest first and the missed last; the top then covers only those hit.
    const top = ray.stackTop;
    v128.store(top, v128.swizzle(v128.load(node, NODE_CHILDREN), v128.load(orderOf(keys), shuffles)));
    ray.stackTop = top + hits * 4;
  }
}

function countAbove(keys: v128, key: v128): i32 {
  return popcnt(i32x4.bitmask(i32x4.gt_s(keys, key)));
}

export function testWideNodes(): void {
  const end = Queues.end(TAG_WIDE_NODE);
  const margin = v128.load(farMargin);
  // The slot replaces the lowest bits of a key, so that no two are equal and each has its own rank.
  const slotBits = i32x4.splat(7);
  for (let entry = Queues.start(TAG_WIDE_NODE); entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    const node = Queues.reference(entry) - TAG_WIDE_NODE;
    const low = v128.bitselect(i32x4(0, 1, 2, 3), enterBoxes(ray, node, margin), slotBits);
    const high = v128.bitselect(i32x4(4, 5, 6, 7), enterBoxes(ray, node + NODE_BYTES, margin), slotBits);
    v128.store(wideKeys, low);
    v128.store(wideKeys, high, 16);
    let hitSlots = (i32x4.bitmask(low) | (i32x4.bitmask(high) << 4)) ^ 0xff;
    const hits = popcnt(hitSlots);
    ray.counts = i32x4.add(ray.counts, i32x4.replace_lane(v128.load(node, NODE_COUNTS), 2, hits));
    for (; hitSlots; hitSlots &= hitSlots - 1) {
      const slot = ctz(hitSlots);
      const key = v128.load32_splat(wideKeys + slot * 4);
      const child = load<usize>(node + (slot >> 2) * NODE_BYTES + (slot & 3) * 4, NODE_CHILDREN);
      store<usize>(ray.stackTop + (countAbove(low, key) + countAbove(high, key)) * 4, child);
    }
    ray.stackTop += hits * 4;
  }
}
