// Boxes are six numbers, minimum then maximum. Transforms are three rows of four.
import type { Geometry } from "../../model/structures.ts";

export type Box = number[];

export const IDENTITY: readonly number[] = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];

export function emptyBox(): Box {
  return [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
}

/** Grows `box` round the one at `at`, unless that is inactive. */
export function growBox(box: Box, boxes: ArrayLike<number>, at = 0): void {
  if (Number.isNaN(boxes[at])) return;
  for (let axis = 0; axis < 3; axis++) {
    if (boxes[at + axis] < box[axis]) box[axis] = boxes[at + axis];
    if (boxes[at + 3 + axis] > box[3 + axis]) box[3 + axis] = boxes[at + 3 + axis];
  }
}

/** Half the surface, to which the chance that a ray meets the box is proportional. 0 for an empty box. */
export function boxArea(boxes: ArrayLike<number>, at = 0): number {
  const x = boxes[at + 3] - boxes[at];
  const y = boxes[at + 4] - boxes[at + 1];
  const z = boxes[at + 5] - boxes[at + 2];
  return x >= 0 && y >= 0 && z >= 0 ? x * y + y * z + z * x : 0;
}

export function sharedArea(a: Box, b: Box): number {
  const x = Math.min(a[3], b[3]) - Math.max(a[0], b[0]);
  const y = Math.min(a[4], b[4]) - Math.max(a[1], b[1]);
  const z = Math.min(a[5], b[5]) - Math.max(a[2], b[2]);
  return x >= 0 && y >= 0 && z >= 0 ? x * y + y * z + z * x : 0;
}

export function transformBox(box: ArrayLike<number>, transform: ArrayLike<number>): Box {
  const moved = [0, 1, 2, 0, 1, 2].map((row) => transform[row * 4 + 3]);
  for (let row = 0; row < 3; row++) {
    for (let column = 0; column < 3; column++) {
      const a = transform[row * 4 + column] * box[column];
      const b = transform[row * 4 + column] * box[3 + column];
      moved[row] += Math.min(a, b);
      moved[3 + row] += Math.max(a, b);
    }
  }
  return moved;
}

export function transformPoints(points: Float32Array, m: ArrayLike<number>): Float32Array {
  const moved = new Float32Array(points.length);
  for (let at = 0; at < points.length; at += 3) {
    for (let row = 0; row < 3; row++) {
      moved[at + row] =
        m[row * 4] * points[at] +
        m[row * 4 + 1] * points[at + 1] +
        m[row * 4 + 2] * points[at + 2] +
        m[row * 4 + 3];
    }
  }
  return moved;
}

export function transformAt(transforms: Float32Array, instance: number): Float32Array {
  return transforms.subarray(instance * 12, instance * 12 + 12);
}

export function isMirror(m: ArrayLike<number>): boolean {
  return (
    m[0] * (m[5] * m[10] - m[6] * m[9]) -
      m[1] * (m[4] * m[10] - m[6] * m[8]) +
      m[2] * (m[4] * m[9] - m[5] * m[8]) <
    0
  );
}

/** Floats per primitive in `Primitives.coordinates`. */
export function floatsPerPrimitive({ kind }: Geometry): number {
  return kind === "aabbs" ? 6 : 9;
}

/** A geometry of the same kind and flags that holds other primitives. */
export function withCoordinates({ kind, flags }: Geometry, coordinates: Float32Array): Geometry {
  return kind === "aabbs" ? { kind, flags, boxes: coordinates } : { kind, flags, positions: coordinates };
}

export function keepPrimitives(
  geometry: Geometry,
  coordinates: Float32Array,
  kept: readonly number[],
): Geometry {
  const floats = floatsPerPrimitive(geometry);
  const chosen = new Float32Array(kept.length * floats);
  for (let row = 0; row < kept.length; row++) {
    for (let lane = 0; lane < floats; lane++)
      chosen[row * floats + lane] = coordinates[kept[row] * floats + lane];
  }
  return withCoordinates(geometry, chosen);
}

/** At most `most` of the numbers below `count`, spread evenly but off any short period in them. */
export function spreadPicks(count: number, most: number): number[] {
  if (count <= most) return [...Array(count).keys()];
  const GOLDEN_RATIO = 1.618033988749895;
  return Array.from({ length: most }, (_, pick) =>
    Math.floor(((pick + ((pick * GOLDEN_RATIO) % 1)) * count) / most),
  );
}
