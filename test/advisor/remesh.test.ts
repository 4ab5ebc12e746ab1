import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseInstances } from "../../src/analysis/what-if/choose.ts";
import { whatIf } from "../../src/analysis/what-if/index.ts";
import { splitThinTriangles } from "../../src/analysis/what-if/remesh.ts";
import { triangleBoxArea } from "../../src/analysis/what-if/triangles.ts";
import { WeldedMesh } from "../../src/analysis/what-if/welded-mesh.ts";
import { sumOf } from "../../src/model/collections.ts";
import { triangleArea } from "../../src/model/space.ts";
import { primitiveCount, triangleCorners } from "../../src/model/structures.ts";
import { openFile } from "../../src/node/index.ts";
import { createReplay } from "../../src/replay/index.ts";
import { scratchFolder } from "../support/cli.ts";
import { boxes, diagonal, grid, slivers, triangles, warped } from "../support/scenes.ts";
import { writeSquares } from "../viewer/capture.ts";

const scratch = scratchFolder();

const rowsOf = (geometries) =>
  geometries
    .map(triangleCorners)
    .flatMap((corners) =>
      Array.from({ length: corners.length / 9 }, (_, row) => corners.subarray(row * 9, row * 9 + 9)),
    );
const total = (geometries, measure) => sumOf(rowsOf(geometries), (row) => measure(row, 0));

/** The directed edges that no edge runs back along. A closed surface with no T-junction has none. */
function openEdges(geometries) {
  const balance = new Map();
  for (const row of rowsOf(geometries)) {
    const corners = [0, 3, 6].map((at) => row.subarray(at, at + 3).join());
    for (const [at, from] of corners.entries()) {
      const to = corners[(at + 1) % 3];
      const key = [from, to].sort().join(" ");
      balance.set(key, (balance.get(key) ?? 0) + (from < to ? 1 : -1));
    }
  }
  return [...balance.keys()].filter((key) => balance.get(key) !== 0);
}

const tilted = (corners, angle) => {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return warped(corners, (x, y, z) => [
    cos * x - sin * z,
    0.6 * y + 0.8 * (sin * x + cos * z),
    0.6 * (sin * x + cos * z) - 0.8 * y,
  ]);
};

/** The wall of a long pipe, and the two cones that close it. */
function pipe(sideCount, twist) {
  const rim = (side, z) => {
    const angle = ((side % sideCount) / sideCount) * 2 * Math.PI + twist * z;
    return [Math.cos(angle) / 10, Math.sin(angle) / 10, z];
  };
  const sides = [...Array(sideCount).keys()];
  return [
    sides
      .flatMap((at) => [rim(at, 0), rim(at + 1, 0), rim(at + 1, 3), rim(at, 0), rim(at + 1, 3), rim(at, 3)])
      .flat(),
    sides
      .flatMap((at) => [rim(at + 1, 0), rim(at, 0), [0, 0, -0.1], rim(at, 3), rim(at + 1, 3), [0, 0, 3]])
      .flat(),
  ];
}

test("a closed surface stays closed across its geometries, each keeps its area, and the boxes shrink", () => {
  const between = (min, max) => fc.double({ min, max, noNaN: true });
  const pipes = fc.tuple(fc.integer({ min: 12, max: 24 }), fc.constantFrom(0, 0.05), between(0.4, 1.1));
  const staysClosed = ([sideCount, twist, angle]) => {
    const before = pipe(sideCount, twist).map((corners) => triangles(tilted(corners, angle)));
    const after = splitThinTriangles(before);
    expect(openEdges(after)).toEqual([]);
    for (const at of [0, 1])
      expect(total([after[at]], triangleArea) / total([before[at]], triangleArea)).toBeCloseTo(1, 4);
    expect(total(after, triangleBoxArea)).toBeLessThan(total(before, triangleBoxArea) / 4);
  };
  fc.assert(fc.property(pipes, staysClosed), { seed: 1, numRuns: 8 });
});

test("three triangles on one edge are all cut at the same places", () => {
  const [wall, caps] = pipe(16, 0).map((corners) => tilted(corners, 0.7));
  const backwards = warped(wall, (_x, _y, _z, corner) => {
    const other = corner + [0, 1, -1][corner % 3];
    return wall.slice(other * 3, other * 3 + 3);
  });
  expect(
    openEdges(splitThinTriangles([wall, backwards, wall, caps].map((corners) => triangles(corners)))),
  ).toEqual([]);
});

test.each([0, 0.7])("flat slivers become a mesh nearly as good as a grid, when tilted by %d", (angle) => {
  const place = (corners) => [triangles(angle ? tilted(corners, angle) : corners)];
  const after = splitThinTriangles(place(slivers(500)));
  expect(total(after, triangleBoxArea)).toBeLessThan(3 * total(place(diagonal(grid(22))), triangleBoxArea));
  expect(primitiveCount(after[0])).toBeLessThan(3000);
});

test("the mesh grows no further than it may", () => {
  const before = [triangles(tilted(pipe(16, 0)[0], 0.7))];
  expect(primitiveCount(splitThinTriangles(before, 100)[0])).toBe(32 + 100);
  expect(primitiveCount(splitThinTriangles(before, 0)[0])).toBe(32 * 3);
});

test("boxes, and triangles that are inactive, infinite or collapsed, stay as they are", () => {
  const odd = [Number.NaN, Number.POSITIVE_INFINITY, 1].flatMap((x) => [x, 0, 0, 1, 0, 0, 1, 1, 0]);
  const before = [boxes([0, 0, 0, 1, 1, 1]), triangles(odd), triangles(slivers(100)), triangles([])];
  const after = splitThinTriangles(before);
  expect(after[0]).toBe(before[0]);
  expect([...triangleCorners(after[1])]).toEqual(odd);
  expect(total([after[2]], triangleArea)).toBeCloseTo(0.5, 5);
  expect(primitiveCount(after[3])).toBe(0);
});

test("rays that run exactly through the slivers' edges still hit", async () => {
  const path = scratch("squares.rayscope");
  await writeSquares(path);
  const capture = await openFile(path);
  const change = { kind: "split-triangles", ...chooseInstances(capture, "slivers") };
  expect((await whatIf(capture, createReplay(capture), [change])).changedRayCount).toBe(0);
});

test("halves an edge that many triangles share without a search for each", () => {
  const copyCount = 500;
  const corners = Float32Array.from(Array(copyCount).fill([0, 0, 0, 1, 1, 1, 1, 1.01, 1]).flat());
  const mesh = new WeldedMesh([corners], copyCount);
  let readCount = 0;
  mesh.ring = new Proxy(mesh.ring, {
    get(ring, edge) {
      readCount++;
      return ring[edge];
    },
    set: (ring, edge, value) => Reflect.set(ring, edge, value),
  });
  expect(mesh.split(0)).toHaveLength(2 * copyCount);
  expect(readCount).toBeLessThan(10 * copyCount);
});
