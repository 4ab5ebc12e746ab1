import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { rraFormat } from "../../src/formats/rra/index.ts";
import { HeaderWord } from "../../src/formats/rra/structures/layout.ts";
import { viewOf } from "../../src/model/bytes.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { LONG, sometimesUsingCapture } from "../format/support.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { captureOf, instancesOf, randomCapture, strip, withTrees } from "./captures.ts";
import { exportRra, listRays, nodeViews, packChunks, readRra, sampleBytes, unpackChunks } from "./support.ts";

const use = sometimesUsingCapture(20);

async function useEverything(bytes) {
  const capture = await readEverything(rraFormat.reader, bytes);
  await validate(capture);
  await use(capture);
  // Without the driver's trees, an export is mostly a test of the replay.
  if (capture.builds.every(({ hasTree }) => hasTree)) await exportRra({ ...capture, dispatches: [] });
}

describe("a damaged file of RADV's", () => {
  it.each(["radv-25.0.7-navi21-edge", "radv-26.2.6-navi31-a-scale2"])(
    "is read or refused: %s",
    LONG,
    (name) => expectSurvivesMutations(sampleBytes(name), useEverything),
  );

  it("is read or refused where its trees are eight-wide", LONG, async () => {
    const chunks = await unpackChunks(sampleBytes("radv-26.2.6-gfx1201-a"));
    await expectSurvivesMutations(
      await packChunks(chunks.filter(({ name }) => name === "RawAccelStruct")),
      useEverything,
    );
  });

  it("is refused, with the offset, once its index is gone", async () => {
    const bytes = sampleBytes("radv-26.2.6-navi31-a");
    const indexOffset = viewOf(bytes).getUint32(16, true);
    await expect(readRra(bytes.subarray(0, 50_000))).rejects.toThrow(
      `no index of chunks at offset ${indexOffset}`,
    );
  });

  it("keeps the chunks that a cut index still lists", async () => {
    const bytes = sampleBytes("radv-26.2.6-navi31-a");
    const capture = await readRra(bytes.subarray(0, -70));
    expect(capture.structures).toHaveLength(2);
    expect(capture.dispatches.map(({ rayCount }) => rayCount > 0)).toEqual([true, true]);
    expect(capture.warnings[0].message).toContain(`cut at offset ${bytes.length - 128}`);
  });
});

const oneTriangle = () => captureOf({ blases: [[strip(1)]], instances: instancesOf([{}]) });

describe("an export of a damaged capture", () => {
  it("calls a tree modelled where the driver's was lost", async () => {
    const capture = { ...(await withTrees(oneTriangle())), readTree: async () => undefined };
    const { builds } = await readRra((await exportRra(capture)).bytes);
    expect(builds.map(({ hasTree }) => hasTree)).toEqual([false, false]);
  });

  it.each([2 ** 31, 257])("does not put a leaf at offset %i", async (offset) => {
    const places = { nodeOffsets: Uint32Array.of(128), leafOffsets: Uint32Array.of(offset) };
    const capture = await withTrees(oneTriangle(), {}, (tree) => ({ ...tree, ...places }));
    const read = await readRra((await exportRra(capture)).bytes);
    expect([...(await read.readTree(0)).leafOffsets]).toEqual([256]);
  });
});

describe("a damaged export", () => {
  it.each([true, false])("is read or refused (compressed: %s)", LONG, async (compress) => {
    const { bytes } = await exportRra(await randomCapture(7));
    await expectSurvivesMutations(await packChunks(await unpackChunks(bytes), { compress }), useEverything);
  });

  it("does not take a changed digit in its notes for a total", async () => {
    const chunks = await unpackChunks((await exportRra(await randomCapture(7))).bytes);
    const { data } = chunks.find(({ name }) => name === "RayscopeNotes");
    data[Buffer.from(data).indexOf('"anyHitCount":') + 14] ^= 1;
    const { warnings, builds } = await readRra(await packChunks(chunks));
    expect(warnings[0].message).toMatch(/notes at offset \d+ are damaged/);
    expect(builds.some(({ hasTree }) => hasTree)).toBe(false);
  });

  it("is believed only so far about primitives that it does not store", async () => {
    const chunks = await unpackChunks((await exportRra(oneTriangle())).bytes);
    const [blas] = chunks.filter(({ name }) => name === "RawAccelStruct");
    const { words } = nodeViews(blas);
    words[words[HeaderWord.geometryOffset] / 4] = 1_000_000;
    const { builds } = await readRra(await packChunks(Array(20).fill(blas)));
    const counts = builds.map(({ geometries }) => geometries[0].primitiveCount);
    expect(counts).toEqual([...Array(8).fill(1_000_000), ...Array(12).fill(1)]);
  });

  it("keeps the rays before a damaged frame", async () => {
    const rays = allocateRays(50_000);
    const capture = captureOf({
      blases: [[strip(1)]],
      instances: instancesOf([{}]),
      dispatches: [{ size: [1, 1, 1], rays }],
    });
    const { bytes } = await exportRra(capture);
    const lastFrame = Buffer.from(bytes).lastIndexOf(Buffer.from("28b52ffd", "hex"));
    bytes.fill(0xff, lastFrame, lastFrame + 16);
    const read = await readRra(bytes);
    const [{ rayCount }] = read.dispatches;
    expect(rayCount).toBeGreaterThan(40_000);
    expect(rayCount).toBeLessThan(50_000);
    expect(await listRays(read, 0)).toHaveLength(rayCount);
    expect(read.warnings[0].message).toMatch(/at offset \d+, have changed/);
    expect(read.warnings[1].message).toMatch(/HistoryTokensRaw chunk at offset \d+ is cut or damaged/);
  });
});
