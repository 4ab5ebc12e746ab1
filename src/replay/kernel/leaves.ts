// The triangle test is that of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", 2013.

import {
  ANY_HIT_CANDIDATES,
  INSTANCE_FLAGS,
  PACKET_COUNTS,
  PACKET_NEXT,
  PACKET_OPAQUE,
  PACKET_PRIMITIVES,
  PROCEDURAL_CANDIDATES,
  STEPS,
  TAG_BOX,
  TAG_TRIANGLES,
  TRIANGLE_HITS,
  TRIANGLE_TESTS,
} from "../layout";
import { accepts, Candidate } from "./decide";
import {
  HIT_BACK_FACING,
  HIT_FRONT_FACING,
  INSTANCE_CULL_DISABLE,
  INSTANCE_FLIP_FACING,
  INSTANCE_FORCE_NO_OPAQUE,
  INSTANCE_FORCE_OPAQUE,
  RAY_CULL_BACK_FACING,
  RAY_CULL_FRONT_FACING,
  RAY_CULL_NO_OPAQUE,
  RAY_CULL_OPAQUE,
  RAY_NO_OPAQUE,
  RAY_OPAQUE,
  RAY_SKIP_AABBS,
  RAY_SKIP_TRIANGLES,
} from "./flags";
import { FAR_MARGIN } from "./nodes";
import { ENTRY_BYTES, Queues } from "./queues";
import { Ray } from "./ray";
import { Tally } from "./tally";

const candidate = changetype<Candidate>(memory.data(offsetof<Candidate>(), 16));
/** The packet under test as the ray sees it: x, y and z of each vertex in turn. */
const sheared = memory.data(9 * 16, 16);

/** The ray's flags overrule the instance's, and those the geometry's. */
function isOpaque(ray: Ray, packet: usize): bool {
  if (ray.flags & (RAY_OPAQUE | RAY_NO_OPAQUE)) return (ray.flags & RAY_OPAQUE) !== 0;
  const forced = load<u32>(ray.instance, INSTANCE_FLAGS) & (INSTANCE_FORCE_OPAQUE | INSTANCE_FORCE_NO_OPAQUE);
  return forced ? forced === INSTANCE_FORCE_OPAQUE : load<u32>(packet, PACKET_OPAQUE) !== 0;
}

function tallyPrimitives(ray: Ray, packet: usize, count: u32): void {
  for (let lane: u32 = 0; lane < count; lane++) {
    Tally.countPrimitive(ray.instance, packet, load<u32>(packet + lane * 4, PACKET_PRIMITIVES), false);
  }
}

function visitPacket(ray: Ray, packet: usize, primitiveCount: u32): void {
  ray.counts = i32x4.add(ray.counts, v128.load(packet, PACKET_COUNTS));
  ray.pushNext(packet, load<usize>(packet, PACKET_NEXT));
  if (!Tally.total) return;
  const row = Tally.packetRow(ray, packet);
  Tally.add(row, STEPS, load<i32>(packet, PACKET_COUNTS + STEPS * 4));
  Tally.add(row, TRIANGLE_TESTS, load<i32>(packet, PACKET_COUNTS + TRIANGLE_TESTS * 4));
  if (Tally.primitives) tallyPrimitives(ray, packet, primitiveCount);
}

/**
 * Whether the ray passes on the inner side of an edge. A ray right through it counts as moved a hair towards -x,
 * and by far less towards -y. So just one of the triangles around an edge or a vertex is hit, whatever their winding.
 */
function isWithin(side: f64, area: f64, fromX: f64, fromY: f64, toX: f64, toY: f64): bool {
  if (side === 0) side = fromY === toY ? toX - fromX : fromY - toY;
  return side * area > 0;
}

/**
 * Finishes the test of one triangle, and returns whether the ray ends there. Products of 32-bit floats are exact
 * in 64 bits, so the side of each edge is too.
 */
function crossTriangle(ray: Ray, packet: usize, lane: usize): bool {
  const at = lane * 4;
  const ax = f64(load<f32>(at, sheared));
  const ay = f64(load<f32>(at, sheared + 16));
  const bx = f64(load<f32>(at, sheared + 48));
  const by = f64(load<f32>(at, sheared + 64));
  const cx = f64(load<f32>(at, sheared + 96));
  const cy = f64(load<f32>(at, sheared + 112));
  const a = cx * by - cy * bx;
  const b = ax * cy - ay * cx;
  const c = bx * ay - by * ax;
  const area = a + b + c;
  const scale = 1 / area;
  const az = f64(load<f32>(at, sheared + 32));
  const bz = f64(load<f32>(at, sheared + 80));
  const cz = f64(load<f32>(at, sheared + 128));
  const t = f32((a * az + b * bz + c * cz) * f64(ray.scaleZ) * scale);
  if (!(i32(t > ray.tMin) & i32(t < ray.tMax))) return false;
  const isInside =
    isWithin(a, area, bx, by, cx, cy) &&
    isWithin(b, area, cx, cy, ax, ay) &&
    isWithin(c, area, ax, ay, bx, by);
  if (!isInside) {
    if (a * area >= 0 && b * area >= 0 && c * area >= 0) ray.grazed = 1;
    return false;
  }

  ray.triangleHits++;
  Tally.addToGeometry(ray, packet, TRIANGLE_HITS);
  const instanceFlags = load<u32>(ray.instance, INSTANCE_FLAGS);
  const isFront = area * f64(ray.scaleZ) > 0 !== ((instanceFlags & INSTANCE_FLIP_FACING) !== 0);
  const opaque = isOpaque(ray, packet);
  const culledFace = select(RAY_CULL_FRONT_FACING, RAY_CULL_BACK_FACING, isFront);
  const culledBy =
    RAY_SKIP_TRIANGLES |
    select(RAY_CULL_OPAQUE, RAY_CULL_NO_OPAQUE, opaque) |
    select<u32>(0, culledFace, instanceFlags & INSTANCE_CULL_DISABLE);
  if (ray.flags & culledBy) return false;

  candidate.packet = packet;
  candidate.primitive = load<u32>(packet + at, PACKET_PRIMITIVES);
  candidate.t = t;
  candidate.u = f32(b * scale);
  candidate.v = f32(c * scale);
  candidate.hitKind = select(HIT_FRONT_FACING, HIT_BACK_FACING, isFront);
  if (!opaque) {
    ray.anyHitCandidates++;
    Tally.addToGeometry(ray, packet, ANY_HIT_CANDIDATES);
    if (!accepts(ray, candidate)) return false;
  }
  return candidate.commit(ray);
}

function shearVertices(ray: Ray, vertices: usize, out: usize): void {
  const z = f32x4.sub(v128.load(vertices + ray.axisZ), f32x4.splat(ray.originZ));
  const x = f32x4.sub(v128.load(vertices + ray.axisX), f32x4.splat(ray.originX));
  const y = f32x4.sub(v128.load(vertices + ray.axisY), f32x4.splat(ray.originY));
  v128.store(out, f32x4.sub(x, f32x4.mul(z, f32x4.splat(ray.shearX))));
  v128.store(out, f32x4.sub(y, f32x4.mul(z, f32x4.splat(ray.shearY))), 16);
  v128.store(out, z, 32);
}

function edgeSides(from: usize, to: usize): v128 {
  return f32x4.sub(
    f32x4.mul(v128.load(to), v128.load(from, 16)),
    f32x4.mul(v128.load(to, 16), v128.load(from)),
  );
}

/** The lanes that the ray may pass through. Rounding can turn a side into 0 or NaN, but never flip it. */
function linedUpLanes(ray: Ray, packet: usize): i32 {
  shearVertices(ray, packet, sheared);
  shearVertices(ray, packet + 16, sheared + 48);
  shearVertices(ray, packet + 32, sheared + 96);
  const a = edgeSides(sheared + 48, sheared + 96);
  const b = edgeSides(sheared + 96, sheared);
  const c = edgeSides(sheared, sheared + 48);
  const zero = i32x4.splat(0);
  const least = f32x4.pmin(f32x4.pmin(a, b), c);
  const most = f32x4.pmax(f32x4.pmax(a, b), c);
  return ~i32x4.bitmask(v128.and(f32x4.lt(least, zero), f32x4.gt(most, zero)));
}

export function testTriangles(): void {
  const end = Queues.end(TAG_TRIANGLES);
  for (let entry = Queues.start(TAG_TRIANGLES); entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    const packet = Queues.reference(entry) - TAG_TRIANGLES;
    const count = load<i32>(packet, PACKET_COUNTS + TRIANGLE_TESTS * 4);
    visitPacket(ray, packet, count);
    let lanes = linedUpLanes(ray, packet) & ((1 << count) - 1);
    while (lanes && !crossTriangle(ray, packet, ctz(lanes))) lanes &= lanes - 1;
  }
}

function crossBox(ray: Ray, packet: usize): void {
  let near = ray.tMin;
  let far = ray.tMax;
  for (let axis: usize = 0; axis < 12; axis += 4) {
    const origin = load<f32>(ray.address + axis, offsetof<Ray>("origin"));
    const scale = load<f32>(ray.address + axis, offsetof<Ray>("inverseDirection"));
    const corner = load<usize>(ray.address + axis, offsetof<Ray>("nearPlanes"));
    const enter = (load<f32>(packet + corner + axis) - origin) * scale;
    const exit = (load<f32>(packet + (corner ^ 16) + axis) - origin) * scale;
    if (enter > near) near = enter;
    if (exit < far) far = exit;
  }
  const culledBy = RAY_SKIP_AABBS | (isOpaque(ray, packet) ? RAY_CULL_OPAQUE : RAY_CULL_NO_OPAQUE);
  if (near > far * FAR_MARGIN || ray.flags & culledBy) return;

  ray.proceduralCandidates++;
  Tally.addToGeometry(ray, packet, PROCEDURAL_CANDIDATES);
  candidate.packet = packet;
  candidate.primitive = load<u32>(packet, PACKET_PRIMITIVES);
  candidate.t = min(near, ray.tMax);
  candidate.tExit = far;
  candidate.u = candidate.v = 0;
  candidate.hitKind = 0;
  if (accepts(ray, candidate)) candidate.commit(ray);
}

export function testBoxes(): void {
  const end = Queues.end(TAG_BOX);
  for (let entry = Queues.start(TAG_BOX); entry < end; entry += ENTRY_BYTES) {
    const ray = Queues.ray(entry);
    const packet = Queues.reference(entry) - TAG_BOX;
    visitPacket(ray, packet, 1);
    crossBox(ray, packet);
  }
}
