// Sixteen neighbouring rays that share a stack, whose entries say which lanes they are for. Each ray finds its own
// entries there in its own order, so it takes just the steps that it would take alone.

import { BOX_HITS, BOX_TESTS, INSTANCES_ENTERED, STEPS, TAG_DONE, TRIANGLE_TESTS } from "../../../layout";
import { loadRay, MAX_DISTANCE, rayInSlot } from "../chunk";
import { Ray } from "../ray";
import { counterAt, readCounts } from "../results";
import { BUNDLE, stackBytes, stacks, workspace } from "../workspace";
import { ALL_LANES, LANE_COUNT, maxOfRow, minOfRow, ROW_BYTES } from "./lanes";
import { SPACE_BYTES, Space } from "./space";

/** A reference, and then its lanes. */
export const ENTRY_BYTES: usize = 8;
/** No visit adds more than 4 to a counter of a ray, so a byte lasts for this many. */
export const VISITS_PER_FLUSH: u32 = 63;

const FIELD_BYTES: usize = 256;

/** Six rows and two spaces follow the fields. */
@unmanaged
export class Bundle {
  // What the rays have counted since `flushCounts`, in a byte each.
  steps: v128;
  boxTests: v128;
  boxHits: v128;
  triangleTests: v128;
  instancesEntered: v128;
  /** The first four counters, each summed over the lanes: up to the last flush, and as the instance was entered. */
  flushedCounts: v128;
  countsAtEntry: v128;
  /** Over all lanes. Each fills a vector. */
  leastTMin: v128;
  greatestTMin: v128;
  leastTMax: v128;
  greatestTMax: v128;
  /** Of its first ray in the chunk. */
  row: u32;
  stackTop: usize;
  stackBottom: usize;
  /** The record of the instance that they are in, or 0. */
  instance: usize;
  /** `world` or `local`: the one that they are in. */
  space: Space;
  /** The lanes whose rays have neither ended nor gone on alone. */
  alive: u32;
  /** Those that have gone on alone. */
  alone: u32;

  @inline static get current(): Bundle {
    return changetype<Bundle>(workspace + BUNDLE);
  }

  @inline get tMins(): usize {
    return changetype<usize>(this) + FIELD_BYTES;
  }

  @inline get tMaxes(): usize {
    return this.tMins + ROW_BYTES;
  }

  /** A row for each child of the node under test: where the rays enter it. */
  @inline get keys(): usize {
    return this.tMaxes + ROW_BYTES;
  }

  @inline get world(): Space {
    return changetype<Space>(this.keys + 4 * ROW_BYTES);
  }

  @inline get local(): Space {
    return changetype<Space>(changetype<usize>(this.world) + SPACE_BYTES);
  }

  /** The first four counters, each summed over the lanes. */
  @inline get sumCounts(): v128 {
    const first = addPairs(addFours(this.steps), addFours(this.boxTests));
    const second = addPairs(addFours(this.boxHits), addFours(this.triangleTests));
    return i32x4.add(this.flushedCounts, addPairs(first, second));
  }

  @inline boundTMin(): void {
    this.leastTMin = leastInRow(this.tMins);
    this.greatestTMin = greatestInRow(this.tMins);
  }

  @inline boundTMax(): void {
    this.leastTMax = leastInRow(this.tMaxes);
    this.greatestTMax = greatestInRow(this.tMaxes);
  }

  /** The first slots are for rays that go on alone, and its stack takes the place of those of the rest. */
  @inline clearStack(): void {
    this.stackTop = this.stackBottom = stacks + LANE_COUNT * stackBytes;
    this.push(TAG_DONE, ALL_LANES);
  }

  @inline push(reference: usize, lanes: u32): void {
    this.stackTop = pushEntry(this.stackTop, reference, lanes);
  }

  /** As `Ray.pushNext`. */
  @inline pushNext(record: usize, distance: usize, lanes: u32): void {
    const top = this.stackTop;
    this.stackTop = select(pushEntry(top, record + distance, lanes), top, distance !== 0);
  }
}

function leastInRow(row: usize): v128 {
  return minOfRow(
    f32x4.splat(MAX_DISTANCE),
    v128.load(row),
    v128.load(row, 16),
    v128.load(row, 32),
    v128.load(row, 48),
  );
}

function greatestInRow(row: usize): v128 {
  return maxOfRow(f32x4.splat(0), v128.load(row), v128.load(row, 16), v128.load(row, 32), v128.load(row, 48));
}

export function pushEntry(top: usize, reference: usize, lanes: u32): usize {
  store<usize>(top, reference);
  store<u32>(top, lanes, 4);
  return top + ENTRY_BYTES;
}

/** Adds `amount` to the bytes of `counts` that `mask` selects. */
export function counted(counts: v128, mask: v128, amount: u32): v128 {
  return i8x16.add(counts, v128.and(mask, i8x16.splat(u8(amount))));
}

function addFours(bytes: v128): v128 {
  const halves = i16x8.add(i16x8.extend_low_i8x16_u(bytes), i16x8.extend_high_i8x16_u(bytes));
  return i32x4.extadd_pairwise_i16x8_u(halves);
}

function addPairs(a: v128, b: v128): v128 {
  return i32x4.add(v128.shuffle<i32>(a, b, 0, 2, 4, 6), v128.shuffle<i32>(a, b, 1, 3, 5, 7));
}

function addToColumn(at: usize, bytes: v128): void {
  const lower = i16x8.extend_low_i8x16_u(bytes);
  const upper = i16x8.extend_high_i8x16_u(bytes);
  v128.store(at, i32x4.add(v128.load(at), i32x4.extend_low_i16x8_u(lower)));
  v128.store(at, i32x4.add(v128.load(at, 16), i32x4.extend_high_i16x8_u(lower)), 16);
  v128.store(at, i32x4.add(v128.load(at, 32), i32x4.extend_low_i16x8_u(upper)), 32);
  v128.store(at, i32x4.add(v128.load(at, 48), i32x4.extend_high_i16x8_u(upper)), 48);
}

export function clearCounts(bundle: Bundle): void {
  const zero = i32x4.splat(0);
  bundle.steps = bundle.boxTests = bundle.boxHits = bundle.triangleTests = bundle.instancesEntered = zero;
}

/** Moves the counts from their bytes to the columns of the chunk. */
export function flushCounts(bundle: Bundle): void {
  const row = bundle.row;
  bundle.flushedCounts = bundle.sumCounts;
  addToColumn(counterAt(row, STEPS), bundle.steps);
  addToColumn(counterAt(row, BOX_TESTS), bundle.boxTests);
  addToColumn(counterAt(row, BOX_HITS), bundle.boxHits);
  addToColumn(counterAt(row, TRIANGLE_TESTS), bundle.triangleTests);
  addToColumn(counterAt(row, INSTANCES_ENTERED), bundle.instancesEntered);
  clearCounts(bundle);
}

function gather(x: usize, y: usize, z: usize, lane: u32): v128 {
  return f32x4(load<f32>(x + lane * 4), load<f32>(y + lane * 4), load<f32>(z + lane * 4), 0);
}

function copyState(bundle: Bundle, lane: u32, ray: Ray): void {
  loadRay(ray, bundle.row + lane);
  ray.tMax = load<f32>(bundle.tMaxes + lane * 4);
  ray.counts = ray.countsAtEntry = readCounts(ray.row);
  ray.instance = bundle.instance;
  if (!bundle.instance) return;
  const x = bundle.space.x;
  const y = bundle.space.y;
  const z = bundle.space.z;
  ray.aim(gather(x.origins, y.origins, z.origins, lane), gather(x.inverses, y.inverses, z.inverses, lane));
  ray.turn(gather(x.directions, y.directions, z.directions, lane));
}

/** Lets some rays go on alone, from `reference`, once the bundle is done. That is for all that a bundle cannot do. */
export function leaveBundle(bundle: Bundle, reference: usize, lanes: u32): void {
  flushCounts(bundle);
  bundle.alive &= ~lanes;
  bundle.alone |= lanes;
  for (; lanes; lanes &= lanes - 1) {
    const lane = ctz(lanes);
    const ray = rayInSlot(lane);
    copyState(bundle, lane, ray);
    for (let entry = bundle.stackBottom + ENTRY_BYTES; entry < bundle.stackTop; entry += ENTRY_BYTES) {
      if ((load<u32>(entry, 4) >> lane) & 1) ray.push(load<usize>(entry));
    }
    ray.push(reference);
  }
}
