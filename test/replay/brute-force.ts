// Vulkan's traversal without a tree, in doubles, in world space, and with another triangle test than the kernel's.

import { HitKind, InstanceFlag, RayFlag } from "../../src/model/flags.ts";
import { triangleCorners } from "../../src/model/structures.ts";

const AXES = [0, 1, 2];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** Within this of an edge or of the ends of the ray, rounding may decide either way. */
const MARGIN = 1e-4;
/** Beyond this, 32-bit floats overflow on the way to a hit. */
const FARTHEST = 1e35;

function crossTriangle([a, b, c], origin, direction) {
  const [first, second, offset] = [minus(b, a), minus(c, a), minus(origin, a)];
  const normal = cross(first, second);
  const scale = -1 / dot(normal, direction);
  const swept = cross(offset, direction);
  const [u, v] = [dot(second, swept) * scale, -dot(first, swept) * scale];
  const inside = Math.min(u, v, 1 - u - v);
  if (!(inside > -MARGIN)) return undefined;
  const t = dot(offset, normal) * scale;
  // The error of the distance grows with the triangle, and as the ray grazes it.
  const error =
    1e-5 * (1 + Math.hypot(...offset, ...first, ...second)) * Math.hypot(...normal) * Math.abs(scale);
  return { t, u, v, error, isSure: inside > MARGIN && t < FARTHEST, isFront: scale > 0 };
}

function crossBox(box, origin, direction, tMin) {
  const distances = AXES.map((axis) =>
    [0, 3].map((side) => (box[side + axis] - origin[axis]) / direction[axis]),
  );
  const t = Math.max(tMin, ...distances.map((pair) => Math.min(...pair)));
  const depth = Math.min(...distances.map((pair) => Math.max(...pair))) - t;
  return depth > -MARGIN ? { t, error: MARGIN * (1 + t), isSure: depth > MARGIN } : undefined;
}

function isOpaque(rayFlags, instanceFlags, geometryFlags) {
  if (rayFlags & 3) return Boolean(rayFlags & RayFlag.opaque);
  if (instanceFlags & 12) return Boolean(instanceFlags & InstanceFlag.forceOpaque);
  return Boolean(geometryFlags & 1);
}

/** Solves for the ray in the space of an instance, by Cramer's rule. */
function intoInstance(m, origin, direction) {
  const [x, y, z, offset] = [0, 1, 2, 3].map((column) => AXES.map((row) => m[row * 4 + column]));
  const rows = [cross(y, z), cross(z, x), cross(x, y)];
  const solve = (vector) => rows.map((row) => dot(row, vector) / dot(x, rows[0]));
  return [solve(minus(origin, offset)), solve(direction)];
}

function shapesOf(geometry) {
  const [values, size] = geometry.kind === "aabbs" ? [geometry.boxes, 6] : [triangleCorners(geometry), 9];
  return Array.from({ length: values.length / size }, (_, index) => {
    const own = [...values.subarray(index * size, (index + 1) * size)];
    if (!own.every(Number.isFinite)) return undefined;
    return size === 6 ? own : AXES.map((corner) => own.slice(corner * 3, corner * 3 + 3));
  });
}

/** Gives a function that lists all that a ray may hit, each with whether it surely does. */
export function bruteForce({ blases, instances }) {
  const shapes = blases.map(({ geometries }) => geometries.map(shapesOf));
  return (rays, row) => {
    const [flags, tMin, tMax] = [rays.flags[row], rays.tMin[row], rays.tMax[row]];
    const world = [rays.origin, rays.direction].map((column) => [...column.subarray(row * 3, row * 3 + 3)]);
    const found = [];
    for (let instance = 0; instance < instances.count; instance++) {
      const blas = instances.blas[instance];
      const own = instances.flags[instance];
      const [origin, direction] = intoInstance(instances.transform.subarray(instance * 12), ...world);
      if (!blases[blas] || !(instances.mask[instance] & rays.cullMask[row])) continue;
      if (![...origin, ...direction].every(Number.isFinite)) continue;
      for (const [geometry, { kind, flags: geometryFlags }] of blases[blas].geometries.entries()) {
        const isBox = kind === "aabbs";
        const opaque = isOpaque(flags, own, geometryFlags);
        if (flags & (isBox ? RayFlag.skipAabbs : RayFlag.skipTriangles)) continue;
        if (flags & (opaque ? RayFlag.cullOpaque : RayFlag.cullNoOpaque)) continue;
        shapes[blas][geometry].forEach((shape, primitive) => {
          const hit = shape && (isBox ? crossBox : crossTriangle)(shape, origin, direction, tMin);
          if (!hit || hit.t < tMin - hit.error || hit.t > tMax + hit.error) return;
          const isFront = hit.isFront !== Boolean(own & InstanceFlag.flipFacing);
          const culledBy = isFront ? RayFlag.cullFrontFacing : RayFlag.cullBackFacing;
          if (!isBox && !(own & InstanceFlag.cullDisable) && flags & culledBy) return;
          found.push({
            ...hit,
            isSure: hit.isSure && (isBox || hit.t > tMin + hit.error) && hit.t < tMax - hit.error,
            hitKind: isBox ? 0 : isFront ? HitKind.frontFacing : HitKind.backFacing,
            asksShader: isBox || !opaque,
            instance,
            geometry,
            primitive,
          });
        });
      }
    }
    return found;
  };
}
