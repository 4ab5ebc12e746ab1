import { NONE } from "../../src/model/common.ts";
import { GeometryFlag } from "../../src/model/flags.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { allocateInstances } from "../../src/model/structures.ts";

export const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];
export const moved = (x, y, z) => [1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z];

/** Numbers from 0 up to 1 that depend only on the seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  const random = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  return Object.assign(random, {
    within: (size) => (random() * 2 - 1) * size,
    below: (count) => Math.floor(random() * count),
    pick: (values) => values[Math.floor(random() * values.length)],
  });
}

export const triangles = (corners, flags = GeometryFlag.opaque) => ({
  kind: "triangles",
  flags,
  positions: Float32Array.from(corners),
});

export const boxes = (bounds, flags = GeometryFlag.opaque) => ({
  kind: "aabbs",
  flags,
  boxes: Float32Array.from(bounds),
});

/** A triangle across the z axis, whose front faces rays that travel along +z. */
export const wall = (z) => [-10, -10, z, 0, 10, z, 10, -10, z];

export const blasOf = (...geometries) => ({ geometries, flags: 0 });

export function instancesOf(rows) {
  const instances = allocateInstances(rows.length);
  for (const [row, { blas = 0, transform = IDENTITY, mask = 0xff, flags = 0 }] of rows.entries()) {
    instances.transform.set(transform, row * 12);
    instances.blas[row] = blas;
    instances.mask[row] = mask;
    instances.flags[row] = flags;
  }
  return instances;
}

/** By default with one instance of each BLAS. */
export const sceneOf = (blases, rows = blases.map((_, blas) => ({ blas }))) => ({
  blases,
  instances: instancesOf(rows),
  flags: 0,
});

/** By default each runs from the origin along +z. Other fields name columns. */
export function raysOf(rows) {
  const rays = allocateRays(rows.length);
  for (const [row, given] of rows.entries()) {
    const { origin = [0, 0, 0], direction = [0, 0, 1], ...rest } = given;
    rays.origin.set(origin, row * 3);
    rays.direction.set(direction, row * 3);
    const values = { tMax: Number.POSITIVE_INFINITY, cullMask: 0xff, launch: row, ...rest };
    for (const [name, value] of Object.entries(values)) rays[name][row] = value;
  }
  return rays;
}

const vector = (random, size) => [random.within(size), random.within(size), random.within(size)];

export function randomTriangle(random, spread = 3, size = 1) {
  const centre = vector(random, spread);
  return [0, 1, 2].flatMap(() => centre.map((value) => value + random.within(size)));
}

const ODD_TRIANGLES = [
  (_, earlier) => earlier,
  (random) => randomTriangle(random).with(3 * random.below(3), Number.NaN),
  (random) => randomTriangle(random).with(random.below(9), random.pick([Number.NaN, Infinity, -Infinity])),
  (random) => randomTriangle(random, 3, 0),
  (_, earlier) => [...earlier.slice(0, 6), ...earlier.slice(0, 3)],
  (random) => randomTriangle(random, 1e30, 1e30),
  (random) => randomTriangle(random, 0, 3e38),
  (random) => randomTriangle(random, 3, 1e-20),
  (random) => randomTriangle(random, 1, 40),
  (random) => randomTriangle(random).map((value, index) => (index % 3 === 1 ? 1 : value)),
];

function randomGeometry(random, isBoxes) {
  const count = random.pick([0, 1, 2, 5, 30, 120]);
  const flags = random.below(2);
  if (isBoxes) {
    const box = () => {
      const low = vector(random, 3);
      return [...low, ...low.map((value) => value + random())].with(0, random() < 0.1 ? Number.NaN : low[0]);
    };
    return boxes(Array.from({ length: count }, box).flat(), flags);
  }
  const list = [];
  while (list.length < count) {
    const isOdd = list.length > 0 && random() < 0.25;
    list.push(isOdd ? random.pick(ODD_TRIANGLES)(random, random.pick(list)) : randomTriangle(random));
  }
  const geometry = triangles(list.flat(), flags);
  // Indices run backwards, and now and then past the last vertex.
  const index = (_, corner) => (random() < 0.02 ? 0xffffffff : 3 * count - 1 - corner);
  if (random() < 0.5) geometry.indices = Uint32Array.from({ length: 3 * count }, index);
  if (random() < 0.2) geometry.transform = Float32Array.of(0, 1, 0, 0.5, -1, 0, 0, 0, 0, 0, 1, 0);
  return geometry;
}

function randomTransform(random) {
  const kind = random();
  if (kind < 0.2) return IDENTITY;
  if (kind < 0.25) return IDENTITY.with(random.pick([0, 3, 5]), random.pick([0, Number.NaN]));
  const shear = kind < 0.5 ? 0 : 0.3;
  return IDENTITY.map((value, index) => {
    if (index % 4 === 3) return random.within(4);
    return value ? random.pick([1, -1]) * (0.8 + random()) : random.within(shear);
  });
}

/** Has degenerate, duplicate, huge and NaN primitives, empty structures, and mirrored and singular instances. */
export function randomScene(random) {
  const blases = Array.from({ length: 1 + random.below(4) }, () => {
    const isBoxes = random() < 0.2;
    return blasOf(
      ...Array.from({ length: random.pick([0, 1, 1, 2, 3]) }, () => randomGeometry(random, isBoxes)),
    );
  });
  const instance = () => ({
    blas: random() < 0.1 ? NONE : random.below(blases.length),
    transform: randomTransform(random),
    mask: random.pick([0xff, 0xff, 1, 2, 0]),
    flags: random.below(4) | random.pick([0, 0, 4, 8]),
  });
  return sceneOf(blases, Array.from({ length: random.pick([0, 1, 3, 8, 20]) }, instance));
}

export function randomRays(random, count) {
  const ray = () => {
    const origin = vector(random, 6);
    const towards = vector(random, 3).map((value, axis) => value - origin[axis]);
    const kept = random.pick([7, 7, 7, 1, 2, 4, 3, 6]);
    return {
      origin,
      direction: towards.map((value, axis) => (kept & (1 << axis) ? value : random.pick([0, -0]))),
      tMin: random.pick([0, 0, random()]),
      tMax: random.pick([Number.POSITIVE_INFINITY, 1e4, 1 + random()]),
      cullMask: random.pick([0xff, 0xff, 1, 6]),
      flags:
        random.pick([0, 0, 0, 1, 2, 0x40, 0x80]) |
        random.pick([0, 0, 0, 0, 0x10, 0x20, 0x100, 0x200]) |
        random.pick([0, 0, 4]),
    };
  };
  return raysOf(Array.from({ length: count }, ray));
}
