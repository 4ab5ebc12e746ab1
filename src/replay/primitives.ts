import { type Geometry, primitiveCount, triangleCorners } from "../model/structures.ts";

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

/** A triangle with any coordinate that is not finite can never be hit, so it counts as inactive. */
function boundTriangles(corners: Float32Array, boxes: Float32Array): void {
  for (let at = 0, out = 0; out < boxes.length; at += 9, out += 6) {
    let sum = 0;
    for (let axis = 0; axis < 3; axis++) {
      const a = corners[at + axis];
      const b = corners[at + 3 + axis];
      const c = corners[at + 6 + axis];
      boxes[out + axis] = Math.min(a, b, c);
      boxes[out + 3 + axis] = Math.max(a, b, c);
      sum += a + b + c;
    }
    if (!Number.isFinite(sum)) boxes[out] = Number.NaN;
  }
}

function boundBoxes(given: Float32Array, boxes: Float32Array): void {
  for (let at = 0; at < boxes.length; at += 6) {
    let isActive = true;
    for (let axis = at; axis < at + 3; axis++) {
      boxes[axis] = Math.max(given[axis], -LARGEST_FLOAT);
      boxes[axis + 3] = Math.min(given[axis + 3], LARGEST_FLOAT);
      isActive &&= boxes[axis] <= boxes[axis + 3];
    }
    if (!isActive) boxes[at] = Number.NaN;
  }
}

export function listPrimitives(geometries: readonly Geometry[]): Primitives {
  const starts = primitiveStarts(geometries);
  const boxes = new Float32Array(starts[geometries.length] * 6);
  const coordinates = geometries.map((geometry, index) => {
    const own = boxes.subarray(starts[index] * 6, starts[index + 1] * 6);
    if (geometry.kind === "aabbs") {
      boundBoxes(geometry.boxes, own);
      return own;
    }
    const corners = triangleCorners(geometry);
    boundTriangles(corners, own);
    return corners;
  });
  return { geometries, starts, coordinates, boxes };
}
