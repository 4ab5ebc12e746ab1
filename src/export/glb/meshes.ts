import {
  type AabbGeometry,
  type Geometry,
  type TriangleGeometry,
  triangleCorners,
} from "../../model/structures.ts";

export interface DrawnGeometry {
  positions: Float32Array;
  indices: Uint32Array;
  /** Primitives that are inactive or not finite, which glTF cannot hold. */
  droppedCount: number;
}

/** Bits 0, 1 and 2 of a corner choose the maximum on x, y and z. */
const BOX_CORNERS = [
  0, 2, 1, 1, 2, 3, 4, 5, 6, 5, 7, 6, 0, 1, 4, 1, 5, 4, 2, 6, 3, 3, 6, 7, 0, 4, 2, 2, 4, 6, 1, 3, 5, 3, 7, 5,
];

/** A geometry as indexed triangles in the space of its BLAS, with only the vertices that they use. */
export function drawGeometry(geometry: Geometry): DrawnGeometry {
  if (geometry.kind === "triangles") return compact(geometry);
  const drawn = compact(boxTriangles(geometry));
  return { ...drawn, droppedCount: Math.ceil(drawn.droppedCount / (BOX_CORNERS.length / 3)) };
}

function boxTriangles({ boxes, flags }: AabbGeometry): TriangleGeometry {
  const count = Math.floor(boxes.length / 6);
  const positions = new Float32Array(count * 24);
  const indices = new Uint32Array(count * BOX_CORNERS.length);
  for (let box = 0; box < count; box++) {
    const active = boxes.subarray(box * 6, box * 6 + 6).every(Number.isFinite);
    for (let at = 0; at < 24; at++) {
      const axis = at % 3;
      const side = (Math.floor(at / 3) >> axis) & 1;
      positions[box * 24 + at] = active ? boxes[box * 6 + side * 3 + axis] : Number.NaN;
    }
    for (const [at, corner] of BOX_CORNERS.entries())
      indices[box * BOX_CORNERS.length + at] = box * 8 + corner;
  }
  return { kind: "triangles", flags, positions, indices };
}

function compact(geometry: TriangleGeometry): DrawnGeometry {
  const corners = triangleCorners(geometry);
  const vertexCount = Math.floor(geometry.positions.length / 3);
  // Holds each vertex's new number plus one, and 0 until it is used.
  const renumbered = new Uint32Array(vertexCount);
  const positions = new Float32Array(Math.min(corners.length, vertexCount * 3));
  const indices = new Uint32Array(corners.length / 3);
  let usedVertices = 0;
  let usedCorners = 0;
  for (let first = 0; first < indices.length; first += 3) {
    let sum = 0;
    for (let at = first * 3; at < first * 3 + 9; at++) sum += corners[at];
    if (!Number.isFinite(sum)) continue;
    for (let corner = first; corner < first + 3; corner++) {
      const vertex = geometry.indices ? geometry.indices[corner] : corner;
      if (renumbered[vertex] === 0) {
        for (let axis = 0; axis < 3; axis++) positions[usedVertices * 3 + axis] = corners[corner * 3 + axis];
        renumbered[vertex] = ++usedVertices;
      }
      indices[usedCorners++] = renumbered[vertex] - 1;
    }
  }
  return {
    positions: positions.slice(0, usedVertices * 3),
    indices: indices.subarray(0, usedCorners),
    droppedCount: (indices.length - usedCorners) / 3,
  };
}
