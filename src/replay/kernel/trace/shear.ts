// The first half of the triangle test of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", 2013: the four
// triangles of a packet are sheared so that the ray becomes the z axis, and those that it clearly misses are ruled out.

import { PACKET_PRIMITIVES, PACKET_TRIANGLE_COUNT } from "../../layout";
import { Ray } from "./ray";

/** One coordinate of one vertex of each of `count` triangles. `axis` is an offset into a vector. */
export function coordinates(packet: usize, count: u32, axis: u32, vertex: u32): v128 {
  return v128.load(packet + count * (4 + axis * 3) + count * 4 * vertex, PACKET_PRIMITIVES);
}

function shear(offset: v128, z: v128, factor: v128, out: usize): v128 {
  const sheared = f32x4.sub(offset, f32x4.mul(z, factor));
  v128.store(out, sheared);
  return sheared;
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
 * Takes vertices relative to the ray's origin, and leaves them sheared at `out`: x, y and z of each in turn. Returns
 * the lanes for `crossTriangles`, and some past the packet's last.
 */
// biome-ignore format: a line for each vertex
export function shearVertices(
  ax: v128, ay: v128, az: v128,
  bx: v128, by: v128, bz: v128,
  cx: v128, cy: v128, cz: v128,
  shearX: v128, shearY: v128, out: usize,
): u32 {
  v128.store(out, az, 32);
  v128.store(out, bz, 80);
  v128.store(out, cz, 128);
  return mayCross(
    shear(ax, az, shearX, out), shear(ay, az, shearY, out + 16),
    shear(bx, bz, shearX, out + 48), shear(by, bz, shearY, out + 64),
    shear(cx, cz, shearX, out + 96), shear(cy, cz, shearY, out + 112),
  );
}

/** `shearVertices` for a ray in flight. Returns only lanes that hold a triangle. */
export function shearTriangles(ray: Ray, packet: usize, out: usize): u32 {
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  const x = ray.axisX;
  const y = ray.axisY;
  const z = ray.axisZ;
  const originX = f32x4.splat(ray.originOn(x));
  const originY = f32x4.splat(ray.originOn(y));
  const originZ = f32x4.splat(ray.originOn(z));
  const scale = ray.inverseOn(z);
  const lanes = shearVertices(
    f32x4.sub(coordinates(packet, count, x, 0), originX),
    f32x4.sub(coordinates(packet, count, y, 0), originY),
    f32x4.sub(coordinates(packet, count, z, 0), originZ),
    f32x4.sub(coordinates(packet, count, x, 1), originX),
    f32x4.sub(coordinates(packet, count, y, 1), originY),
    f32x4.sub(coordinates(packet, count, z, 1), originZ),
    f32x4.sub(coordinates(packet, count, x, 2), originX),
    f32x4.sub(coordinates(packet, count, y, 2), originY),
    f32x4.sub(coordinates(packet, count, z, 2), originZ),
    f32x4.splat(ray.directionOn(x) * scale),
    f32x4.splat(ray.directionOn(y) * scale),
    out,
  );
  return lanes & ((1 << count) - 1);
}
