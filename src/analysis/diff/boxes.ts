// Just enough about boxes to tell whether two objects stand in the same place.
import { type Box, emptyBox } from "../../model/space.ts";
import { type Geometry, triangleCorners } from "../../model/structures.ts";

const AXES = [0, 1, 2];

export function isEmpty(box: Box): boolean {
  return !box.every(Number.isFinite);
}

function include(box: Box, axis: number, value: number): void {
  if (value < box[axis]) box[axis] = value;
  if (value > box[axis + 3]) box[axis + 3] = value;
}

export function unionOf(boxes: readonly Box[]): Box {
  const union = emptyBox();
  for (const box of boxes) {
    if (!isEmpty(box)) for (const [side, value] of box.entries()) include(union, side % 3, value);
  }
  return union;
}

export function geometryBox(geometries: readonly Geometry[]): Box {
  const box = emptyBox();
  for (const geometry of geometries) {
    const points = geometry.kind === "aabbs" ? geometry.boxes : triangleCorners(geometry);
    for (let at = 0; at < points.length; at++) include(box, at % 3, points[at]);
  }
  return box;
}

/** Grows `world` round `box` as the transform of one instance places it. */
export function includeInstance(world: Box, box: Box, transforms: Float32Array, instance: number): void {
  for (const axis of AXES) {
    const row = instance * 12 + axis * 4;
    let low = transforms[row + 3];
    let high = low;
    for (const column of AXES) {
      const factor = transforms[row + column];
      low += Math.min(factor * box[column], factor * box[column + 3]);
      high += Math.max(factor * box[column], factor * box[column + 3]);
    }
    include(world, axis, low);
    include(world, axis, high);
  }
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
