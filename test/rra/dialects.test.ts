// What no sample has, laid out word by word from the format's description.

import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { rraFormat } from "../../src/formats/rra/index.ts";
import { openCapture } from "../../src/formats/table.ts";
import { concatBytes, viewOf } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { captureOf, IDENTITY, instancesOf, strip, withTrees } from "./captures.ts";
import {
  BLAS_ADDRESS,
  begin,
  end,
  history,
  labels,
  open,
  pairBlas,
  pointer,
  scene,
  token,
  V0,
  V1,
  V2,
  V3,
} from "./layouts.ts";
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
        begin(1, 51, NONE),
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
