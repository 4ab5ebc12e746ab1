// Where AMD's driver differs from RADV and from RRA's own reading, laid out after the source of GPURT.

import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { NONE } from "../../src/model/common.ts";
import { Outcome } from "../../src/model/rays.ts";
import { IDENTITY } from "./captures.ts";
import {
  BLAS_ADDRESS,
  begin,
  bits,
  box,
  end,
  history,
  METADATA_BYTES,
  open,
  padded,
  pointer,
  scene,
  structure,
  TLAS_ADDRESS,
  token,
  V0,
  V1,
  V2,
} from "./layouts.ts";
import { exportRra, listRays, packChunks, readRra, unpackChunks, warningCodes } from "./support.ts";

const BOXES = [0, 1, 2].map((index) => [1 + index, 1, 5, 2 + index, 2, 6]);
const reread = async (capture) => readRra((await exportRra(capture)).bytes);

/** Children of `[type, advance, bounds]` on a grid of whole numbers from the origin. */
function wideBox(children, { firstBox = 0, firstLeaf = 256, rotation = 0x7f } = {}) {
  const shape = 0x8b8b8b | ((children.length - 1) << 28);
  const packed = children.flatMap(([type, advance, [a, b, c, d, e, f]]) => [
    a | (b << 12),
    c | ((d - 1) << 12) | (0xff << 24),
    (e - 1) | ((f - 1) << 12) | (type << 24) | (advance << 28),
  ]);
  return padded(32, [firstBox / 8, firstLeaf / 8, NONE, 0, 0, 0, shape, rotation, ...packed]);
}

/** As `WritePairPrimStruct` fills it: widths of 1 bit, ids of 30 and 31 bits around bit 933, corners of 15. */
function boxPacket(primitive) {
  const words = padded(32, [
    (15 << 20) | (15 << 24),
    31 | (31 << 5) | (933 << 10),
    0,
    0,
    0,
    ...bits(BOXES[primitive]),
  ]);
  words[29] = primitive << 5;
  words[31] = (1 | (0xfff << 17)) << 3;
  return words;
}

const boxesBlas = (level, root, leaves) =>
  structure(BLAS_ADDRESS, {
    info: 1,
    level,
    type: 1,
    counts: { primitives: 3, inputs: 1 },
    root,
    leaves,
    records: [3, 0, 0],
  });

const narrowBoxes = boxesBlas(
  3,
  box(...[256, 320, 384].map((offset) => pointer(offset, 7))),
  BOXES.map((bounds, primitive) => [...padded(14, bits(bounds)), primitive, 0]),
);

/** The root holds the first box, and a node at 256 that holds the others. */
const wideBoxes = boxesBlas(
  6,
  wideBox(
    [
      [5, 1, [2, 1, 5, 4, 2, 6]],
      [0, 1, BOXES[0]],
    ],
    { firstBox: 256, firstLeaf: 384 },
  ),
  [
    wideBox(
      [
        [0, 1, BOXES[1]],
        [0, 1, BOXES[2]],
      ],
      { firstLeaf: 512 },
    ),
    boxPacket(0),
    boxPacket(1),
    boxPacket(2),
  ],
);

/** One instance of `wideBoxes`, with a node per entry of `[place, isPacket]`. */
function wideTlas(root, entries, { info = 0, transform = IDENTITY } = {}) {
  const node = ([place, isPacket]) =>
    padded(32, [...bits(IDENTITY), (BLAS_ADDRESS + METADATA_BYTES) / 8, 0, 0x15, 0xff << 24]).with(
      22,
      (place << 24) | (isPacket << 28),
    );
  return structure(TLAS_ADDRESS, {
    info,
    level: 6,
    counts: { primitives: entries.length, inputs: 1 },
    root,
    leaves: entries.map(node),
    records: entries.flatMap(() => [0, 0, METADATA_BYTES, 0, ...bits(transform)]),
  });
}

describe("structures of AMD's driver", () => {
  it.each([
    ["RDNA 3", narrowBoxes],
    ["RDNA 4", wideBoxes],
  ])("give each AABB its number and bounds on %s", async (_, blas) => {
    const capture = await open(blas);
    const expected = [{ kind: "aabbs", flags: 0, boxes: Float32Array.from(BOXES.flat()) }];
    expect(await capture.readGeometry(0)).toEqual(expected);
    expect(await validate(capture)).toEqual([]);
    expect(await (await reread(capture)).readGeometry(0)).toEqual(expected);
  });

  it.each([2, 3])("take geometry type %i for compressed triangles", async (type) => {
    const capture = await open(
      structure(BLAS_ADDRESS, {
        info: 1,
        type,
        counts: { primitives: 1, inputs: 1 },
        root: box(pointer(256, 0)),
        leaves: [[...padded(15, bits(V0, V1, V2)), 9]],
        records: [1, 0, 0],
      }),
    );
    expect(capture.structures[0].type).toBe("blas");
    expect((await capture.readGeometry(0))[0].positions).toEqual(Float32Array.from([V0, V1, V2].flat()));
  });

  it("list a TLAS once, however often it was built", async () => {
    expect((await open(scene, scene[1])).structures.map(({ type }) => type)).toEqual(["blas", "tlas"]);
  });

  it("say where each part of a rebraided instance enters its BLAS on RDNA 4", async () => {
    const root = wideBox([
      [6, 1, [2, 1, 5, 4, 2, 6]],
      [6, 1, BOXES[0]],
    ]);
    const capture = await open(
      wideBoxes,
      wideTlas(
        root,
        [
          [2, 0],
          [3, 1],
        ],
        { info: 1 << 12 },
      ),
    );
    const entries = Uint32Array.of(pointer(256, 5), pointer(384, 0));
    expect((await capture.readTree(1)).itemEntry).toEqual(entries);
    expect(await validate(capture)).toEqual([]);
    expect((await (await reread(capture)).readTree(1)).itemEntry).toEqual(entries);
  });

  it("may bound one instance by several boxes", async () => {
    const root = wideBox(BOXES.map((bounds, index) => [6, Number(index === 2), bounds]));
    const capture = await open(wideBoxes, wideTlas(root, [[1, 0]]));
    const { itemPrimitive, childBounds } = await capture.readTree(1);
    expect([[...itemPrimitive], [...childBounds.subarray(0, 6)]]).toEqual([[0], [1, 1, 5, 4, 2, 6]]);
    expect([capture.warnings, await validate(capture)]).toEqual([[], []]);
  });

  it("get a box along the axes in place of a turned one around an instance", async () => {
    const root = wideBox([[6, 1, [70, 70, 70, 71, 71, 71]]], { rotation: 5 });
    const capture = await open(wideBoxes, wideTlas(root, [[1, 0]], { transform: IDENTITY.with(3, 10) }));
    expect([...(await capture.readTree(1)).childBounds.subarray(0, 6)]).toEqual([11, 1, 5, 14, 2, 6]);
    expect([warningCodes(capture), await validate(capture)]).toEqual([["rotated-boxes"], []]);
  });

  it("are what an export is to a reader that skips rayscope's notes", async () => {
    const chunks = await unpackChunks((await exportRra(await open(narrowBoxes))).bytes);
    const capture = await readRra(await packChunks(chunks.filter(({ name }) => name !== "RayscopeNotes")));
    expect((await capture.readGeometry(0))[0].boxes).toEqual(Float32Array.from(BOXES.flat()));
  });
});

describe("rays of AMD's driver", () => {
  const TRACES = { kind: 0 };
  const column = async (capture, name) => (await listRays(capture, 0)).map((ray) => ray[name]);
  const fromTwo = (x) => begin(x, 0, NONE, { tMin: 2 });

  it("have distances that count from tMin", async () => {
    const capture = await open(
      history([fromTwo(0), end(0, 2, 3), fromTwo(1), end(1, NONE, 7)], TRACES),
      scene,
    );
    expect(await column(capture, "t")).toEqual([5, Number.NaN]);
    expect(await column(await reread(capture), "t")).toEqual([5, Number.NaN]);
  });

  it("have distances from the origin where a miss shows that the shift was off", async () => {
    const capture = await open(
      history([fromTwo(0), end(0, 2, 3), fromTwo(1), end(1, NONE, 9)], TRACES),
      scene,
    );
    expect(await column(capture, "t")).toEqual([3, Number.NaN]);
  });

  it("share ids within a wave, from 0 on", async () => {
    const wave = (id, parent, ...launches) => [
      ...launches.map((x) => begin(x, id, parent)),
      ...launches.map((x) => end(x, 2)),
    ];
    const tokens = [...wave(0, NONE, 0, 1), ...wave(1, 0, 0, 1), ...wave(2, 1, 0), ...wave(3, 0, 1, 0)];
    const capture = await open(history(tokens, TRACES), scene);
    const parents = [NONE, NONE, 0, 1, 2, 1, 0];
    expect(await column(capture, "parent")).toEqual(parents);
    expect(await column(await reread(capture), "parent")).toEqual(parents);
  });

  it("may be queries that are abandoned, that end twice, or that run inside a trace", async () => {
    const tokens = [
      ...[begin(0, 0, NONE), begin(0, 1, NONE), end(0, 2)],
      ...[begin(1, 2, NONE), begin(1, 3, NONE), end(1, NONE), token(1, 6), end(1, 2), end(1, 2)],
    ];
    const capture = await open(history(tokens, TRACES), scene);
    expect(capture.warnings).toEqual([]);
    expect(await column(capture, "outcome")).toEqual([
      Outcome.unknown,
      Outcome.hit,
      Outcome.hit,
      Outcome.miss,
    ]);
    expect(await column(capture, "anyHitCount")).toEqual([0, 0, 1, 0]);
    expect(capture.dispatches[0]).toMatchObject({
      hitCount: 2,
      missCount: 1,
      unknownCount: 1,
      anyHitCount: 1,
    });
  });

  it("have table fields only in traces, whatever the mask of a query", async () => {
    const first = async (settings, options) =>
      (await listRays(await open(history([begin(0, 0, NONE, options)], settings), scene), 0))[0];
    expect(await first(TRACES)).toMatchObject({ cullMask: 0xff, sbtOffset: 1, sbtStride: 2, missIndex: 3 });
    expect(await first({}, { mask: NONE })).toMatchObject({ cullMask: 0xff, sbtOffset: 0, missIndex: 0 });
  });

  it("end inside a token where the buffer was full, which is no damage", async () => {
    const tokens = [begin(0, 0, NONE), end(0, 2), begin(1, 1, NONE).slice(0, 9)];
    expect(warningCodes(await open(history(tokens, { lostBytes: 80 }), scene))).toEqual(["rays-lost"]);
    expect(warningCodes(await open(history(tokens), scene))).toEqual(["file-damaged"]);
  });
});
