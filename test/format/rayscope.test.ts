import { describe, expect, it } from "vitest";
import { summarize } from "../../src/analysis/statistics/summary.ts";
import { rayscopeFormat } from "../../src/formats/rayscope/index.ts";
import { bytesSource } from "../../src/model/bytes.ts";
import { allocateRays, RAYS_PER_BATCH } from "../../src/model/rays.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { seededRandom } from "../support/mutations.ts";
import { instancesAt, triangleAt } from "../support/records.ts";
import { bytesFor, open, wholeOf } from "./support.ts";

async function smallCapture(rayCount) {
  const recorder = await Recorder.create(memorySink());
  recorder.buildBlas(
    recorder.createStructure({ address: 2n ** 63n, name: "石 <b>", sizeBytes: 2 ** 40 }),
    triangleAt(1),
  );
  recorder.buildTlas(recorder.createStructure({ address: 256n }), instancesAt(2n ** 63n, 0n));
  const rays = allocateRays(rayCount);
  rays.origin.set(rays.origin.map(seededRandom(1)));
  recorder.beginDispatch({ size: [1, 1, 1], pipelineHash: 5n }).addRays(rays);
  return recorder.finish();
}

async function countRays(capture) {
  let count = 0;
  for await (const batch of capture.readRays(0)) count += batch.count;
  return count;
}

describe(".rayscope files", () => {
  it("give back what the recorder wrote", async () => {
    const capture = await smallCapture(100);
    expect(await wholeOf(await open(await bytesFor(capture)))).toEqual(await wholeOf(capture));
  });

  it("are summarised without reading their rays", async () => {
    const bytes = await bytesFor(await smallCapture(4 * RAYS_PER_BATCH));
    const source = bytesSource(bytes);
    let bytesRead = 0;
    const read = (offset, length) => {
      bytesRead += length;
      return source.read(offset, length);
    };
    expect(summarize(await rayscopeFormat.reader.read({ ...source, read })).rayCount).toBe(
      4 * RAYS_PER_BATCH,
    );
    expect(bytesRead).toBeLessThan(bytes.length / 100);
  });

  it("lose only the chunk that is damaged", async () => {
    const bytes = await bytesFor(await smallCapture(3 * RAYS_PER_BATCH));
    bytes[bytes.length >> 1] ^= 1;
    const read = await open(bytes);
    expect(await countRays(read)).toBe(2 * RAYS_PER_BATCH);
    expect(read.warnings[0].message).toMatch(
      /^Could not read rays of dispatch 0 at byte \d+: its checksum is wrong/,
    );
  });

  it("open whole without their index, and are refused clearly without their tables", async () => {
    const bytes = await bytesFor(await smallCapture(1000));
    const read = await open(bytes.subarray(0, -30));
    expect([await countRays(read), read.warnings.map(({ code }) => code)]).toEqual([1000, ["file-damaged"]]);
    await expect(open(bytes.subarray(0, 5000))).rejects.toThrow(/^test.rayscope: the tables .* cut short/);
  });
});
