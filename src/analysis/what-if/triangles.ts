// Judges and repairs the shape of triangles, given as nine floats each.

import { sumOf } from "../../model/collections.ts";
import { triangleArea } from "../../model/space.ts";
import { type Geometry, primitiveCount, triangleCorners } from "../../model/structures.ts";
import { keepPrimitives, withCoordinates } from "./primitives.ts";

/** A triangle is thin from this `boxWaste`. One that lies along an axis has a tight box, however long it is. */
export const THIN_WASTE = 16;
// Single precision cannot tell a triangle with less area than this, for its size, from a line.
const MIN_AREA_PER_SQUARED_SIZE = 1e-6;
const MIN_COLLAPSED_SHARE = 0.01;

function extent(corners: Float32Array, at: number): number {
  const a = corners[at];
  const b = corners[at + 3];
  const c = corners[at + 6];
  return Math.max(a, b, c) - Math.min(a, b, c);
}

export function triangleBoxArea(corners: Float32Array, at: number): number {
  const x = extent(corners, at);
  const y = extent(corners, at + 1);
  const z = extent(corners, at + 2);
  return x * y + y * z + z * x;
}

/**
 * How many rays meet the triangle's box for each that meets the best triangle in such a box: 1 for half a
 * rectangle along the axes. Infinite for a triangle with no area, and NaN for one that is not finite.
 */
export function boxWaste(corners: Float32Array, at: number): number {
  const ux = corners[at + 3] - corners[at];
  const uy = corners[at + 4] - corners[at + 1];
  const uz = corners[at + 5] - corners[at + 2];
  const vx = corners[at + 6] - corners[at];
  const vy = corners[at + 7] - corners[at + 1];
  const vz = corners[at + 8] - corners[at + 2];
  const doubleArea = 2 * triangleArea(corners, at);
  if (!Number.isFinite(doubleArea)) return Number.NaN;
  const squaredSize = Math.max(ux * ux + uy * uy + uz * uz, vx * vx + vy * vy + vz * vz);
  if (doubleArea <= squaredSize * MIN_AREA_PER_SQUARED_SIZE) return Infinity;
  return triangleBoxArea(corners, at) / doubleArea;
}

function isSameCorner(corners: Float32Array, a: number, b: number): boolean {
  return corners[a] === corners[b] && corners[a + 1] === corners[b + 1] && corners[a + 2] === corners[b + 2];
}

/** The most common kind of degenerate triangle, as from a repeated index: two of its corners are one. */
export function isCollapsed(corners: Float32Array, at: number): boolean {
  return (
    isSameCorner(corners, at, at + 3) ||
    isSameCorner(corners, at, at + 6) ||
    isSameCorner(corners, at + 3, at + 6)
  );
}

/** Makes collapsed triangles inactive, which keeps the numbers of the rest. Nothing where they are too few to matter. */
export function deactivateCollapsed(geometries: readonly Geometry[]): Geometry[] | undefined {
  let collapsedCount = 0;
  const changed = geometries.map((geometry) => {
    if (geometry.kind === "aabbs") return geometry;
    const corners = triangleCorners(geometry);
    for (let at = 0; at < corners.length; at += 9) {
      if (!isCollapsed(corners, at)) continue;
      corners[at] = Number.NaN;
      collapsedCount++;
    }
    return withCoordinates(geometry, corners);
  });
  return collapsedCount > sumOf(geometries, primitiveCount) * MIN_COLLAPSED_SHARE ? changed : undefined;
}

export function dropDegenerate(geometries: readonly Geometry[]): Geometry[] {
  return geometries.map((geometry) => {
    if (geometry.kind === "aabbs") return geometry;
    const corners = triangleCorners(geometry);
    const kept: number[] = [];
    for (let at = 0; at < corners.length; at += 9) if (boxWaste(corners, at) !== Infinity) kept.push(at / 9);
    return keepPrimitives(geometry, corners, kept);
  });
}
