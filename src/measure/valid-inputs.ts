// A capture holds what the program did, undefined behaviour included. Only what passes here reaches a driver.

import { BuildFlag, InstanceFlag, RayFlag } from "../model/flags.ts";
import type { RayBatch } from "../model/rays.ts";
import { determinant } from "../model/space.ts";
import { type Geometry, primitiveCount, type TriangleGeometry } from "../model/structures.ts";
import type { BlasDescription } from "../replay/index.ts";

/** A geometry, and for a refitted BLAS what it was when last built in full. Both have the same primitives. */
export interface GeometryVersions {
  current: Geometry;
  base?: Geometry;
}

const ALL_BUILD_FLAGS = Object.values(BuildFlag).reduce((all: number, flag) => all | flag, 0);
const ALL_INSTANCE_FLAGS = Object.values(InstanceFlag).reduce((all: number, flag) => all | flag, 0);
const EXCLUSIVE_RAY_FLAGS = [
  RayFlag.opaque | RayFlag.noOpaque | RayFlag.cullOpaque | RayFlag.cullNoOpaque,
  RayFlag.skipTriangles | RayFlag.cullBackFacing | RayFlag.cullFrontFacing,
  RayFlag.skipTriangles | RayFlag.skipAabbs,
];

export function validBuildFlags(flags: number): number {
  return flags & ALL_BUILD_FLAGS & ~(flags & BuildFlag.preferFastTrace ? BuildFlag.preferFastBuild : 0);
}

export function validInstanceFlags(flags: number): number {
  return flags & ALL_INSTANCE_FLAGS & ~(flags & InstanceFlag.forceOpaque ? InstanceFlag.forceNoOpaque : 0);
}

export function areValidRayFlags(flags: number): boolean {
  return EXCLUSIVE_RAY_FLAGS.every((group) => (flags & group & ((flags & group) - 1)) === 0);
}

export function isValidSegment({ origin, direction, tMin, tMax }: RayBatch, row: number): boolean {
  const at = row * 3;
  const length = Math.abs(direction[at]) + Math.abs(direction[at + 1]) + Math.abs(direction[at + 2]);
  const sum = origin[at] + origin[at + 1] + origin[at + 2] + length + tMin[row];
  return Number.isFinite(sum) && length > 0 && tMin[row] >= 0 && tMin[row] <= tMax[row];
}

function allFinite(values: ArrayLike<number>, start = 0, end = values.length): boolean {
  for (let at = start; at < end; at++) if (!Number.isFinite(values[at])) return false;
  return true;
}

export function isValidTransform(transform: ArrayLike<number>): boolean {
  return allFinite(transform) && Math.fround(determinant(transform)) !== 0;
}

function vertexOf({ indices }: TriangleGeometry, corner: number): number {
  return indices ? indices[corner] : corner;
}

function isValidPrimitive(geometry: Geometry, primitive: number): boolean {
  if (geometry.kind === "aabbs") {
    const [{ boxes }, at] = [geometry, primitive * 6];
    const isOrdered =
      boxes[at] <= boxes[at + 3] && boxes[at + 1] <= boxes[at + 4] && boxes[at + 2] <= boxes[at + 5];
    return isOrdered && allFinite(boxes, at, at + 6);
  }
  for (let corner = primitive * 3; corner < primitive * 3 + 3; corner++) {
    const at = vertexOf(geometry, corner) * 3;
    if (!allFinite(geometry.positions, at, at + 3)) return false;
  }
  return true;
}

function keeping(geometry: Geometry, kept: Uint32Array): Geometry {
  if (kept.length === primitiveCount(geometry)) return geometry;
  if (geometry.kind === "aabbs") {
    const boxes = new Float32Array(kept.length * 6);
    return {
      ...geometry,
      boxes: boxes.map((_, at) => geometry.boxes[kept[Math.floor(at / 6)] * 6 + (at % 6)]),
    };
  }
  const indices = new Uint32Array(kept.length * 3);
  return {
    ...geometry,
    positions: geometry.positions.map((value) => (Number.isFinite(value) ? value : 0)),
    indices: indices.map((_, at) => vertexOf(geometry, kept[Math.floor(at / 3)] * 3 + (at % 3))),
  };
}

/** An update may move primitives, and change nothing else. */
function canRefit(base: Geometry, current: Geometry): boolean {
  if (primitiveCount(base) !== primitiveCount(current)) return false;
  if (base.kind === "aabbs" || current.kind === "aabbs") return base.kind === current.kind;
  return (
    base.positions.length === current.positions.length &&
    !base.transform === !current.transform &&
    base.indices?.length === current.indices?.length &&
    (base.indices?.every((vertex, corner) => vertex === current.indices?.[corner]) ?? true)
  );
}

/** Leaves out inactive and invalid primitives, and the base of an update that Vulkan forbids. */
export function validGeometries({ geometries, base }: BlasDescription): GeometryVersions[] {
  const isRefit =
    base?.length === geometries.length && geometries.every((current, at) => canRefit(base[at], current));
  return geometries.flatMap((current, at) => {
    const versions = isRefit ? [current, base[at]] : [current];
    if (versions.some((one) => one.kind === "triangles" && one.transform && !isValidTransform(one.transform)))
      return [];
    const valid = new Uint32Array(primitiveCount(current));
    let count = 0;
    for (let primitive = 0; primitive < valid.length; primitive++) {
      if (isValidPrimitive(current, primitive) && (!isRefit || isValidPrimitive(base[at], primitive)))
        valid[count++] = primitive;
    }
    const kept = versions.map((one) => keeping(one, valid.subarray(0, count)));
    return count > 0 ? { current: kept[0], base: kept.at(1) } : [];
  });
}
