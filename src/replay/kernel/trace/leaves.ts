// The triangle test is that of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", 2013.

import {
  ANY_HIT_CANDIDATES,
  GEOMETRY_OPAQUE,
  INSTANCE_FLAGS,
  OUT_GRAZED,
  PACKET_BOX,
  PACKET_NEXT,
  PACKET_PRIMITIVE_COUNT,
  PACKET_PRIMITIVES,
  PACKET_STEPS,
  PACKET_TRIANGLE_COUNT,
  PROCEDURAL_CANDIDATES,
  STEPS,
  TRIANGLE_HITS,
  TRIANGLE_TESTS,
} from "../../layout";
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
} from "../flags";
import { accepts, Candidate } from "./decide";
import { FAR_MARGIN } from "./nodes";
import { Ray, sceneGeometryOf } from "./ray";
import { byteAt } from "./table";
import { countEvent, Tally } from "./tally";
import { CANDIDATE, Scene, SHEARED, workspace } from "./workspace";

const CULLING_FLAGS =
  RAY_SKIP_TRIANGLES | RAY_CULL_OPAQUE | RAY_CULL_NO_OPAQUE | RAY_CULL_FRONT_FACING | RAY_CULL_BACK_FACING;

/** The ray's flags overrule the instance's, and those the geometry's. */
function isOpaque(ray: Ray, packet: usize): bool {
  if (ray.flags & (RAY_OPAQUE | RAY_NO_OPAQUE)) return (ray.flags & RAY_OPAQUE) !== 0;
  const forced = load<u32>(ray.instance, INSTANCE_FLAGS) & (INSTANCE_FORCE_OPAQUE | INSTANCE_FORCE_NO_OPAQUE);
  return forced
    ? forced === INSTANCE_FORCE_OPAQUE
    : load<u32>(Scene.geometry(ray.sceneGeometry(packet)), GEOMETRY_OPAQUE) !== 0;
}

/** The ray flags that cull a triangle. */
function cullingFlagsOf(opaque: bool, isFront: bool, instanceFlags: u32): u32 {
  const culledFace = select(RAY_CULL_FRONT_FACING, RAY_CULL_BACK_FACING, isFront);
  return (
    RAY_SKIP_TRIANGLES |
    select(RAY_CULL_OPAQUE, RAY_CULL_NO_OPAQUE, opaque) |
    select<u32>(0, culledFace, instanceFlags & INSTANCE_CULL_DISABLE)
  );
}

export function tallyPrimitives(instance: usize, packet: usize, rayCount: u32): void {
  const count = u32(load<u8>(packet, PACKET_PRIMITIVE_COUNT));
  for (let at = packet; at < packet + count * 4; at += 4)
    Tally.countPrimitive(
      sceneGeometryOf(instance, packet),
      load<u32>(at, PACKET_PRIMITIVES),
      false,
      rayCount,
    );
}

export function tallyPacket(instance: usize, packet: usize, triangleCount: u32, rayCount: u32): void {
  const row = Tally.geometryRow(sceneGeometryOf(instance, packet));
  Tally.add(row, STEPS, load<u8>(packet, PACKET_STEPS) * rayCount);
  Tally.add(row, TRIANGLE_TESTS, triangleCount * rayCount);
}

function visitPacket(ray: Ray, packet: usize, triangleCount: u32): void {
  ray.counts = i32x4.add(ray.counts, i32x4(load<u8>(packet, PACKET_STEPS), 0, 0, triangleCount));
  ray.pushNext(packet, load<u8>(packet, PACKET_NEXT));
  if (Tally.total) tallyPacket(ray.instance, packet, triangleCount, 1);
}

/**
 * Whether the ray passes on the inner side of the edge that starts at a vertex. A ray right through it counts as moved a hair towards -x,
 * and by far less towards -y. So just one of the triangles round an edge or a vertex is hit, whatever their winding.
 */
function isWithin(sheared: usize, vertex: u32, side: f64, area: f64): bool {
  if (side !== 0) return side * area > 0;
  const from = sheared + vertex * 48;
  const to = sheared + ((vertex + 1) % 3) * 48;
  const rise = f64(load<f32>(from, 16)) - f64(load<f32>(to, 16));
  return (rise === 0 ? f64(load<f32>(to)) - f64(load<f32>(from)) : rise) * area > 0;
}

/**
 * Finishes the test of the sheared triangle whose lane is `at`, and returns whether the ray ends there. Products of
 * 32-bit floats are exact in 64 bits, so the side of each edge is too.
 */
function crossTriangle(ray: Ray, packet: usize, triangle: u32, at: usize): bool {
  const ax = f64(load<f32>(at));
  const ay = f64(load<f32>(at, 16));
  const bx = f64(load<f32>(at, 48));
  const by = f64(load<f32>(at, 64));
  const cx = f64(load<f32>(at, 96));
  const cy = f64(load<f32>(at, 112));
  const a = cx * by - cy * bx;
  const b = ax * cy - ay * cx;
  const c = bx * ay - by * ax;
  const area = a + b + c;
  const scale = 1 / area;
  const az = f64(load<f32>(at, 32));
  const bz = f64(load<f32>(at, 80));
  const cz = f64(load<f32>(at, 128));
  const t = f32((a * az + b * bz + c * cz) * f64(ray.scaleZ) * scale);
  if (!(i32(t > ray.tMin) & i32(t < ray.tMax))) return false;
  if (!(i32(a * area > 0) & i32(b * area > 0) & i32(c * area > 0))) {
    if (!(a * area >= 0 && b * area >= 0 && c * area >= 0)) return false;
    if (!(isWithin(at, 1, a, area) && isWithin(at, 2, b, area) && isWithin(at, 0, c, area))) {
      store<u8>(byteAt(OUT_GRAZED, ray.row), 1);
      return false;
    }
  }

  countEvent(ray, packet, TRIANGLE_HITS);
  const instanceFlags = load<u32>(ray.instance, INSTANCE_FLAGS);
  const isFront = area * f64(ray.scaleZ) > 0 !== ((instanceFlags & INSTANCE_FLIP_FACING) !== 0);
  const opaque = isOpaque(ray, packet);
  if (ray.flags & CULLING_FLAGS && ray.flags & cullingFlagsOf(opaque, isFront, instanceFlags)) return false;

  const candidate = changetype<Candidate>(workspace + CANDIDATE);
  candidate.packet = packet;
  candidate.primitive = load<u32>(packet + triangle * 4, PACKET_PRIMITIVES);
  candidate.t = t;
  candidate.u = f32(b * scale);
  candidate.v = f32(c * scale);
  candidate.hitKind = select(HIT_FRONT_FACING, HIT_BACK_FACING, isFront);
  if (!opaque) {
    countEvent(ray, packet, ANY_HIT_CANDIDATES);
    if (!accepts(ray, candidate)) return false;
  }
  return candidate.commit(ray);
}

/** Takes the triangles in `lanes` in turn, and returns whether the ray ends at one. */
export function crossTriangles(ray: Ray, packet: usize, sheared: usize, lanes: i32): bool {
  while (lanes && !crossTriangle(ray, packet, ctz(lanes), sheared + ctz(lanes) * 4)) lanes &= lanes - 1;
  return lanes !== 0;
}

function relative(row: usize, origin: f32): v128 {
  return f32x4.sub(v128.load(row, PACKET_PRIMITIVES), f32x4.splat(origin));
}

function shear(row: usize, origin: f32, z: v128, factor: f32): v128 {
  return f32x4.sub(relative(row, origin), f32x4.mul(z, f32x4.splat(factor)));
}

function edgeSides(fromX: v128, fromY: v128, toX: v128, toY: v128): v128 {
  return f32x4.sub(f32x4.mul(toX, fromY), f32x4.mul(toY, fromX));
}

/** A bit for each lane in which the ray is not clearly outside the sheared triangle. */
function mayCross(ax: v128, ay: v128, bx: v128, by: v128, cx: v128, cy: v128): u32 {
  const a = edgeSides(bx, by, cx, cy);
  const b = edgeSides(cx, cy, ax, ay);
  const c = edgeSides(ax, ay, bx, by);
  // Rounding can turn a side into 0 or NaN, but never flip it.
  const zero = i32x4.splat(0);
  const least = f32x4.pmin(f32x4.pmin(a, b), c);
  const most = f32x4.pmax(f32x4.pmax(a, b), c);
  return ~i32x4.bitmask(v128.and(f32x4.lt(least, zero), f32x4.gt(most, zero)));
}

/**
 * Leaves the sheared triangles at `out`, and returns the lanes for `crossTriangles`. The other parameters are the
 * fields of a `Ray`.
 */
export function shearPacket(
  packet: usize,
  count: u32,
  axisX: u32,
  axisY: u32,
  axisZ: u32,
  originX: f32,
  originY: f32,
  originZ: f32,
  shearX: f32,
  shearY: f32,
  out: usize,
): i32 {
  const rowBytes = count * 4;
  const first = packet + rowBytes;
  const z = first + axisZ * rowBytes;
  const az = relative(z, originZ);
  const bz = relative(z + rowBytes, originZ);
  const cz = relative(z + rowBytes * 2, originZ);
  v128.store(out, az, 32);
  v128.store(out, bz, 80);
  v128.store(out, cz, 128);
  const x = first + axisX * rowBytes;
  const ax = shear(x, originX, az, shearX);
  const bx = shear(x + rowBytes, originX, bz, shearX);
  const cx = shear(x + rowBytes * 2, originX, cz, shearX);
  v128.store(out, ax);
  v128.store(out, bx, 48);
  v128.store(out, cx, 96);
  const y = first + axisY * rowBytes;
  const ay = shear(y, originY, az, shearY);
  const by = shear(y + rowBytes, originY, bz, shearY);
  const cy = shear(y + rowBytes * 2, originY, cz, shearY);
  v128.store(out, ay, 16);
  v128.store(out, by, 64);
  v128.store(out, cy, 112);
  return mayCross(ax, ay, bx, by, cx, cy) & ((1 << count) - 1);
}

/** Visits a packet, as far as `shearPacket`. It makes no call, so it is inlined. */
export function shearTriangles(ray: Ray, packet: usize, out: usize): i32 {
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  visitPacket(ray, packet, count);
  return shearPacket(
    packet,
    count,
    ray.axisX,
    ray.axisY,
    ray.axisZ,
    ray.turnedOriginOn(0),
    ray.turnedOriginOn(1),
    ray.turnedOriginOn(2),
    ray.shearOn(0),
    ray.shearOn(1),
    out,
  );
}

export function testTriangles(ray: Ray, packet: usize): void {
  if (Tally.primitives) tallyPrimitives(ray.instance, packet, 1);
  const lanes = shearTriangles(ray, packet, workspace + SHEARED);
  if (lanes && crossTriangles(ray, packet, workspace + SHEARED, lanes)) ray.terminate();
}

export function testBox(ray: Ray, packet: usize): void {
  visitPacket(ray, packet, 0);
  if (Tally.primitives) tallyPrimitives(ray.instance, packet, 1);
  let near = ray.tMin;
  let far = ray.tMax;
  for (let axis: usize = 0; axis < 12; axis += 4) {
    const origin = load<f32>(ray.address + axis, offsetof<Ray>("origin"));
    const scale = load<f32>(ray.address + axis, offsetof<Ray>("inverseDirection"));
    const corner = load<usize>(ray.address + axis, offsetof<Ray>("nearPlanes"));
    const enter = (load<f32>(packet + corner + axis, PACKET_BOX) - origin) * scale;
    const exit = (load<f32>(packet + (corner ^ 16) + axis, PACKET_BOX) - origin) * scale;
    if (enter > near) near = enter;
    if (exit < far) far = exit;
  }
  const culledBy = RAY_SKIP_AABBS | (isOpaque(ray, packet) ? RAY_CULL_OPAQUE : RAY_CULL_NO_OPAQUE);
  if (near > far * FAR_MARGIN || ray.flags & culledBy) return;

  countEvent(ray, packet, PROCEDURAL_CANDIDATES);
  const candidate = changetype<Candidate>(workspace + CANDIDATE);
  candidate.packet = packet;
  candidate.primitive = load<u32>(packet, PACKET_PRIMITIVES);
  candidate.t = min(near, ray.tMax);
  candidate.tExit = far;
  candidate.u = candidate.v = 0;
  candidate.hitKind = 0;
  if (accepts(ray, candidate) && candidate.commit(ray)) ray.terminate();
}
