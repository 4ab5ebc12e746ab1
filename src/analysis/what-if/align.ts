// Finds the rotation that lays a mesh along the axes of its BLAS.

import { IDENTITY, transformPoints } from "../../model/space.ts";
import { type Geometry, triangleCorners } from "../../model/structures.ts";
import { spreadPicks } from "./primitives.ts";
import { triangleBoxArea } from "./triangles.ts";

const PROBED_TRIANGLES = 2048;
const JACOBI_SWEEPS = 8;

/** The eigenvectors of the sum of each vector times itself, as the rows of a rotation. By Jacobi's method. */
function principalAxes(vectors: Float32Array): number[] {
  const moments = [0, 1, 2].map(() => [0, 0, 0]);
  for (let at = 0; at < vectors.length; at += 3) {
    for (let row = 0; row < 3; row++) {
      for (let column = 0; column < 3; column++)
        moments[row][column] += vectors[at + row] * vectors[at + column];
    }
  }
  const axes = [0, 1, 2].map((row) => IDENTITY.slice(row * 4, row * 4 + 4));
  for (let step = 0; step < JACOBI_SWEEPS * 3; step++) {
    const [p, q] = [step % 3, (step + 1) % 3];
    const angle = Math.atan((2 * moments[p][q]) / (moments[p][p] - moments[q][q])) / 2 || 0;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const turn = (a: number, b: number): [number, number] => [cos * a + sin * b, cos * b - sin * a];
    for (let lane = 0; lane < 3; lane++) {
      [axes[p][lane], axes[q][lane]] = turn(axes[p][lane], axes[q][lane]);
      [moments[p][lane], moments[q][lane]] = turn(moments[p][lane], moments[q][lane]);
    }
    for (const row of moments) [row[p], row[q]] = turn(row[p], row[q]);
  }
  return axes.flat();
}

function probe(geometries: readonly Geometry[]): Float32Array {
  const all = geometries.flatMap((one) => (one.kind === "triangles" ? triangleCorners(one) : []));
  const floatCount = all.reduce((sum, corners) => sum + corners.length, 0);
  return Float32Array.from(
    all.flatMap((corners) =>
      spreadPicks(corners.length / 9, Math.ceil((PROBED_TRIANGLES * corners.length) / floatCount))
        .map((triangle) => [...corners.subarray(triangle * 9, triangle * 9 + 9)])
        .filter((triangle) => triangle.every(Number.isFinite))
        .flat(),
    ),
  );
}

function totalBoxArea(corners: Float32Array): number {
  let area = 0;
  for (let at = 0; at < corners.length; at += 9) area += triangleBoxArea(corners, at);
  return area;
}

/**
 * The better of the principal axes of the corners and of the edges, with the area that the triangles' boxes
 * would have as a share of what they have now. The edges find the grain of a mesh whose outline has none.
 */
export function findAlignment(geometries: readonly Geometry[]): { rotation: number[]; areaShare: number } {
  const corners = probe(geometries);
  const mean = [0, 0, 0];
  for (let at = 0; at < corners.length; at++) mean[at % 3] += (corners[at] * 3) / corners.length;
  const offsets = corners.map((value, at) => value - mean[at % 3]);
  const edges = corners.map((value, at) => value - corners[at % 9 < 6 ? at + 3 : at - 6]);
  const area = totalBoxArea(corners);
  const [first, second] = [offsets, edges].map(principalAxes).map((rotation) => ({
    rotation,
    areaShare: area > 0 ? totalBoxArea(transformPoints(corners, rotation)) / area : 1,
  }));
  return second.areaShare < first.areaShare ? second : first;
}

/** The transform that puts a rotated mesh where `transform` put the original. */
export function undoRotation(transform: ArrayLike<number>, rotation: readonly number[]): number[] {
  return IDENTITY.map((_, at) => {
    const [row, column] = [at - (at % 4), at % 4];
    if (column === 3) return transform[at];
    return [0, 1, 2].reduce((sum, lane) => sum + transform[row + lane] * rotation[column * 4 + lane], 0);
  });
}
