import { createCapture } from "../../src/model/capture.ts";
import { NONE } from "../../src/model/common.ts";
import { addRayTotals, emptyRayTotals, sampledSize } from "../../src/model/dispatches.ts";
import { allocateRays, DRIVER_COUNTERS, Outcome } from "../../src/model/rays.ts";
import { allocateInstances, primitiveCount } from "../../src/model/structures.ts";
import { createReplay } from "../../src/replay/index.ts";
import { seededRandom } from "../support/mutations.ts";

const blasAddress = (index) => 0xffff_8001_0000_0000n + (BigInt(index) << 20n);
export const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];

/** BLASes, then one TLAS, then dispatches of `{ rays, ...fields }`. */
export function captureOf({ blases, instances, dispatches = [] }) {
  const tlas = blases.length;
  const build = (structure, fields) => ({
    structure,
    kind: "build",
    sequence: structure,
    flags: 4,
    geometries: [],
    instanceCount: 0,
    contentHash: BigInt(structure),
    ...fields,
  });
  const info = (geometry) => ({
    kind: geometry.kind,
    flags: geometry.flags,
    primitiveCount: primitiveCount(geometry),
  });
  return createCapture("rayscope", {
    origin: { device: { name: "Test GPU", vendorId: 0x10de, deviceId: 7 } },
    structures: [
      ...blases.map((_, index) => ({ type: "blas", address: blasAddress(index), name: `mesh: ${index} é` })),
      { type: "tlas", address: blasAddress(tlas), sizeBytes: 4096 },
    ],
    builds: [
      ...blases.map((geometries, index) => build(index, { geometries: geometries.map(info) })),
      build(tlas, { instanceCount: instances.count }),
    ],
    dispatches: dispatches.map(({ rays, ...fields }, index) => {
      const totals = emptyRayTotals();
      addRayTotals(totals, rays);
      const defaults = { kind: "ray-tracing", resolutionScale: 1, lostRayCount: 0, tlasBuilds: [tlas] };
      return { ...totals, ...defaults, sequence: 2 * (tlas + 1 + index), ...fields };
    }),
    readGeometry: async (index) => blases[index] ?? [],
    readInstances: async (index) => (index === tlas ? instances : allocateInstances(0)),
    async *readRays(index) {
      yield { ...dispatches[index].rays, dispatch: index };
    },
  });
}

/** Instances of `{ blas, transform, ...fields }`, by default visible and where their BLAS is. */
export function instancesOf(rows) {
  const instances = allocateInstances(rows.length);
  for (const [index, { transform = IDENTITY, blas = 0, ...fields }] of rows.entries()) {
    instances.transform.set(transform, index * 12);
    const row = { blas, mask: 0xff, blasAddress: blasAddress(blas), ...fields };
    for (const [name, value] of Object.entries(row)) instances[name][index] = value;
  }
  return instances;
}

/** Passes modelled trees off as a driver's. `change` may alter each. */
export async function withTrees(capture, shape = {}, change = (tree, _build) => tree) {
  const replay = createReplay(capture, { shape });
  const trees = [];
  for (const index of capture.builds.keys()) {
    trees.push(change({ ...structuredClone(await replay.tree(index)), provenance: "measured" }, index));
  }
  const builds = capture.builds.map((build) => ({ ...build, hasTree: true }));
  return { ...capture, builds, readTree: async (index) => trees[index] };
}

/** Triangles that share edges, each starting at any of its corners. */
export function strip(count, random = () => 0) {
  const points = Array.from({ length: count + 2 }, (_, at) => [at >> 1, at & 1, random()]);
  const corners = Array.from({ length: count }, (_, at) => {
    const order = at & 1 ? [at + 1, at, at + 2] : [at, at + 1, at + 2];
    const turn = Math.floor(random() * 3);
    return [0, 1, 2].flatMap((corner) => points[order[(corner + turn) % 3]]);
  });
  return { kind: "triangles", flags: 1, positions: Float32Array.from(corners.flat()) };
}

export async function randomCapture(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const list = (limit, make) => Array.from({ length: below(limit) }, make);
  const numbers = (count) => Array.from({ length: count }, () => random() * 20 - 10);

  const triangles = () => {
    const count = below(40);
    const positions = below(2) ? strip(count, random).positions : Float32Array.from(numbers(count * 9));
    if (below(3) === 0) positions.fill(Number.NaN, 9, 18);
    return { kind: "triangles", flags: below(4), positions };
  };
  const box = () => [numbers(3)].flatMap((low) => [...low, ...low.map((value) => value + random())]);
  const boxes = () => ({ kind: "aabbs", flags: below(4), boxes: Float32Array.from(list(12, box).flat()) });
  const blases = [[triangles()], ...list(4, () => list(4, below(3) ? triangles : boxes))];

  const instances = instancesOf(
    list(24, () => ({
      blas: below(blases.length),
      transform: numbers(12),
      customIndex: below(1 << 24),
      sbtOffset: below(1 << 24),
      mask: below(4) && below(256),
      flags: below(16),
      ...(below(6) === 0 && { blas: NONE, blasAddress: below(2) ? 0n : blasAddress(100) }),
    })),
  );

  const hasDriverCounters = seed % 3 !== 0;
  const dispatch = () => {
    const size = [1 + below(9), 1 + below(9), 1 + below(3)];
    const resolutionScale = 1 + below(3);
    const rays = allocateRays(below(60), hasDriverCounters ? DRIVER_COUNTERS : []);
    const limits = { kind: 2, flags: 1024, cullMask: 256, sbtOffset: 16, sbtStride: 16, missIndex: 65536 };
    for (let row = 0; row < rays.count; row++) {
      const [x, y, z] = sampledSize(size, resolutionScale).map((count) => below(count) * resolutionScale);
      const calls = { anyHitCount: 4, intersectionCount: 3, outcome: 3 };
      for (const [name, limit] of Object.entries({ ...limits, ...calls })) rays[name][row] = below(limit);
      rays.launch[row] = x + size[0] * (y + size[1] * z);
      rays.parent[row] = row > 0 && below(2) ? below(row) : NONE;
      rays.tlas[row] = below(9) ? blases.length : NONE;
      rays.origin.set(numbers(3), row * 3);
      rays.direction.set(numbers(3), row * 3);
      [rays.tMin[row], rays.tMax[row]] = [random(), 1 + random() * 100];
      const isFullHit = rays.outcome[row] === Outcome.hit && below(3) > 0;
      if (isFullHit) {
        for (const name of ["instance", "geometry", "primitive", "hitKind"]) rays[name][row] = below(256);
        rays.t[row] = random();
      }
      if (hasDriverCounters && (isFullHit || rays.outcome[row] === Outcome.miss)) {
        [rays.iterations[row], rays.instancesEntered[row]] = [below(1000), below(10)];
      }
    }
    return {
      rays,
      size,
      resolutionScale,
      hasDriverCounters,
      kind: ["ray-tracing", "compute", "graphics"][below(3)],
      lostRayCount: below(2) * below(50),
      pipelineHash: BigInt.asUintN(64, BigInt(1 + below(2 ** 32)) * 0x9e3779b97f4a7c15n),
      label: [undefined, "frame/shadows", "frame/gi"][below(3)],
      indirect: below(2) ? true : undefined,
      shaderCounts: { hitRecords: below(9), missRecords: below(9), shaders: 1 + below(9) },
      history: {
        mode: 1 + below(2),
        tokenMask: below(4096),
        strideBytes: below(64),
        firstLaunch: below(9),
        endLaunch: below(2 ** 32),
        traversalFlags: below(4),
      },
    };
  };
  const capture = captureOf({ blases, instances, dispatches: list(4, dispatch) });
  return !hasDriverCounters
    ? capture
    : withTrees(capture, { width: seed % 3 === 1 ? 4 : 8, leafSize: 1 + below(4) });
}
