// Sums up all that an engine says of a seeded scene. Budgets hold absolute limits, so none of it may ever change.

import { createHash } from "node:crypto";
import { Outcome } from "../../src/model/rays.ts";
import { randomRays, randomScene, raysOf, seeded, triangles } from "./scenes.ts";

export const SHAPES = [
  {},
  { builder: "sah" },
  { builder: "lbvh", leafSize: 2 },
  { builder: "sah", width: 8, leafSize: 1 },
];

/** Sheets of triangles that share their edges, so that children tie and rays run through vertices. */
function terrain(random) {
  const side = 24;
  const vertex = (_, at) => [(at % side) / 4 - 3, Math.floor(at / side) / 4 - 3, random.below(3) / 8];
  const quad = (_, at) =>
    at % side < side - 1 ? [0, 1, side, side + 1, 1, side].map((step) => at + step) : [];
  return {
    ...triangles(Array.from({ length: side * side }, vertex).flat(), random.below(2)),
    indices: Uint32Array.from(Array.from({ length: side * (side - 1) }, quad).flat()),
  };
}

/** A random scene with a terrain in it. Some of its trees are refits. */
export function variedScene(seed, shape) {
  const random = seeded(seed);
  const scene = randomScene(random);
  const shifted = (values) =>
    values.map((value) => (random() < 0.01 ? Number.NaN : value + random.within(0.3)));
  const baseOf = (geometry) =>
    geometry.boxes
      ? { ...geometry, boxes: shifted(geometry.boxes) }
      : { ...geometry, positions: shifted(geometry.positions) };
  const blases = scene.blases.map(({ geometries: own }, position) => {
    const geometries = position === 0 && !own[0]?.boxes ? [...own, terrain(random)] : own;
    return { flags: 0, shape, geometries, base: random() < 0.3 ? geometries.map(baseOf) : undefined };
  });
  const baseTransforms = random() < 0.3 ? shifted(scene.instances.transform) : undefined;
  return { ...scene, shape, blases, baseTransforms };
}

/** Scattered rays, then those of a camera and of a sun, which go the way of their neighbours. */
export function variedRays(seed) {
  const random = seeded(seed);
  const pixel = (row) => [(row % 64) / 16 - 2, Math.floor(row / 64) / 2 - 2];
  const flags = random.pick([0, 0, 4, 0x10]);
  const record = () => ({
    outcome: random.pick([Outcome.hit, Outcome.miss]),
    t: random.pick([1, Number.NaN]),
  });
  const grid = (ray) =>
    raysOf(Array.from({ length: 512 }, (_, row) => ({ flags, ...record(), ...ray(...pixel(row)) })));
  return [
    randomRays(random, 300),
    grid((x, y) => ({ origin: [0.5, 0, -9], direction: [x / 2, y / 2, 9] })),
    grid((x, y) => ({ origin: [x, y, 9], direction: [0, 0, -1] })),
  ];
}

export async function digestOf(engine, seed, shape) {
  const hash = createHash("sha256");
  const add = (value) => {
    if (value === undefined) return;
    if (ArrayBuffer.isView(value)) hash.update(value.join());
    else if (typeof value !== "object") hash.update(`${value},`);
    else for (const key of Object.keys(value).sort()) add(value[key]);
  };
  const description = variedScene(seed, shape);
  const scene = await engine.open(description);
  for (const rays of variedRays(seed)) {
    const tally = scene.createTally({ perPrimitive: true });
    add([await scene.replay(rays, { tally }), await tally.finish(), await scene.visits(rays, 100)]);
    add([await scene.trace(rays), await scene.trace(rays, { childOrder: "midpoint" })]);
  }
  add([scene.tlasTree, await Promise.all(description.blases.map((blas) => engine.blasTree(blas)))]);
  scene.release();
  return hash.digest("hex").slice(0, 12);
}
