// Triangles that know their neighbours, so that an edit to an edge leaves no crack.
// Edge `3 * triangle + corner` runs from that corner to the next.

import { NONE } from "../../model/common.ts";
import { scatter } from "../../model/scatter.ts";

export const triangleOf = (edge: number): number => Math.floor(edge / 3);
export const nextEdge = (edge: number): number => (edge % 3 === 2 ? edge - 2 : edge + 1);
export const previousEdge = (edge: number): number => (edge % 3 === 0 ? edge + 2 : edge - 1);

/** A hash set of numbered things: given one, the function returns the first that was like it, or else itself. */
function firstAlikeFinder(
  capacity: number,
  isAlike: (a: number, b: number) => boolean,
): (item: number, hash: number) => number {
  const slots = new Uint32Array(2 ** Math.ceil(Math.log2(capacity * 1.25 + 1))).fill(NONE);
  const mask = slots.length - 1;
  return (item, hash) => {
    let slot = hash & mask;
    while (slots[slot] !== NONE && !isAlike(slots[slot], item)) slot = (slot + 1) & mask;
    if (slots[slot] === NONE) slots[slot] = item;
    return slots[slot];
  };
}

export class WeldedMesh {
  readonly positions: Float32Array;
  /** Per edge, the vertex that it starts at. */
  readonly starts: Uint32Array;
  /** Per edge, the next one between the same two vertices, in a ring. An open edge leads to itself. */
  readonly ring: Uint32Array;
  /** Per triangle, the one that it was cut from at first. */
  readonly sources: Uint32Array;
  /** `ring` the other way round. A mesh may hold one triangle a million times. */
  readonly #before: Uint32Array;
  vertexCount = 0;
  triangleCount: number;

  /** Each array holds nine floats per triangle. Corners at the same place become one vertex. */
  constructor(parts: readonly Float32Array[], spareTriangles: number) {
    this.triangleCount = parts.reduce((count, corners) => count + corners.length / 9, 0);
    const capacity = this.triangleCount + spareTriangles;
    this.positions = new Float32Array((this.triangleCount * 3 + spareTriangles) * 3);
    this.starts = new Uint32Array(capacity * 3);
    this.ring = new Uint32Array(capacity * 3);
    this.#before = new Uint32Array(capacity * 3);
    this.sources = new Uint32Array(capacity).map((_, triangle) => triangle);
    this.#weld(parts);
    this.#linkEdges();
  }

  #weld(parts: readonly Float32Array[]): void {
    const { positions, starts } = this;
    const bits = new Int32Array(positions.buffer);
    const firstAlike = firstAlikeFinder(
      this.triangleCount * 3,
      (a, b) =>
        bits[a * 3] === bits[b * 3] &&
        bits[a * 3 + 1] === bits[b * 3 + 1] &&
        bits[a * 3 + 2] === bits[b * 3 + 2],
    );
    let edge = 0;
    for (const corners of parts) {
      for (let at = 0; at < corners.length; at += 3, edge++) {
        const fresh = this.vertexCount;
        let hash = 0;
        for (let axis = 0; axis < 3; axis++) {
          // The sum turns -0 into 0.
          positions[fresh * 3 + axis] = corners[at + axis] + 0;
          hash = scatter(hash ^ bits[fresh * 3 + axis]);
        }
        starts[edge] = firstAlike(fresh, hash);
        if (starts[edge] === fresh) this.vertexCount++;
      }
    }
  }

  #linkEdges(): void {
    const { starts } = this;
    const low = (edge: number): number => Math.min(starts[edge], starts[nextEdge(edge)]);
    const high = (edge: number): number => Math.max(starts[edge], starts[nextEdge(edge)]);
    const firstAlike = firstAlikeFinder(
      this.triangleCount * 3,
      (a, b) => low(a) === low(b) && high(a) === high(b),
    );
    for (let edge = 0; edge < this.triangleCount * 3; edge++) {
      this.#link(edge, edge);
      const apex = this.apex(edge);
      // A triangle with two equal corners covers nothing, and would lie in one ring twice.
      if (apex === low(edge) || apex === high(edge) || low(edge) === high(edge)) continue;
      this.#join(edge, firstAlike(edge, scatter(scatter(low(edge)) ^ high(edge))));
    }
  }

  #link(edge: number, next: number): void {
    this.ring[edge] = next;
    this.#before[next] = edge;
  }

  /** Puts an edge into the ring of another, or given itself, into a ring of its own. */
  #join(edge: number, other: number): void {
    if (edge !== other) this.#link(edge, this.ring[other]);
    this.#link(other, edge);
  }

  /** `to` takes the place of `from` in its ring. */
  #move(from: number, to: number): void {
    this.#link(this.#before[from], to);
    this.#link(to, this.ring[from]);
  }

  #pair(a: number, b: number): void {
    this.#link(a, b);
    this.#link(b, a);
  }

  end(edge: number): number {
    return this.starts[nextEdge(edge)];
  }

  /** The corner across from an edge. */
  apex(edge: number): number {
    return this.starts[previousEdge(edge)];
  }

  /**
   * Halves every triangle that has this edge. Returns the edges across from the new vertex, one for each half,
   * or nothing if there is no room.
   */
  split(edge: number): number[] | undefined {
    const { positions, starts, ring, sources } = this;
    const members = [edge];
    for (let other = ring[edge]; other !== edge; other = ring[other]) members.push(other);
    if (this.triangleCount + members.length > sources.length) return undefined;
    const [from, to, middle] = [starts[edge], this.end(edge), this.vertexCount++];
    for (let axis = 0; axis < 3; axis++)
      positions[middle * 3 + axis] = (positions[from * 3 + axis] + positions[to * 3 + axis]) / 2;
    const firstAdded = this.triangleCount * 3;
    const rim: number[] = [];
    for (const kept of members) {
      const added = this.triangleCount++ * 3;
      const cut = nextEdge(kept);
      sources[triangleOf(added)] = sources[triangleOf(kept)];
      starts[added] = middle;
      starts[added + 1] = starts[cut];
      starts[added + 2] = this.apex(kept);
      starts[cut] = middle;
      this.#move(cut, added + 1);
      this.#pair(cut, added + 2);
      this.#join(kept, starts[kept] === from ? edge : firstAdded);
      this.#join(added, starts[kept] === from ? firstAdded : edge);
      rim.push(previousEdge(kept), added + 1);
    }
    return rim;
  }

  /** Gives the two triangles of an edge their other diagonal. The edge then ends at the apex of its former twin. */
  flip(edge: number): void {
    const twin = this.ring[edge];
    const [diagonal, twinDiagonal] = [nextEdge(edge), nextEdge(twin)];
    this.starts[diagonal] = this.apex(twin);
    this.starts[twinDiagonal] = this.apex(edge);
    this.#move(twinDiagonal, edge);
    this.#move(diagonal, twin);
    this.#pair(diagonal, twinDiagonal);
  }
}
