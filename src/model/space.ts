// Boxes are six numbers, minimum then maximum. Transforms are three rows of four.
import { scatter } from "./scatter.ts";

export type Box = number[];

export const IDENTITY: readonly number[] = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];

export function emptyBox(): Box {
  return [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
}

/** Grows `box` around the one at `at`, unless that is inactive. */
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

/** The box around a box that a transform has moved. */
export function movedBox(box: ArrayLike<number>, transform: ArrayLike<number>): Box {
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

/** The `boxArea` of `movedBox`, without allocating. */
export function movedBoxArea(box: Box, m: ArrayLike<number>): number {
  const extent = (row: number): number =>
    Math.abs(m[row]) * (box[3] - box[0]) +
    Math.abs(m[row + 1]) * (box[4] - box[1]) +
    Math.abs(m[row + 2]) * (box[5] - box[2]);
  return extent(0) * extent(4) + (extent(0) + extent(4)) * extent(8);
}

/** As `movedBox`, for columns of boxes and transforms, without allocating. */
export function transformBox(
  boxes: Float32Array,
  from: number,
  matrices: Float32Array,
  matrixAt: number,
  out: Float32Array,
): void {
  for (let row = 0; row < 3; row++) {
    let low = matrices[matrixAt + row * 4 + 3];
    let high = low;
    for (let axis = 0; axis < 3; axis++) {
      const factor = matrices[matrixAt + row * 4 + axis];
      low += factor * boxes[from + axis + (factor < 0 ? 3 : 0)];
      high += factor * boxes[from + axis + (factor < 0 ? 0 : 3)];
    }
    out[row] = low;
    out[3 + row] = high;
  }
}

/** Negative for a transform that mirrors. */
export function determinant(m: ArrayLike<number>, at = 0): number {
  return (
    m[at] * (m[at + 5] * m[at + 10] - m[at + 6] * m[at + 9]) -
    m[at + 1] * (m[at + 4] * m[at + 10] - m[at + 6] * m[at + 8]) +
    m[at + 2] * (m[at + 4] * m[at + 9] - m[at + 5] * m[at + 8])
  );
}

/** Between the points that start at `from` and `to`. */
export function distance(a: Float32Array, from: number, b: Float32Array, to: number): number {
  return Math.hypot(a[from] - b[to], a[from + 1] - b[to + 1], a[from + 2] - b[to + 2]);
}

/** Of the triangle whose nine floats start at `at`. */
export function triangleArea(corners: Float32Array, at: number): number {
  const ax = corners[at + 3] - corners[at];
  const ay = corners[at + 4] - corners[at + 1];
  const az = corners[at + 5] - corners[at + 2];
  const bx = corners[at + 6] - corners[at];
  const by = corners[at + 7] - corners[at + 1];
  const bz = corners[at + 8] - corners[at + 2];
  const x = ay * bz - az * by;
  const y = az * bx - ax * bz;
  const z = ax * by - ay * bx;
  return Math.sqrt(x * x + y * y + z * z) / 2;
}

export function transformHash(transforms: Float32Array, instance: number): number {
  const bits = new Int32Array(transforms.buffer, transforms.byteOffset + instance * 48, 12);
  return bits.reduce((hash, word) => scatter(hash ^ word), 1);
}
