// Four neighbouring rays, one in each lane of a vector. They share a stack, whose entries say which lanes they are
// for. Each ray finds its own entries there in its own order, so it takes just the steps that it would take alone.

import { BOX_HITS, BOX_TESTS, COLUMN_BYTES, STEPS, TAG_DONE, TRIANGLE_TESTS } from "../../../layout";
import { loadRay, rayInSlot } from "../chunk";
import { Ray } from "../ray";
import { readCounts } from "../results";
import { QUAD, stackBytes, stacks, workspace } from "../workspace";

export const ALL_LANES: u32 = 15;
/** A reference, and then its lanes as bits. */
export const ENTRY_BYTES: usize = 8;

// biome-ignore format: a row for each set of lanes
const masks = memory.data<i32>([
  0, 0, 0, 0,    -1, 0, 0, 0,    0, -1, 0, 0,    -1, -1, 0, 0,
  0, 0, -1, 0,   -1, 0, -1, 0,   0, -1, -1, 0,   -1, -1, -1, 0,
  0, 0, 0, -1,   -1, 0, 0, -1,   0, -1, 0, -1,   -1, -1, 0, -1,
  0, 0, -1, -1,  -1, 0, -1, -1,  0, -1, -1, -1,  -1, -1, -1, -1,
], 16);

/** 1 in each of the lanes. */
export function onesOf(lanes: u32): v128 {
  return i32x4.shr_u(maskOf(lanes), 31);
}

export function maskOf(lanes: u32): v128 {
  return v128.load(lanes << 4, masks);
}

/** Those of all lanes whose bit is as that of the first of `lanes`. */
export function likeFirst(bits: u32, lanes: u32): u32 {
  return bits ^ (((bits >> ctz(lanes)) & 1) - 1);
}

function areFinite(origin: v128, direction: v128): v128 {
  return f32x4.eq(f32x4.sub(origin, origin), f32x4.sub(direction, direction));
}

/** The rays in the world, or in an instance. All that are traced here point into the same octant. */
@unmanaged
export class Space {
  originX: v128;
  originY: v128;
  originZ: v128;
  directionX: v128;
  directionY: v128;
  directionZ: v128;
  inverseX: v128;
  inverseY: v128;
  inverseZ: v128;
  /** As `Ray.nearPlanes`. */
  nearX: usize;
  nearY: usize;
  nearZ: usize;
  /** The axis on which their directions are longest. Only in an instance. */
  longestAxis: u32;

  @inline origin(axis: u32): v128 {
    return v128.load(changetype<usize>(this) + axis * 16, offsetof<Space>("originX"));
  }

  @inline direction(axis: u32): v128 {
    return v128.load(changetype<usize>(this) + axis * 16, offsetof<Space>("directionX"));
  }

  @inline inverse(axis: u32): v128 {
    return v128.load(changetype<usize>(this) + axis * 16, offsetof<Space>("inverseX"));
  }

  /** As `Ray.isTraceable`. */
  @inline get traceableLanes(): u32 {
    const allFinite = v128.and(
      v128.and(areFinite(this.originX, this.directionX), areFinite(this.originY, this.directionY)),
      areFinite(this.originZ, this.directionZ),
    );
    const bits = i32x4.shl(v128.or(v128.or(this.directionX, this.directionY), this.directionZ), 1);
    return i32x4.bitmask(v128.andnot(allFinite, i32x4.eq(bits, i32x4.splat(0))));
  }

  /** Sets up the box test for the octant of the first of `lanes`, and returns those that share it. */
  @inline aim(lanes: u32): u32 {
    const x = this.directionX;
    const y = this.directionY;
    const z = this.directionZ;
    const one = f32x4.splat(1);
    this.inverseX = f32x4.div(one, x);
    this.inverseY = f32x4.div(one, y);
    this.inverseZ = f32x4.div(one, z);
    const signsX = i32x4.bitmask(x);
    const signsY = i32x4.bitmask(y);
    const signsZ = i32x4.bitmask(z);
    const first = ctz(lanes);
    this.nearX = ((signsX >> first) & 1) << 4;
    this.nearY = ((signsY >> first) & 1) << 4;
    this.nearZ = ((signsZ >> first) & 1) << 4;
    return lanes & likeFirst(signsX, lanes) & likeFirst(signsY, lanes) & likeFirst(signsZ, lanes);
  }

  /** One lane of three of the vectors above, from the one at `offset` on. */
  @inline gather(offset: usize, lane: u32): v128 {
    const at = changetype<usize>(this) + offset + lane * 4;
    return f32x4(load<f32>(at), load<f32>(at, 16), load<f32>(at, 32), 0);
  }
}

const WORLD: usize = 128;

@unmanaged
export class Quad {
  tMin: v128;
  tMax: v128;
  flags: v128;
  cullMask: v128;
  /** `sumCounts` as the instance was entered. */
  countsAtEntry: v128;
  /** Of its first ray in the chunk, and where that has its first counter. */
  row: u32;
  counters: usize;
  stackTop: usize;
  stackBottom: usize;
  /** The record of the instance that they are in, or 0. */
  instance: usize;
  /** The lanes whose rays have neither ended nor gone on alone. */
  alive: u32;
  /** Those that have gone on alone. */
  alone: u32;
  /** How many box nodes it has visited, with however many rays. */
  nodeVisits: u32;

  @inline static get current(): Quad {
    return changetype<Quad>(workspace + QUAD);
  }

  @inline get world(): Space {
    return changetype<Space>(changetype<usize>(this) + WORLD);
  }

  @inline get local(): Space {
    return changetype<Space>(changetype<usize>(this) + WORLD + offsetof<Space>());
  }

  /** Room for a vector per child of a node. */
  @inline get keys(): usize {
    return changetype<usize>(this) + WORLD + 2 * offsetof<Space>();
  }

  /** Its rays count in the columns of the chunk. */
  @inline counter(counter: i32): v128 {
    return v128.load(this.counters + counter * COLUMN_BYTES);
  }

  @inline count(counter: i32, amounts: v128): void {
    const at = this.counters + counter * COLUMN_BYTES;
    v128.store(at, i32x4.add(v128.load(at), amounts));
  }

  /** Each of the first four counters, summed over the lanes. */
  @inline get sumCounts(): v128 {
    const first = addPairs(this.counter(STEPS), this.counter(BOX_TESTS));
    return addPairs(first, addPairs(this.counter(BOX_HITS), this.counter(TRIANGLE_TESTS)));
  }

  /** Its stack takes the place of those of the rays after its own four. */
  @inline clearStack(): void {
    this.stackTop = this.stackBottom = stacks + 4 * stackBytes;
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

export function pushEntry(top: usize, reference: usize, lanes: u32): usize {
  store<usize>(top, reference);
  store<u32>(top, lanes, 4);
  return top + ENTRY_BYTES;
}

function addPairs(a: v128, b: v128): v128 {
  return i32x4.add(v128.shuffle<i32>(a, b, 0, 2, 4, 6), v128.shuffle<i32>(a, b, 1, 3, 5, 7));
}

function copyState(quad: Quad, lane: u32, ray: Ray): void {
  loadRay(ray, quad.row + lane);
  ray.tMax = load<f32>(changetype<usize>(quad) + lane * 4, offsetof<Quad>("tMax"));
  ray.counts = ray.countsAtEntry = readCounts(ray.row);
  ray.instance = quad.instance;
  if (!quad.instance) return;
  const local = quad.local;
  ray.aim(local.gather(offsetof<Space>("originX"), lane), local.gather(offsetof<Space>("inverseX"), lane));
  ray.shear(local.gather(offsetof<Space>("directionX"), lane));
}

/** Lets some rays go on alone, from `reference`, once the quad is done. That is for all that a quad cannot do. */
export function leaveQuad(quad: Quad, reference: usize, lanes: u32): void {
  quad.alive &= ~lanes;
  quad.alone |= lanes;
  for (; lanes; lanes &= lanes - 1) {
    const lane = ctz(lanes);
    const ray = rayInSlot(lane);
    copyState(quad, lane, ray);
    for (let entry = quad.stackBottom + ENTRY_BYTES; entry < quad.stackTop; entry += ENTRY_BYTES) {
      if ((load<u32>(entry, 4) >> lane) & 1) ray.push(load<usize>(entry));
    }
    ray.push(reference);
  }
}
