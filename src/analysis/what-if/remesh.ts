// Replaces thin triangles with plumper ones on the same surface, by Delaunay refinement: it halves long edges, and
// flips edges where the surface is flat. See Rivara, "New longest-edge algorithms for the refinement and/or
// improvement of unstructured triangulations", 1997.

import { sumOf } from "../../model/collections.ts";
import { NONE } from "../../model/common.ts";
import { type Geometry, triangleCorners } from "../../model/structures.ts";
import { boxWaste, THIN_WASTE, triangleBoxArea } from "./triangles.ts";
import { nextEdge, previousEdge, triangleOf, WeldedMesh } from "./welded-mesh.ts";

/** For all the BLASes of one change. A large BLAS may also grow threefold. */
export const SPARE_TRIANGLES = 2 ** 17;
/** A well-shaped triangle stays below this `boxWaste`, however it is turned. */
const TARGET_WASTE = 4;
/** The tip of a needle stays a needle however often it is cut, so there must be an end. */
const MAX_SHORTENING = 32;
/** A flip may move the surface by this share of its coordinates, which is a few roundings. */
const FLATNESS = 2 ** -22;
/** Flips can take quadratic time. */
const MAX_FLIPS_PER_SPARE_TRIANGLE = 16;
/** Of the squares of lengths. It keeps rounding from flipping a rectangle's diagonal back and forth. */
const MIN_FLIP_GAIN = 1e-6;
/** Areas of boxes by their power of two, for all that single precision can give. */
const LEVEL_COUNT = 1024;

class Refiner {
  readonly mesh: WeldedMesh;
  /** Per original triangle, its geometry. */
  readonly #owners: Uint32Array;
  /** Per triangle, the squared length of an edge that is short enough. Infinite where nothing thin is near. */
  readonly #shortEnough: Float64Array;
  /** The largest boxes go first, in case the spare triangles run out. */
  readonly #levels: number[][] = Array.from({ length: LEVEL_COUNT }, () => []);
  readonly #corners = new Float32Array(9);
  #topLevel = -1;
  #spareFlips: number;

  constructor(parts: readonly Float32Array[], owners: Uint32Array, spareTriangles: number) {
    this.mesh = new WeldedMesh(parts, spareTriangles);
    this.#owners = owners;
    this.#shortEnough = new Float64Array(this.mesh.sources.length).fill(Infinity);
    this.#spareFlips = spareTriangles * MAX_FLIPS_PER_SPARE_TRIANGLE;
    for (let triangle = 0; triangle < owners.length; triangle++) {
      const waste = boxWaste(this.#cornersOf(triangle), 0);
      if (!isThin(waste)) continue;
      const shortening = Math.min(waste / TARGET_WASTE, MAX_SHORTENING);
      this.#shortEnough[triangle] = this.#squaredLength(this.#longestEdge(triangle)) / shortening ** 2;
      this.#enqueue(triangle);
    }
  }

  run(): void {
    while (this.#topLevel >= 0) {
      const level = this.#topLevel;
      const waiting = this.#levels[level];
      this.#levels[this.#topLevel--] = [];
      for (const triangle of waiting)
        if (this.#levelOf(triangle) === level && !this.#improve(triangle)) return;
    }
  }

  ownerOf(triangle: number): number {
    return this.#owners[this.mesh.sources[triangle]];
  }

  #cornersOf(triangle: number): Float32Array {
    const { positions, starts } = this.mesh;
    for (let corner = 0; corner < 3; corner++) {
      for (let axis = 0; axis < 3; axis++)
        this.#corners[corner * 3 + axis] = positions[starts[triangle * 3 + corner] * 3 + axis];
    }
    return this.#corners;
  }

  /** Of the vectors from one vertex to two others. */
  #dot(from: number, a: number, b: number): number {
    const { positions } = this.mesh;
    let sum = 0;
    for (let axis = 0; axis < 3; axis++) {
      const origin = positions[from * 3 + axis];
      sum += (positions[a * 3 + axis] - origin) * (positions[b * 3 + axis] - origin);
    }
    return sum;
  }

  #squaredLength(edge: number): number {
    const end = this.mesh.end(edge);
    return this.#dot(this.mesh.starts[edge], end, end);
  }

  #longestEdge(triangle: number): number {
    let longest = triangle * 3;
    for (let edge = longest + 1; edge < triangle * 3 + 3; edge++)
      if (this.#squaredLength(edge) > this.#squaredLength(longest)) longest = edge;
    return longest;
  }

  /** Negative for a triangle that can stay. */
  #levelOf(triangle: number): number {
    if (!(this.#squaredLength(this.#longestEdge(triangle)) > this.#shortEnough[triangle])) return -1;
    const corners = this.#cornersOf(triangle);
    const waste = boxWaste(corners, 0);
    if (!(waste >= TARGET_WASTE && waste < Infinity)) return -1;
    return Math.floor(Math.log2(triangleBoxArea(corners, 0))) + LEVEL_COUNT / 2;
  }

  #enqueue(triangle: number): void {
    const level = this.#levelOf(triangle);
    if (level < 0) return;
    this.#levels[level].push(triangle);
    this.#topLevel = Math.max(this.#topLevel, level);
  }

  /** Whether an edge lies inside a flat part of one geometry, so that the surface does not depend on it. */
  #isFree(edge: number): boolean {
    const { mesh } = this;
    const { positions, starts, ring } = mesh;
    const twin = ring[edge];
    if (ring[twin] !== edge || starts[twin] === starts[edge]) return false;
    if (this.ownerOf(triangleOf(edge)) !== this.ownerOf(triangleOf(twin))) return false;
    return isFlatQuad(positions, starts[edge], starts[twin], mesh.apex(edge), mesh.apex(twin));
  }

  /** Of the angle across from an edge. */
  #cosine(edge: number): number {
    const { mesh } = this;
    const sides = this.#squaredLength(nextEdge(edge)) * this.#squaredLength(previousEdge(edge));
    return this.#dot(mesh.apex(edge), mesh.starts[edge], mesh.end(edge)) / Math.sqrt(sides);
  }

  /** Flips an edge if the two angles across from it add up to more than half a turn. */
  #tryFlip(edge: number): boolean {
    const twin = this.mesh.ring[edge];
    const pays = this.#cosine(edge) + this.#cosine(twin) < -MIN_FLIP_GAIN;
    if (!pays || !this.#isFree(edge) || this.#spareFlips-- <= 0) return false;
    this.mesh.flip(edge);
    const [one, other] = [triangleOf(edge), triangleOf(twin)];
    this.#shortEnough[one] = this.#shortEnough[other] = Math.min(
      this.#shortEnough[one],
      this.#shortEnough[other],
    );
    return true;
  }

  /** A vertex close beside an edge that must stay would make new slivers, so that edge is halved instead. */
  #edgeToSplit(edge: number): number {
    if (!this.#isFree(edge)) return edge;
    const { mesh } = this;
    for (const half of [edge, mesh.ring[edge]]) {
      for (const side of [nextEdge(half), previousEdge(half)]) {
        // The middle of `half` lies in the circle that has `side` as its diameter.
        const shared = side === nextEdge(half) ? mesh.end(half) : mesh.starts[half];
        const far = shared === mesh.starts[half] ? mesh.end(half) : mesh.starts[half];
        const isCrowded = 2 * this.#dot(shared, far, mesh.apex(half)) > this.#squaredLength(half);
        if (isCrowded && !this.#isFree(side)) return side;
      }
    }
    return edge;
  }

  /** False once there is no room for more triangles. */
  #improve(triangle: number): boolean {
    const { mesh } = this;
    const longest = this.#longestEdge(triangle);
    const neighbour = triangleOf(mesh.ring[longest]);
    if (this.#tryFlip(longest)) {
      this.#enqueue(triangle);
      this.#enqueue(neighbour);
      return true;
    }
    const shortEnough = this.#shortEnough[triangle];
    const rim = mesh.split(this.#edgeToSplit(longest));
    if (!rim) return false;
    for (const [at, edge] of rim.entries()) {
      const whole = triangleOf(rim[at & ~1]);
      this.#shortEnough[triangleOf(edge)] = Math.min(shortEnough, this.#shortEnough[whole]);
    }
    for (let edge = rim.pop(); edge !== undefined; edge = rim.pop()) {
      const twin = mesh.ring[edge];
      if (this.#tryFlip(edge)) rim.push(edge, previousEdge(twin));
      else this.#enqueue(triangleOf(edge));
    }
    this.#enqueue(triangle);
    return true;
  }
}

function isThin(waste: number): boolean {
  return waste >= THIN_WASTE && waste < Infinity;
}

/** Whether `c` and `d` lie on either side of the edge from `a` to `b`, with all four in one plane. */
function isFlatQuad(positions: Float32Array, a: number, b: number, c: number, d: number): boolean {
  let [facing, volume, squaredCross, magnitude] = [0, 0, 0, 0];
  for (let axis = 0; axis < 3; axis++) {
    const [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
    const [au, av] = [positions[a * 3 + u], positions[a * 3 + v]];
    const [edgeU, edgeV] = [positions[b * 3 + u] - au, positions[b * 3 + v] - av];
    const normalC = edgeU * (positions[c * 3 + v] - av) - edgeV * (positions[c * 3 + u] - au);
    const normalD = edgeU * (positions[d * 3 + v] - av) - edgeV * (positions[d * 3 + u] - au);
    facing += normalC * normalD;
    volume += normalC * (positions[d * 3 + axis] - positions[a * 3 + axis]);
    squaredCross += (normalC - normalD) ** 2;
    magnitude = Math.max(magnitude, Math.abs(au), Math.abs(positions[b * 3 + u]));
  }
  // The volume over the cross product of the diagonals is the distance between them.
  return facing < 0 && volume ** 2 <= squaredCross * (magnitude * FLATNESS) ** 2;
}

function hasThinTriangle(corners: Float32Array): boolean {
  for (let at = 0; at < corners.length; at += 9) if (isThin(boxWaste(corners, at))) return true;
  return false;
}

/** Some triangles of a mesh, with only the vertices that they use. `numbers` is scratch space, all `NONE`. */
function extract(
  { positions, starts }: WeldedMesh,
  triangles: readonly number[],
  numbers: Uint32Array,
): { positions: Float32Array; indices: Uint32Array } {
  const used: number[] = [];
  const indices = new Uint32Array(triangles.length * 3);
  for (let at = 0; at < indices.length; at++) {
    const vertex = starts[triangles[triangleOf(at)] * 3 + (at % 3)];
    if (numbers[vertex] === NONE) numbers[vertex] = used.push(vertex) - 1;
    indices[at] = numbers[vertex];
  }
  const own = new Float32Array(used.length * 3);
  for (const [number, vertex] of used.entries()) {
    for (let axis = 0; axis < 3; axis++) own[number * 3 + axis] = positions[vertex * 3 + axis];
    numbers[vertex] = NONE;
  }
  return { positions: own, indices };
}

/** Triangles that shared an edge still do, in whichever geometries they are. */
export function splitThinTriangles(
  geometries: readonly Geometry[],
  spareTriangles = SPARE_TRIANGLES,
): Geometry[] {
  const parts = geometries.map((one) => (one.kind === "aabbs" ? new Float32Array() : triangleCorners(one)));
  if (!parts.some(hasThinTriangle)) return [...geometries];
  const owners = new Uint32Array(sumOf(parts, ({ length }) => length / 9));
  for (let part = 0, first = 0; part < parts.length; first += parts[part++].length / 9)
    owners.fill(part, first, first + parts[part].length / 9);
  const refiner = new Refiner(parts, owners, Math.max(2 * owners.length, Math.floor(spareTriangles)));
  refiner.run();
  const { mesh } = refiner;
  const members = geometries.map((): number[] => []);
  for (let triangle = 0; triangle < mesh.triangleCount; triangle++)
    members[refiner.ownerOf(triangle)].push(triangle);
  const numbers = new Uint32Array(mesh.vertexCount).fill(NONE);
  return geometries.map((geometry, at) =>
    geometry.kind === "aabbs"
      ? geometry
      : { kind: "triangles", flags: geometry.flags, ...extract(mesh, members[at], numbers) },
  );
}
