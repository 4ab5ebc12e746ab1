// Whole boxes, as objects have them.
import { type Box, emptyBox, growBox } from "./space.ts";

const AXES = [0, 1, 2];

export function isEmpty(box: Box): boolean {
  return !box.every(Number.isFinite);
}

/** Round a column of boxes, less the inactive ones. */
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

export function diagonal(box: Box): number {
  return Math.hypot(box[3] - box[0], box[4] - box[1], box[5] - box[2]);
}

/** Whether `inner` sticks out of `outer` by no more than `slack` on any side. */
export function contains(outer: Box, inner: Box, slack: number): boolean {
  return AXES.every(
    (axis) => inner[axis] >= outer[axis] - slack && inner[axis + 3] <= outer[axis + 3] + slack,
  );
}
