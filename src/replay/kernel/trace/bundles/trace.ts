// For rays that go the same way as their neighbours: sixteen at a time, through the same nodes.

import {
  IN_DIRECTION,
  IN_ORIGIN,
  IN_T_MAX,
  IN_T_MIN,
  STEPS,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_MASK,
  TAG_NODE,
  TAG_TRIANGLES,
} from "../../../layout";
import { traceAlone } from "../alone";
import { Chunk, finishRay, MAX_DISTANCE, rayInSlot } from "../chunk";
import { pointAt, wordAt } from "../table";
import { Scene } from "../workspace";
import { Bundle, clearCounts, ENTRY_BYTES, flushCounts, leaveBundle, VISITS_PER_FLUSH } from "./bundle";
import { enterInstance, leaveInstance } from "./instances";
import { LANE_COUNT, QUAD_BYTES, ROW_BYTES } from "./lanes";
import { testTriangles } from "./leaves";
import { testNode } from "./nodes";
import { aim, areScattered, invertDirections, sameOctant } from "./space";

/** Tells how well the bundles of a chunk keep together. */
export namespace BundleTotals {
  /** Of the rays while they were in a bundle. */
  export let steps: u64 = 0;
  /** Of a bundle, or of a ray that went on alone. */
  export let visits: u64 = 0;

  export function reset(): void {
    steps = visits = 0;
  }
}

/** Turns four points into quads of their x, y and z. */
function transpose(points: usize, x: usize, y: usize, z: usize): void {
  const first = v128.shuffle<f32>(v128.load(points), v128.load(points, 12), 0, 4, 1, 5);
  const second = v128.shuffle<f32>(v128.load(points, 24), v128.load(points, 36), 0, 4, 1, 5);
  v128.store(z, v128.shuffle<f32>(v128.load(points, 8), v128.load(points, 32), 0, 3, 4, 7));
  v128.store(x, v128.shuffle<f64>(first, second, 0, 2));
  v128.store(y, v128.shuffle<f64>(first, second, 1, 3));
}

/** As `startRay`. Returns the lanes that can be traced. */
function startBundle(bundle: Bundle): u32 {
  const row = Chunk.nextRow;
  const x = bundle.world.x;
  const y = bundle.world.y;
  const z = bundle.world.z;
  let haveRange: u32 = 0;
  for (let quad: usize = 0; quad < ROW_BYTES; quad += QUAD_BYTES) {
    transpose(pointAt(IN_ORIGIN, row) + quad * 3, x.origins + quad, y.origins + quad, z.origins + quad);
    transpose(
      pointAt(IN_DIRECTION, row) + quad * 3,
      x.directions + quad,
      y.directions + quad,
      z.directions + quad,
    );
    const tMin = v128.load(wordAt(IN_T_MIN, row) + quad);
    const tMax = v128.load(wordAt(IN_T_MAX, row) + quad);
    v128.store(bundle.tMins + quad, i32x4.max_s(tMin, i32x4.splat(0)));
    v128.store(bundle.tMaxes + quad, i32x4.min_s(tMax, f32x4.splat(MAX_DISTANCE)));
    haveRange |= i32x4.bitmask(f32x4.le(tMin, tMax)) << (quad / 4);
  }
  bundle.row = row;
  bundle.space = bundle.world;
  bundle.instance = bundle.alone = 0;
  bundle.flushedCounts = i32x4.splat(0);
  clearCounts(bundle);
  bundle.boundTMin();
  bundle.boundTMax();
  return haveRange & invertDirections(bundle.world);
}

/** Any visit but that to a box node, and the last. */
function visit(bundle: Bundle, reference: usize, pushedFor: u32): void {
  const tag = reference & TAG_MASK;
  const lanes = pushedFor & bundle.alive;
  if (tag === TAG_LEAVE) leaveInstance(bundle, pushedFor);
  else if (!lanes) return;
  else if (tag === TAG_TRIANGLES) testTriangles(bundle, reference - TAG_TRIANGLES, lanes);
  else if (tag === TAG_INSTANCE) enterInstance(bundle, reference - TAG_INSTANCE, lanes);
  else leaveBundle(bundle, reference, lanes);
}

/** Takes as many steps as the counters have room for. Returns whether more remain. */
function advanceBundle(bundle: Bundle): bool {
  let top = bundle.stackTop;
  let visits: u32 = 0;
  for (; visits < VISITS_PER_FLUSH; visits++) {
    top -= ENTRY_BYTES;
    const reference = load<usize>(top);
    const pushedFor = load<u32>(top, 4);
    if ((reference & TAG_MASK) === TAG_NODE) {
      const lanes = pushedFor & bundle.alive;
      if (lanes) top = inline.always(testNode(bundle, reference, lanes, top));
    } else if ((reference & TAG_MASK) === TAG_DONE) break;
    else {
      bundle.stackTop = top;
      visit(bundle, reference, pushedFor);
      top = bundle.stackTop;
    }
  }
  bundle.stackTop = top;
  flushCounts(bundle);
  BundleTotals.visits += visits;
  return visits === VISITS_PER_FLUSH;
}

/** Takes the next rays of the chunk, unless they are plainly scattered. Returns whether it did. */
export function traceBundle(): bool {
  const bundle = Bundle.current;
  let waiting = startBundle(bundle);
  if (areScattered(bundle.world, waiting)) return false;
  Chunk.nextRow += LANE_COUNT;
  while (waiting) {
    const lanes = sameOctant(bundle.world, waiting);
    waiting ^= lanes;
    aim(bundle.world, lanes);
    bundle.alive = lanes;
    bundle.clearStack();
    bundle.push(Scene.root, lanes);
    while (advanceBundle(bundle));
  }
  BundleTotals.steps += u32(i32x4.extract_lane(bundle.flushedCounts, u8(STEPS)));
  for (let lanes = bundle.alone; lanes; lanes &= lanes - 1) {
    const ray = rayInSlot(ctz(lanes));
    BundleTotals.visits += traceAlone(ray);
    finishRay(ray);
  }
  return true;
}
