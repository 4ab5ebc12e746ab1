import fc from "fast-check";
import { expect, test } from "vitest";
import { PATH_KINDS } from "../../src/analysis/paths/kinds.ts";
import { PathTracker } from "../../src/analysis/paths/tracker.ts";
import { NONE } from "../../src/model/common.ts";
import { RayFlag } from "../../src/model/flags.ts";
import { allocateRays, sliceRays } from "../../src/model/rays.ts";
import { add, normalize, scale, subtract } from "../../src/model/vectors.ts";
import { seeded } from "../replay/scenes.ts";

const EYE = [0, 2, 10];
const SHADOW = { flags: RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit };

/** A ray that hits at `to`, or without it one that hits nothing that a shader saw. */
const ray = (from, to, fields = {}) => ({ from, to, ...fields });
const above = (point, offset = 1e-3) => add(point, [0, offset, 0]);

function batchOf(list) {
  const rays = allocateRays(list.length);
  for (const [row, { from, to, ...fields }] of list.entries()) {
    rays.origin.set(from, row * 3);
    rays.direction.set(to ? subtract(to, from) : [0, 1, 0], row * 3);
    if (to) rays.t[row] = 1;
    for (const name of ["launch", "flags", "tMin", "parent"])
      rays[name][row] = fields[name] ?? rays[name][row];
  }
  return rays;
}

/** Such as `shadow 1 after 0`. */
function described({ kind, bounce, previous }) {
  return Array.from(kind, (_, row) => {
    const after = previous[row] === NONE ? "" : ` after ${previous[row]}`;
    return `${PATH_KINDS[kind[row]]} ${bounce[row] === NONE ? "?" : bounce[row]}${after}`;
  });
}

const follow = (...list) => described(new PathTracker().follow(batchOf(list)));

const [A, B, C] = [
  [0, 0, 0],
  [3, 1, 0],
  [-2, 4, 1],
];

test("a loop of two samples is two paths, though both hit the same point", () => {
  const path = [ray(EYE, A), ray(above(A), undefined, SHADOW), ray(above(A), B), ray(above(B))];
  expect(follow(...path, ...path)).toEqual([
    ...["primary 0", "shadow 1 after 0", "bounce 1 after 0", "bounce 2 after 2"],
    ...["primary 0", "shadow 1 after 4", "bounce 1 after 4", "bounce 2 after 6"],
  ]);
});

test("many paths from one hit all continue it", () => {
  const samples = Array.from({ length: 30 }, (_, at) => [ray(above(A), [at, 3, 0]), ray([at, 3, 0], C)]);
  expect(follow(ray(EYE, A), ...samples.flat(), ray(above(A))).at(-1)).toBe("bounce 1 after 0");
});

test("a reflection and a refraction may both be traced before either is shaded", () => {
  expect(
    follow(ray(EYE, A), ray(A, B), ray(A, C), ray(B, undefined, SHADOW), ray(C, undefined, SHADOW)),
  ).toEqual([
    ...["primary 0", "bounce 1 after 0", "bounce 1 after 0"],
    ...["shadow 2 after 1", "shadow 2 after 2"],
  ]);
});

test("rays from a rasterised surface start paths, even after a hit right beside it", () => {
  const start = [100, 0, 100];
  expect(follow(ray(start, above(start, 0.01)), ray(start, B), ray(start, undefined, SHADOW))).toEqual([
    "primary 0",
    "primary 0",
    "shadow 0",
  ]);
});

test("a ray from elsewhere continues nothing", () => {
  expect(follow(ray(EYE, A), ray(C, B))).toEqual(["primary 0", "primary 0"]);
});

test("a ray that keeps its origin and moves tMin past the hit continues it", () => {
  const behind = subtract(A, EYE);
  expect(follow(ray(EYE, A), ray(EYE, behind, { tMin: 0.5001 }))).toEqual(["primary 0", "bounce 1 after 0"]);
});

test("a ray that hit its own surface is the one that the next continues", () => {
  expect(follow(ray(EYE, B), ray(B, above(B, 1e-7)), ray(B, C)).at(-1)).toBe("bounce 2 after 1");
});

test("a NaN origin is laid to the last hit", () => {
  expect(follow(ray([Number.NaN, 0, 0]), ray(EYE, A), ray(above(A), B), ray([0, Number.NaN, 0]))).toEqual([
    ...["primary 0", "primary 0", "bounce 1 after 1", "bounce 2 after 2"],
  ]);
});

test("a recorded parent holds however far its child starts from its hit", () => {
  expect(follow(ray(EYE, A), ray(C, B, { parent: 0 })).at(-1)).toBe("bounce 1 after 0");
});

test("after lost rays, the bounce is unknown and not 0", () => {
  const rays = batchOf([ray(EYE, A), ray(above(A), B), ray(above(B), C), ray(above(C), undefined, SHADOW)]);
  const tracker = new PathTracker();
  tracker.follow(sliceRays(rays, 0, 1));
  expect(described(tracker.follow(sliceRays(rays, 2, 4)))).toEqual(["undefined ?", "shadow ? after 2"]);
});

test("random paths are found again at any scale, however launches interleave and batches fall", () => {
  const worlds = fc.record({
    seed: fc.nat(),
    size: fc.constantFrom(1e-3, 1, 1e4),
    batchRays: fc.integer({ min: 1, max: 300 }),
  });
  const findsPaths = ({ seed, size, batchRays }) => {
    const random = seeded(seed);
    const direction = () => normalize([random() - 0.5, random() - 0.5, random() - 0.5]);
    const step = (from, distance) => add(from, scale(direction(), distance * size));
    const launches = Array.from({ length: 40 }, (_, at) => {
      const list = [];
      for (let sample = 0; sample < 2; sample++) {
        let before;
        for (let bounce = 0; bounce === 0 || random() < 0.7; bounce++) {
          const from = before ? step(before.to, 1e-3) : step(scale(EYE, size), 0.01);
          const fields = { launch: at * 1e8, before, bounce };
          if (before) list.push(ray(from, undefined, { ...fields, ...SHADOW }));
          before = ray(from, step(from, 1 + 5 * random()), fields);
          list.push(before);
        }
      }
      return list;
    });
    const list = [];
    while (launches.some(({ length }) => length > 0))
      list.push(...launches[Math.floor(random() * 40)].splice(0, 1));
    const [rays, tracker, found] = [batchOf(list), new PathTracker(), []];
    for (let first = 0; first < rays.count; first += batchRays) {
      const { bounce, previous } = tracker.follow(
        sliceRays(rays, first, Math.min(first + batchRays, rays.count)),
      );
      found.push(...Array.from(bounce, (own, row) => [own, previous[row]]));
    }
    expect(found).toEqual(list.map(({ bounce, before }) => [bounce, before ? list.indexOf(before) : NONE]));
  };
  fc.assert(fc.property(worlds, findsPaths), { seed: 1, numRuns: 30 });
});
