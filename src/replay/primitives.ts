import { boundsOf } from "../model/boxes.ts";
import { type Box, emptyBox, growBox, transformPoints } from "../model/space.ts";
import {
  type Geometry,
  primitiveCount,
  type TriangleGeometry,
  triangleCorners,
} from "../model/structures.ts";

const LARGEST_FLOAT = 3.4028234663852886e38;

/** The primitives of a BLAS, numbered through all of its geometries. */
export interface Primitives {
  geometries: readonly Geometry[];
  /** Per geometry the number of its first primitive, and then the number of all. */
  starts: Uint32Array;
  /** Per geometry: nine floats per triangle, or six per box. */
  coordinates: Float32Array[];
  /** Six floats per primitive, with NaN first in one that is inactive. */
  boxes: Float32Array;
}

export function primitiveStarts(geometries: readonly Geometry[]): Uint32Array {
  const starts = new Uint32Array(geometries.length + 1);
  for (const [index, geometry] of geometries.entries())
    starts[index + 1] = starts[index] + primitiveCount(geometry);
  return starts;
}

/** The same triangles with their transform applied. */
export function placed(geometry: Geometry): Geometry {
  if (geometry.kind === "aabbs" || !geometry.transform) return geometry;
  const { transform, ...rest } = geometry;
  return { ...rest, positions: transformPoints(rest.positions, transform) };
}

/** A triangle with a coordinate that is missing or not finite can never be hit, so it counts as inactive. */
function boundTriangles({ positions, indices }: TriangleGeometry, boxes: Float32Array): void {
  for (let corner = 0, out = 0; out < boxes.length; corner += 3, out += 6) {
    const first = (indices ? indices[corner] : corner) * 3;
    const second = (indices ? indices[corner + 1] : corner + 1) * 3;
    const third = (indices ? indices[corner + 2] : corner + 2) * 3;
    let sum = 0;
    for (let axis = 0; axis < 3; axis++) {
      const a = positions[first + axis];
      const b = positions[second + axis];
      const c = positions[third + axis];
      boxes[out + axis] = Math.min(a, b, c);
      boxes[out + 3 + axis] = Math.max(a, b, c);
      sum += a + b + c;
    }
    if (!Number.isFinite(sum)) boxes[out] = Number.NaN;
  }
}

/** Fills `boxes` with those given, from box `first` on. */
export function boundBoxes(given: Float32Array, boxes: Float32Array, first = 0): void {
  for (let at = 0; at < boxes.length; at += 6) {
    let isActive = true;
    for (let axis = at; axis < at + 3; axis++) {
      boxes[axis] = Math.max(given[first * 6 + axis], -LARGEST_FLOAT);
      boxes[axis + 3] = Math.min(given[first * 6 + axis + 3], LARGEST_FLOAT);
      isActive &&= boxes[axis] <= boxes[axis + 3];
    }
    if (!isActive) boxes[at] = Number.NaN;
  }
}

/** Writes the `boxes` of `Primitives`. */
export function boundPrimitives(geometries: readonly Geometry[], boxes: Float32Array): void {
  let end = 0;
  for (const geometry of geometries.map(placed)) {
    const start = end;
    end += primitiveCount(geometry) * 6;
    if (geometry.kind === "aabbs") boundBoxes(geometry.boxes, boxes.subarray(start, end));
    else boundTriangles(geometry, boxes.subarray(start, end));
  }
}

/** The box around all active primitives, with no box for each. It is inverted where there are none. */
export function boundGeometries(geometries: readonly Geometry[]): Box {
  const bounds = emptyBox();
  for (const geometry of geometries.map(placed)) {
    if (geometry.kind === "triangles") growBox(bounds, boundAllTriangles(geometry));
    else {
      const boxes = new Float32Array(primitiveCount(geometry) * 6);
      boundBoxes(geometry.boxes, boxes);
      growBox(bounds, boundsOf(boxes));
    }
  }
  return bounds;
}

function boundAllTriangles(geometry: TriangleGeometry): Box {
  const { positions, indices } = geometry;
  const box = emptyBox();
  const sumAt = (at: number): number => positions[at] + positions[at + 1] + positions[at + 2];
  const grow = (at: number): void => {
    for (let axis = 0; axis < 3; axis++) {
      if (positions[at + axis] < box[axis]) box[axis] = positions[at + axis];
      if (positions[at + axis] > box[3 + axis]) box[3 + axis] = positions[at + axis];
    }
  };
  for (let corner = 0, end = primitiveCount(geometry) * 3; corner < end; corner += 3) {
    const first = (indices ? indices[corner] : corner) * 3;
    const second = (indices ? indices[corner + 1] : corner + 1) * 3;
    const third = (indices ? indices[corner + 2] : corner + 2) * 3;
    if (!Number.isFinite(sumAt(first) + sumAt(second) + sumAt(third))) continue;
    grow(first);
    grow(second);
    grow(third);
  }
  return box;
}

export function listPrimitives(geometries: readonly Geometry[]): Primitives {
  const starts = primitiveStarts(geometries);
  const boxes = new Float32Array(starts[geometries.length] * 6);
  boundPrimitives(geometries, boxes);
  const coordinates = geometries.map((geometry, index) =>
    geometry.kind === "aabbs"
      ? boxes.subarray(starts[index] * 6, starts[index + 1] * 6)
      : triangleCorners(geometry),
  );
  return { geometries, starts, coordinates, boxes };
}
