// What a capture of the known-answer program must hold, worked out from scene.c, script.c and the specification.
import { NULL_RECORD } from "../../../src/model/dispatches.ts";
import { BuildFlag, GeometryFlag, HitKind, InstanceFlag, RayFlag } from "../../../src/model/flags.ts";
import { Outcome, RayKind } from "../../../src/model/rays.ts";

const translation = (x, y, z) => [1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z];
const triangle = (x, z) => [x - 1, -1, z, x + 1, -1, z, x - 1, 1, z];
const quad = (x, z) => [...triangle(x, z), x - 1, 1, z, x + 1, -1, z, x + 1, 1, z];

/** `corners` is what `triangleCorners` gives: nine numbers a triangle, with the geometry's transform applied. */
const triangles = (corners, layout = {}, flags = GeometryFlag.opaque) => ({
  kind: "triangles",
  flags,
  primitiveCount: corners.length / 9,
  corners,
  layout: { vertexFormat: "R32G32B32_SFLOAT", strideBytes: 12, ...layout },
});

const VERTEX_FORMATS = [
  ["R32G32_SFLOAT", 8, 0],
  ["R32G32B32_SFLOAT", 12, 1],
  ["R16G16_SFLOAT", 4, 0],
  ["R16G16B16A16_SFLOAT", 8, 1],
  ["R16G16_SNORM", 4, 0],
  ["R16G16B16A16_SNORM", 8, 1],
];

const COMPACTABLE = BuildFlag.preferFastTrace | BuildFlag.allowCompaction;

/** Every write to a BLAS, in order. The first six are one call; "quad before compaction" is destroyed at once. */
export const expectedBlasBuilds = [
  {
    name: "formats",
    kind: "build",
    flags: BuildFlag.preferFastTrace,
    geometries: VERTEX_FORMATS.map(([vertexFormat, strideBytes, z], column) =>
      triangles(triangle(4 * column, z), { vertexFormat, strideBytes }),
    ),
  },
  {
    name: "indexed",
    kind: "build",
    flags: BuildFlag.preferFastBuild,
    geometries: [
      triangles(quad(0, 0), { strideBytes: 16, indexBits: 16, maxVertex: 5 }),
      triangles(quad(4, 1), { strideBytes: 16, indexBits: 32, maxVertex: 9 }),
      triangles(triangle(8, 2), { strideBytes: 16, maxVertex: 12 }),
    ],
  },
  {
    name: "layers",
    kind: "build",
    flags: BuildFlag.preferFastTrace,
    geometries: [
      triangles(
        [2, 1, 0].flatMap((z) => triangle(0, z)),
        {},
        GeometryFlag.noDuplicateAnyHit,
      ),
    ],
  },
  {
    name: "boxes",
    kind: "build",
    flags: BuildFlag.preferFastTrace,
    geometries: [
      {
        kind: "aabbs",
        flags: GeometryFlag.opaque,
        primitiveCount: 2,
        boxes: [-1, -1, 0, 1, 1, 1, 3, -1, 0, 5, 1, 1],
        layout: { strideBytes: 32 },
      },
    ],
  },
  { name: "moving", kind: "build", flags: BuildFlag.allowUpdate, geometries: [triangles(triangle(0, 0))] },
  { name: "quad before compaction", kind: "build", flags: COMPACTABLE, geometries: [triangles(quad(0, 0))] },
  { name: "moving", kind: "update", flags: BuildFlag.allowUpdate, geometries: [triangles(triangle(0, 3))] },
  { name: "quad", kind: "compact", flags: COMPACTABLE, geometries: [triangles(quad(0, 0))] },
];

const Row = {
  formats: 0,
  indexed: 1,
  layers: 2,
  boxes: 3,
  moving: 4,
  masked: 5,
  noClosest: 6,
  null: 7,
  empty: 8,
};

const instance = (blas, row, z, sbtOffset, more = {}) => ({
  blas,
  transform: translation(0, 4 * row, z),
  mask: 0xff,
  sbtOffset,
  flags: 0,
  ...more,
});

/** Both are built by one call. `blas` is a name, or undefined in the inactive instance. */
export const expectedTlasBuilds = [
  {
    name: "main",
    kind: "build",
    flags: BuildFlag.preferFastTrace,
    instances: [
      instance("formats", Row.formats, 0, 0),
      instance("indexed", Row.indexed, 0, 0),
      instance("layers", Row.layers, 0, 2),
      instance("boxes", Row.boxes, 0, 3),
      instance("moving", Row.moving, 0, 0),
      instance("quad", Row.masked, 2, 0, { mask: 0x01 }),
      instance("quad", Row.masked, -2, 1, {
        mask: 0x02,
        flags: InstanceFlag.flipFacing,
        transform: translation(0, 4 * Row.masked, -2).with(0, 2),
      }),
      instance("quad", Row.noClosest, 0, 4),
      instance("quad", Row.null, 0, 5),
      instance(undefined, Row.empty, 0, 0),
    ].map((entry, index) => ({ ...entry, customIndex: 10 + index })),
  },
  {
    name: "side",
    kind: "build",
    flags: BuildFlag.preferFastBuild,
    instances: [instance("quad", Row.empty, 5, 0, { customIndex: 0xabcdef })],
  },
];

export const expectedPipeline = {
  name: "known answer",
  stages: ["launch.rgen", "sky.rmiss", "shadow.rmiss", "surface.rchit", "layers.rahit", "slab.rint"],
  groupCount: 7,
  maxRecursionDepth: 3,
};

// Outcomes. `record` is the data of the record whose closest-hit or miss shader the program sees run, or 0.
const hit = (t, instance, more = {}) => ({
  outcome: Outcome.hit,
  t,
  instance,
  geometry: 0,
  primitive: 0,
  hitKind: HitKind.frontFacing,
  record: 100,
  ...more,
});
const MISS = { outcome: Outcome.miss, record: 200 };
const UNSEEN_HIT = { outcome: Outcome.hit, record: 0 };
const UNKNOWN = { outcome: Outcome.unknown, record: 0 };
const SHADOW = { flags: RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit, missIndex: 1 };
const NULL_MISS = { missIndex: 2 };

const ray = (row, column, ...changes) =>
  Object.assign(
    {
      parent: undefined,
      tlas: "main",
      kind: RayKind.trace,
      flags: 0,
      cullMask: 0xff,
      sbtOffset: 0,
      sbtStride: 0,
      missIndex: 0,
      origin: [4 * column - 0.5, 4 * row - 0.25, 8],
      tMin: 0,
      direction: [0, 0, -1],
      tMax: 100,
      anyHitCount: 0,
      intersectionCount: 0,
      t: undefined,
      instance: undefined,
      geometry: undefined,
      primitive: undefined,
      hitKind: undefined,
    },
    ...changes,
  );

/** A quarter of a column further on lies the second triangle of a quad. */
const SECOND = 0.25;
const throughLayers = hit(8, 2, { primitive: 2, record: 102, anyHitCount: 3 });
const box = (index) =>
  hit(7.5, 3, { primitive: index, hitKind: 40 + index, record: 103, intersectionCount: undefined });
const lowerMasked = hit(10, 6, { hitKind: HitKind.backFacing, record: 101 });
const onSide = hit(3, 0, { tlas: "side" });
const lit = { ...SHADOW, ...MISS, record: 201 };

const recursion = [
  ray(Row.formats, 0, hit(8, 0)),
  ray(Row.layers, 0, throughLayers, { parent: 0 }),
  ray(Row.moving, 0, SHADOW, UNSEEN_HIT, { parent: 1 }),
  ray(Row.boxes, 1, box(1), { parent: 1 }),
  ray(Row.empty, 0, MISS, { parent: 0 }),
  ray(Row.empty, 0, onSide, { parent: 4 }),
  ray(Row.empty, 0, lit, { parent: 4 }),
  ray(Row.indexed, 1, hit(7, 1, { geometry: 1 })),
];

/**
 * `launches[i]` lists the rays of launch index i in order, with the fields of `RayBatch`. `parent` is a position in
 * that list and `tlas` a name. `parent` and the fields of a hit are undefined where the batch has NONE or NaN. A count
 * is undefined where drivers may differ; it is then at least 1. `t` is exact but for a driver's rounding.
 */
export const expectedDispatches = [
  {
    label: "script/all records",
    size: [5, 3, 2],
    missGroups: [1, 2, NULL_RECORD],
    hitGroups: [3, 3, 4, 5, 6, NULL_RECORD],
    launches: [
      ...VERTEX_FORMATS.map(([, , z], geometry) => [ray(Row.formats, geometry, hit(8 - z, 0, { geometry }))]),
      [ray(Row.indexed, 0, hit(8, 1)), ray(Row.indexed, SECOND, hit(8, 1, { primitive: 1 }))],
      [
        ray(Row.indexed, 1, hit(7, 1, { geometry: 1 })),
        ray(Row.indexed, 1 + SECOND, hit(7, 1, { geometry: 1, primitive: 1 })),
      ],
      [ray(Row.indexed, 2, hit(6, 1, { geometry: 2 })), ray(Row.indexed, 2 + SECOND, MISS)],
      [ray(Row.layers, 0, throughLayers)],
      [ray(Row.layers, 0, MISS, { tMax: 7.5, anyHitCount: 2 })],
      [ray(Row.layers, 0, hit(6, 2, { record: 102 }), { flags: RayFlag.opaque })],
      [ray(Row.layers, 0, throughLayers, { tMin: 6.5, anyHitCount: 2 })],
      [ray(Row.boxes, 0, box(0)), ray(Row.boxes, 1, box(1))],
      [ray(Row.moving, 0, hit(2.5, 4), { direction: [0, 0, -2] })],
      [
        ray(Row.masked, 0, hit(6, 5), { cullMask: 0x01 }),
        ray(Row.masked, 0, lowerMasked, { cullMask: 0x02 }),
        ray(Row.masked, 0, MISS, { cullMask: 0x04 }),
      ],
      [ray(Row.masked, 0, lowerMasked, { flags: RayFlag.cullFrontFacing })],
      [
        ray(Row.indexed, 0, hit(8, 1, { record: 101 }), { sbtOffset: 1 }),
        ray(Row.indexed, 1, hit(7, 1, { geometry: 1, record: 101 }), { sbtStride: 1 }),
      ],
      [ray(Row.masked, 0, SHADOW, UNSEEN_HIT)],
      [ray(Row.empty, 0, lit)],
      [ray(Row.layers, 0, SHADOW, UNSEEN_HIT, { anyHitCount: undefined })],
      [ray(Row.noClosest, 0, hit(8, 7, { record: 0 }))],
      [ray(Row.null, 0, UNSEEN_HIT)],
      [
        ray(Row.empty, 0, NULL_MISS, UNKNOWN),
        ray(Row.null, 0, NULL_MISS, UNKNOWN),
        ray(Row.moving, 0, NULL_MISS, hit(5, 4)),
      ],
      [ray(Row.moving, 0, hit(5, 4))],
      [ray(Row.empty, 0, onSide)],
      recursion,
      [],
      [],
      recursion,
    ],
  },
  {
    label: "script/no null hit record",
    size: [3, 1, 1],
    missGroups: [1, 2, NULL_RECORD],
    hitGroups: [3, 3, 4, 5, 6],
    launches: [
      [ray(Row.empty, 0, NULL_MISS, MISS, { record: 0 })],
      [ray(Row.noClosest, 0, NULL_MISS, hit(8, 7, { record: 0 }))],
      [ray(Row.empty, 0, SHADOW, NULL_MISS, UNKNOWN)],
    ],
  },
];
