// Single vectors and transforms, as values. Loops over columns use space.ts, which does not allocate.

import { determinant } from "./space.ts";

export type Vector = readonly [x: number, y: number, z: number];

/** Three rows of four, as an instance of a TLAS has them. */
export type Affine = ArrayLike<number>;

export function add(a: Vector, b: Vector): Vector {
  return [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
}

export function subtract(a: Vector, b: Vector): Vector {
  return [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
}

export function scale(a: Vector, factor: number): Vector {
  return [a[0] * factor, a[1] * factor, a[2] * factor];
}

export function dot(a: Vector, b: Vector): number {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

export function cross(a: Vector, b: Vector): Vector {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

export function length(a: Vector): number {
  return Math.sqrt(dot(a, a));
}

/** NaN for a vector of no length. */
export function normalize(a: Vector): Vector {
  return scale(a, 1 / length(a));
}

export function vectorAt(values: ArrayLike<number>, index: number): Vector {
  return [values[index * 3], values[index * 3 + 1], values[index * 3 + 2]];
}

export function pointOnRay(
  rays: Record<"origin" | "direction", ArrayLike<number>>,
  row: number,
  t: number,
): Vector {
  return add(vectorAt(rays.origin, row), scale(vectorAt(rays.direction, row), t));
}

export function column(m: Affine, index: number): Vector {
  return [m[index], m[4 + index], m[8 + index]];
}

export function transformDirection(m: Affine, [x, y, z]: Vector): Vector {
  return [m[0] * x + m[1] * y + m[2] * z, m[4] * x + m[5] * y + m[6] * z, m[8] * x + m[9] * y + m[10] * z];
}

export function transformPoint(m: Affine, point: Vector): Vector {
  return add(transformDirection(m, point), column(m, 3));
}

/** The transform that applies `inner`, then `outer`. */
export function compose(outer: Affine, inner: Affine): Affine {
  const result = new Array<number>(12);
  for (let row = 0; row < 12; row += 4) {
    for (let at = 0; at < 4; at++) {
      const sum = outer[row] * inner[at] + outer[row + 1] * inner[4 + at] + outer[row + 2] * inner[8 + at];
      result[row + at] = at === 3 ? sum + outer[row + 3] : sum;
    }
  }
  return result;
}

/** Not finite for a singular transform. */
export function invert(m: Affine, at = 0): number[] {
  const element = (row: number, column: number): number => m[at + (row % 3) * 4 + (column % 3)];
  const cofactor = (row: number, column: number): number =>
    element(row + 1, column + 1) * element(row + 2, column + 2) -
    element(row + 1, column + 2) * element(row + 2, column + 1);
  const volume = determinant(m, at);
  const inverse = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
  for (let row = 0; row < 3; row++) {
    for (let column = 0; column < 3; column++) {
      inverse[row * 4 + column] = cofactor(column, row) / volume;
      inverse[row * 4 + 3] -= inverse[row * 4 + column] * m[at + column * 4 + 3];
    }
  }
  return inverse;
}

export function clamp(value: number, min: number, max: number): number {
  return Math.max(min, Math.min(max, value));
}

/** Turns a vector about an axis of unit length, by Rodrigues' formula. */
export function rotate(a: Vector, axis: Vector, radians: number): Vector {
  const along = scale(axis, dot(axis, a) * (1 - Math.cos(radians)));
  return add(add(scale(a, Math.cos(radians)), scale(cross(axis, a), Math.sin(radians))), along);
}
