import { describe, expect, it } from "vitest";
import { addTreeStatistics, sceneStatistics } from "../../src/analysis/statistics/index.ts";
import { validate } from "../../src/analysis/validate.ts";
import { rraFormat } from "../../src/formats/rra/index.ts";
import { viewOf } from "../../src/model/bytes.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { describeWithShared } from "../support/shared.ts";
import { captureOf, instancesOf, randomCapture, strip } from "./captures.ts";
import { exportRra, listRays, packChunks, readRra, sampleBytes, unpackChunks } from "./support.ts";

async function useEverything(bytes) {
  const capture = await readEverything(rraFormat.reader, bytes);
  await validate(capture);
  await addTreeStatistics(capture, await sceneStatistics(capture));
  // Without the driver's trees, an export is mostly a test of the replay.
  if (capture.builds.every(({ hasTree }) => hasTree)) await exportRra({ ...capture, dispatches: [] });
}

const LONG = { timeout: 600_000 };

describeWithShared("a damaged file of RADV's", () => {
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

describe("a damaged export", () => {
  it.each([true, false])("is read or refused (compressed: %s)", LONG, async (compress) => {
    const { bytes } = await exportRra(await randomCapture(7));
    await expectSurvivesMutations(await packChunks(await unpackChunks(bytes), { compress }), useEverything);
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
