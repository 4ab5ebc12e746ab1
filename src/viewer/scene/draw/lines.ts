import type { Vector } from "../../../model/vectors.ts";

/** Per line: two points, then red, green and blue from 0 to 255. */
export const FLOATS_PER_LINE = 9;

export interface Lines {
  floats: Float32Array;
  widthPixels: number;
  /** Where a surface is in front of them. */
  hiddenOpacity: number;
  opacity?: number;
  /** Gives them a dark edge, to stand out on any colour. */
  outlined?: boolean;
}

export class LineList {
  readonly #floats: number[] = [];

  get count(): number {
    return this.#floats.length / FLOATS_PER_LINE;
  }

  add(from: Vector, to: Vector, rgb: readonly number[]): void {
    this.#floats.push(...from, ...to, ...rgb);
  }

  /** Three corners of a triangle, or the eight of a box as `boxCorners` orders them. */
  addOutline(corners: readonly Vector[], rgb: readonly number[]): void {
    for (const [at, corner] of corners.entries()) {
      if (corners.length === 3) this.add(corner, corners[(at + 1) % 3], rgb);
      else for (const bit of [1, 2, 4]) if (!(at & bit)) this.add(corner, corners[at | bit], rgb);
    }
  }

  finish(): Float32Array {
    return new Float32Array(this.#floats);
  }
}
