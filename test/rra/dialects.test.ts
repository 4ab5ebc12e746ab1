// What no sample has, laid out word by word from the format's description.

import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { rraFormat } from "../../src/formats/rra/index.ts";
import { openCapture } from "../../src/formats/table.ts";
import { bytesOf, concatBytes, viewOf } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { captureOf, IDENTITY, instancesOf, strip, withTrees } from "./captures.ts";
import {
  contentOf,
  exportRra,
  listRays,
  nodeViews,
  packChunks,
  readRra,
  unpackChunks,
  warningCodes,
} from "./support.ts";

const words = (...values) => bytesOf(Uint32Array.from(values.flat()));
const bits = (...values) => [...new Uint32Array(Float32Array.from(values.flat()).buffer)];
const padded = (length, values) => [...values, ...Array(length - values.length).fill(0)];
const pointer = (offset, type) => offset / 8 + type;

const METADATA_BYTES = 256;
const [BLAS_ADDRESS, TLAS_ADDRESS] = [0x10000, 0x20000];
const EVERYWHERE = [-9, -9, -9, 9, 9, 9];

function box(...children) {
  return padded(32, [
    ...[...children, NONE, NONE, NONE].slice(0, 4),
    ...bits(...children.map(() => EVERYWHERE)),
  ]);
}

/** A structure as AMD's driver writes it: a root at 128 and leaves from 256. */
function structure(address, { info, counts, root, leaves, records = [] }) {
  const end = 256 + leaves.flat().length * 4;
  const sections = [128, 256, info & 1 ? end : 0, end + records.length * 4];
  const header = padded(32, [
    info,
    METADATA_BYTES,
    4096,
    counts.primitives,
    1,
    0,
    counts.inputs,
    0,
    ...sections,
    1,
    0,
    leaves.length,
  ]);
  header[18] = 3;
  return {
    name: "RawAccelStruct",
    version: 0x100005,
    header: words(address, 0, 0, 12, METADATA_BYTES, 128, info & 1),
    data: words(Array(METADATA_BYTES / 4).fill(0), header, root, leaves.flat(), records),
  };
}

const [V0, V1, V2, V3] = [
  [0, 0, 0],
  [1, 0, 0],
  [0, 1, 0],
  [1, 1, 0],
];

/** Primitives 2 and 0 of a geometry of three. The second triangle is stored turned. */
const pairBlas = (compression, ...children) =>
  structure(BLAS_ADDRESS, {
    info: 1 | (compression << 6) | ((4 | 32) << 16),
    counts: { primitives: 3, inputs: 1 },
    root: box(...children),
    leaves: [[...bits(V0, V1, V2, V3), 1 << 24, 2, 0, 9 | ((2 | (0 << 2)) << 8)]],
    records: [3 | (1 << 29), 0, 0],
  });

const instanceNode = (index, entry) => [
  ...bits(IDENTITY),
  ...[
    77 | (0x0f << 24),
    5 | (6 << 24),
    (BLAS_ADDRESS + METADATA_BYTES) / 8,
    0xc000_0000,
    index,
    entry,
    METADATA_BYTES,
    0,
  ],
  ...bits(IDENTITY),
];

const tlas = structure(TLAS_ADDRESS, {
  info: (1 << 12) | (1 << 13),
  counts: { primitives: 2, inputs: 3 },
  root: box(pointer(256, 6), pointer(512, 6)),
  leaves: [padded(64, instanceNode(1, 0x15)), padded(64, instanceNode(1, pointer(256, 1)))],
});

const token = (id, type, payload = [], argument = 0) => [
  0x8000_0000 + id,
  type | (payload.length << 16) | (argument << 24),
  ...payload,
];
const begin = (x, id, parent) =>
  token(x, 10, [
    0,
    x,
    0,
    0,
    TLAS_ADDRESS + METADATA_BYTES,
    0,
    1,
    0x0003_21ff,
    ...bits([0, 0, 1, 0], [0, 0, -1, 9]),
    0,
    id,
    parent,
  ]);
const end = (x, primitive) =>
  token(x, 9, [primitive, primitive === NONE ? NONE : 0, 1 | (0xfe << 24), 7, 1, ...bits(1)]);

function history(tokens, { size = [2, 1, 1], lostBytes = 0 } = {}) {
  const counters = [...size, 3, 2, 5, 0xcafe, 1, 2, 0x7ff, 8, 0, lostBytes, 0, NONE, 1, 1];
  const metadata = words([1, 0, 68, 0], counters, [3, 0, 4, 0, 3], [4, 0, 8, 0, 4, 42]);
  return [
    { name: "HistoryMetadata", version: 0x20000, header: words(0), data: metadata },
    { name: "HistoryTokensRaw", version: 0x20000, header: words(0), data: words(...tokens) },
  ];
}

function labels() {
  const strings = ["frame", "depth", "shadows", `RRA_AS:${BLAS_ADDRESS}:floor`].map((text) => `${text}\0`);
  const offsets = strings.map((_, index) => 16 + strings.slice(0, index).join("").length);
  const data = concatBytes([words(offsets), new TextEncoder().encode(strings.join(""))]);
  const push = (number) => (number << 2) | 1;
  return [
    { name: "StringTable", header: words(9, 4), data },
    { name: "UserMarkerHist", header: words(42, 9, 5), data: words(push(1), push(2), 2, push(3), 2) },
  ];
}

const scene = [pairBlas(2, pointer(256, 1)), tlas];
const open = async (...chunks) => readRra(await packChunks(chunks.flat()));

describe("a file of AMD's driver", () => {
  it.each([
    ["pairs", pairBlas(2, pointer(256, 1)), [0, 2]],
    ["a pointer to each triangle", pairBlas(1, pointer(256, 0), pointer(256, 1)), [0, 1, 2]],
  ])("with %s gives triangles their own numbers and corner order", async (_, blas, leafStart) => {
    const capture = await open(blas);
    const positions = Float32Array.from([V3, V2, V1, Array(9).fill(Number.NaN), V0, V1, V2].flat());
    expect(await capture.readGeometry(0)).toEqual([{ kind: "triangles", flags: 1, positions }]);
    expect([...(await capture.readTree(0)).leafStart]).toEqual(leafStart);
    expect(capture.builds[0]).toMatchObject({ kind: "update", flags: 4 });
    expect(await (await readRra((await exportRra(capture)).bytes)).readGeometry(0)).toEqual(
      await capture.readGeometry(0),
    );
  });

  it("has fused and rebraided instances, which are written again", async () => {
    const capture = await open(scene);
    const instances = await capture.readInstances(1);
    expect(instances).toMatchObject({
      count: 3,
      blas: Uint32Array.of(NONE, 0, NONE),
      blasAddress: BigUint64Array.of(0n, BigInt(BLAS_ADDRESS), 0n),
      customIndex: Uint32Array.of(0, 77, 0),
      mask: Uint8Array.of(0, 0x0f, 0),
      sbtOffset: Uint32Array.of(0, 5, 0),
      flags: Uint8Array.of(0, 6, 0),
    });
    expect(await capture.readTree(1)).toMatchObject({
      fusedInstances: true,
      itemPrimitive: Uint32Array.of(1, 1),
      itemEntry: Uint32Array.of(0x15, pointer(256, 1)),
    });
    expect(await validate(capture)).toEqual([]);
    expect(await contentOf(await readRra((await exportRra(capture)).bytes))).toEqual(
      await contentOf(capture),
    );
  });

  it("has interleaved tokens, ancestry, markers and names", async () => {
    const visitedNode = [1, 0x15];
    const tokens = [
      ...[
        begin(0, 50, NONE),
        begin(1, 51, 0),
        visitedNode,
        [0, 0],
        token(1, 6),
        token(0, 8, [0, 0]),
        token(0, 99, [1, 2, 3]),
      ],
      ...[end(1, NONE), end(0, 2), begin(0, 70, 50), token(0, 3, [0, 0])],
    ];
    const capture = await open(history(tokens), labels(), scene);
    expect(capture.warnings).toEqual([]);
    expect(capture.structures[0].name).toBe("floor");
    expect(capture.dispatches[0]).toMatchObject({
      kind: "compute",
      indirect: true,
      label: "frame/shadows",
      pipelineHash: 0x1_0000_cafen,
      shaderCounts: { hitRecords: 3, missRecords: 2, shaders: 5 },
      history: {
        mode: 2,
        tokenMask: 0x7ff,
        strideBytes: 8,
        firstLaunch: 0,
        endLaunch: NONE,
        traversalFlags: 3,
      },
      steps: { provenance: "measured", rayCount: 2, iterations: 14 },
    });
    expect(await listRays(capture, 0)).toMatchObject([
      {
        launch: 0,
        tlas: 1,
        parent: NONE,
        outcome: 2,
        primitive: 2,
        instance: 1,
        intersectionCount: 1,
        anyHitCount: 0,
      },
      {
        launch: 1,
        kind: 1,
        parent: NONE,
        outcome: 1,
        anyHitCount: 1,
        cullMask: 0xff,
        sbtOffset: 1,
        sbtStride: 2,
        missIndex: 3,
      },
      { launch: 0, parent: 0, outcome: 2, primitive: 0, instance: NONE, iterations: NONE },
    ]);
  });

  it("takes a missing size from the rays, and keeps those of a full buffer", async () => {
    const tokens = [begin(4, 1, 0), begin(1, 2, 0), end(1, NONE), begin(4, 3, 0), end(4, 2)];
    const capture = await open(history(tokens, { size: [0, 0, 0], lostBytes: 1000 }), scene);
    expect(capture.dispatches[0].size).toEqual([5, 1, 1]);
    expect((await listRays(capture, 0)).map(({ outcome }) => outcome)).toEqual([0, 1, 2]);
    expect(warningCodes(capture)).toEqual(["rays-lost", "rays-unfinished"]);
  });

  it("may have the older magic, and chunks of one large frame", async () => {
    const tokens = Array.from({ length: 12_000 }, (_, ray) => [
      ...begin(ray & 1, ray + 1, 0),
      ...end(ray & 1, ray),
    ]);
    const bytes = await packChunks([...history(tokens), ...scene], { frameBytes: 1 << 30 });
    bytes.set(new TextEncoder().encode("RTA_DATA"));
    expect(rraFormat.reader.detect(bytes)).toBe(true);
    const capture = await readRra(bytes);
    expect((await listRays(capture, 0)).map(({ primitive }) => primitive)).toEqual([...tokens.keys()]);
  });

  it("may lie beyond 4 GiB", async () => {
    const bytes = await packChunks([...history([begin(0, 1, 0), end(0, 2)]), ...scene]);
    const expected = await contentOf(await readRra(bytes.slice()));
    const gap = 5 * 2 ** 30;
    const view = viewOf(bytes);
    const move = (at) => view.setBigUint64(at, view.getBigUint64(at, true) + BigInt(gap), true);
    for (let entry = view.getUint32(16, true); entry < bytes.length; entry += 64)
      [24, 40].map((field) => move(entry + field));
    move(16);
    const read = async (offset, length) =>
      bytes.subarray(offset >= gap ? offset - gap : offset).subarray(0, length);
    expect(await contentOf(await openCapture({ name: "far", sizeBytes: gap + bytes.length, read }))).toEqual(
      expected,
    );
  });
});

describe("eight-wide trees", () => {
  const rows = Array.from({ length: 30 }, (_, index) => ({
    customIndex: 100 + index,
    transform: IDENTITY.with(3, index ** 2).with(7, index % 3),
  }));
  const source = () =>
    withTrees(captureOf({ blases: [[strip(80)]], instances: instancesOf(rows) }), { width: 8 });
  const structuresOf = async (capture) =>
    (await unpackChunks((await exportRra(capture)).bytes)).filter(({ name }) => name === "RawAccelStruct");

  it("of RADV have their side records in depth-first order", async () => {
    const chunks = await structuresOf(await source());
    const { children, leafOffsets } = await (await open(chunks)).readTree(1);
    const leavesUnder = (child) =>
      child >= LEAF_BIT
        ? [child - LEAF_BIT]
        : [...children.subarray(child * 8, child * 8 + 8)].filter((it) => it !== NONE).flatMap(leavesUnder);
    const { words: memory } = nodeViews(chunks[1]);
    const [leavesOffset, sidesAt] = [memory[9], memory[10] / 4];
    const ranks = leavesUnder(0).map((leaf) => (leafOffsets[leaf] - leavesOffset) / 128);
    expect(ranks).not.toEqual([...ranks.keys()]);
    memory.set(
      ranks.flatMap((rank) => [...memory.subarray(sidesAt + rank * 16, sidesAt + rank * 16 + 16)]),
      sidesAt,
    );

    const asRadv = ({ header, data, ...chunk }) => {
      const headerAt = viewOf(header).getUint32(16, true);
      viewOf(header).setUint32(20, 120, true);
      return {
        ...chunk,
        header,
        data: concatBytes([data.subarray(0, headerAt + 120), data.subarray(headerAt + 128)]),
      };
    };
    const capture = await open(chunks.map(asRadv));
    const { customIndex, transform } = await capture.readInstances(1);
    expect({ customIndex, transform }).toEqual({
      customIndex: instancesOf(rows).customIndex,
      transform: instancesOf(rows).transform,
    });
    expect(await validate(capture)).toEqual([]);
  });

  it("get boxes along the axes in place of turned ones", async () => {
    const chunks = await structuresOf(await source());
    const { words: memory, floats } = nodeViews(chunks[0]);
    memory[32 + 7] = 5;
    floats.fill(1000, 32 + 3, 32 + 6);
    const capture = await open(chunks);
    expect(warningCodes(capture)).toEqual(["rotated-boxes"]);
    expect(await validate(capture)).toEqual([]);
  });
});
