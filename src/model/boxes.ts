// Single boxes, as values. Loops over columns use space.ts, which does not allocate.

import { type Box, emptyBox, growBox, IDENTITY } from "./space.ts";
import { type Affine, transformPoint, type Vector } from "./vectors.ts";

const AXES = [0, 1, 2];

export function isEmpty(box: Box): boolean {
  return !box.every(Number.isFinite);
}

/** Around a column of boxes, without the inactive ones. */
export function boundsOf(boxes: Float32Array): Box {
  const bounds = emptyBox();
  for (let at = 0; at < boxes.length; at += 6) growBox(bounds, boxes, at);
  return bounds;
}

export function unionOf(boxes: readonly Box[]): Box {
  const union = emptyBox();
  for (const box of boxes) if (!isEmpty(box)) growBox(union, box);
  return union;
}

export function diagonal(box: ArrayLike<number>): number {
  return Math.hypot(box[3] - box[0], box[4] - box[1], box[5] - box[2]);
}

/** Whether `inner` sticks out of `outer` by no more than `slack` on any side. */
export function contains(outer: Box, inner: Box, slack: number): boolean {
  return AXES.every(
    (axis) => inner[axis] >= outer[axis] - slack && inner[axis + 3] <= outer[axis + 3] + slack,
  );
}

/** Bits 0, 1 and 2 of the corner choose the maximum of x, y and z. */
export function boxCorner(box: ArrayLike<number>, corner: number): Vector {
  return [box[corner & 1 ? 3 : 0], box[corner & 2 ? 4 : 1], box[corner & 4 ? 5 : 2]];
}

export function boxCorners(box: ArrayLike<number>, transform: Affine = IDENTITY): Vector[] {
  return [0, 1, 2, 3, 4, 5, 6, 7].map((corner) => transformPoint(transform, boxCorner(box, corner)));
}

export function boxAt(boxes: Float32Array, index: number): Float32Array {
  return boxes.subarray(index * 6, index * 6 + 6);
}

/** The box around the finite ones of points that start every `stride` numbers. */
export function boundsOfPoints(points: ArrayLike<number>, stride = 3): Box | undefined {
  const box = emptyBox();
  for (let at = 0; at < points.length; at += stride) {
    if (!Number.isFinite(points[at] + points[at + 1] + points[at + 2])) continue;
    for (let axis = 0; axis < 3; axis++) {
      box[axis] = Math.min(box[axis], points[at + axis]);
      box[axis + 3] = Math.max(box[axis + 3], points[at + axis]);
    }
  }
  return box[0] <= box[3] ? box : undefined;
}

export function centreOf(box: ArrayLike<number>): Vector {
  return [(box[0] + box[3]) / 2, (box[1] + box[4]) / 2, (box[2] + box[5]) / 2];
}

export function radiusOf(box: ArrayLike<number>): number {
  return diagonal(box) / 2;
}

/** 0 inside the box. */
export function distanceToBox(point: Vector, box: ArrayLike<number>): number {
  return Math.hypot(...AXES.map((axis) => Math.max(box[axis] - point[axis], point[axis] - box[3 + axis], 0)));
}
