import { describe, expect, it } from "vitest";
import { viewOf } from "../../src/model/bytes.ts";
import { LONG, sometimesUsingCapture } from "../format/support.ts";
import { expectSurvivesMutations } from "../support/mutations.ts";
import { hasShared, readSample } from "../support/samples.ts";
import { layerCapture } from "./captures.ts";
import { chunksOf, readRgp, rgpSample, withStreams, writeRgp } from "./support.ts";

const use = sometimesUsingCapture();

/** Whatever opens must also pass through unchanged, and be fit to write again. */
async function openAndWrite(bytes) {
  const capture = await readRgp(bytes);
  expect(Buffer.compare((await writeRgp(capture)).bytes, bytes)).toBe(0);
  expect(
    capture.timeline.spans.filter((it) => !Number.isFinite(it.startNs) || !(it.durationNs >= 0)),
  ).toEqual([]);
  await writeRgp({ ...capture });
  await use(capture);
}

describe("a damaged .rgp file of rayscope's", () => {
  it("survives mutations", LONG, async () => {
    await expectSurvivesMutations((await writeRgp(layerCapture())).bytes, openAndWrite);
  });

  it("is refused where nothing is left", async () => {
    const { bytes } = await writeRgp(layerCapture());
    await expect(readRgp(bytes.subarray(0, 40))).rejects.toThrow(/ends after 40 bytes/);
    await expect(readRgp(bytes.slice().fill(0, 56))).rejects.toThrow(/no chunk at offset 56/);
    await expect(readRgp(bytes.with(4, 2))).rejects.toThrow(/version 2\.5/);
  });
});

describe("a damaged .rgp file of RADV's", () => {
  const NAME = "25.0.7-navi31-mock";
  const messages = ({ warnings }) => warnings.map(({ message }) => message).join("\n");

  it("survives mutations", LONG, () => expectSurvivesMutations(rgpSample(NAME), openAndWrite));

  it.skipIf(!hasShared)("survives mutations of a real thread trace", LONG, async () => {
    const file = (await writeRgp(layerCapture())).bytes;
    await expectSurvivesMutations(readSample("sqtt/gfx1200-gemm-k0-se0.sqtt.xz"), (stream) =>
      openAndWrite(withStreams(file, [stream])),
    );
  });

  it("keeps what comes before a cut, and names its place", async () => {
    const bytes = rgpSample(NAME);
    const { offset, size } = chunksOf(bytes).find(({ type }) => type === 2);
    const capture = await readRgp(bytes.subarray(0, offset + size / 2));
    expect(capture.pipelines).toHaveLength((await readRgp(bytes)).pipelines.length);
    expect(capture.timeline.spans.map(({ name }) => name)).toContain("as_build");
    expect(messages(capture)).toContain(`ends inside the chunk at offset ${offset}`);
  });

  it("loses only the code object that is hit", async () => {
    const bytes = rgpSample(NAME);
    const objectOffset = chunksOf(bytes).find(({ type }) => type === 9).offset + 36;
    const functionCount = ({ pipelines }) => pipelines.flatMap(({ functions }) => functions).length;
    const capture = await readRgp(bytes.with(objectOffset, 0));
    expect(functionCount(capture)).toBe(functionCount(await readRgp(bytes)) - 1);
    expect(messages(capture)).toContain(`code object at offset ${objectOffset} is damaged`);
  });

  it("does not believe a count that the chunk has no room for", async () => {
    const bytes = rgpSample(NAME);
    const { offset } = chunksOf(bytes).find(({ type }) => type === 11);
    viewOf(bytes).setUint32(offset + 28, 0xffffffff, true);
    const capture = await readRgp(bytes);
    expect(capture.pipelines.filter(({ kind }) => kind === "ray-tracing")).toHaveLength(1);
    expect(messages(capture)).toContain(`type 11 at offset ${offset} is damaged`);
  });
});
