import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { summarize } from "../../src/analysis/summary.ts";
import { rayscopeFormat } from "../../src/formats/rayscope/index.ts";
import { packRays, unpackRays } from "../../src/formats/rayscope/ray-columns.ts";
import { writeRayscope } from "../../src/formats/rayscope/writer.ts";
import { openCapture } from "../../src/formats/table.ts";
import { BytesSink, bytesOf, bytesSource } from "../../src/model/bytes.ts";
import { tablesOf } from "../../src/model/capture.ts";
import { NONE } from "../../src/model/common.ts";
import { allocateRays, RAYS_PER_BATCH, rayColumns } from "../../src/model/rays.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { expectKnownAnswer } from "../capture/known-answer.ts";
import { expectSurvivesMutations, readEverything, seededRandom } from "../support/mutations.ts";
import { instancesAt, rayObjects, triangleAt } from "../support/records.ts";

const open = (bytes) => openCapture(bytesSource(bytes, "test.rayscope"));

async function bytesFor(capture) {
  const sink = new BytesSink();
  await writeRayscope(capture, sink);
  return sink.bytes();
}

async function smallCapture(rayCount, geometry = triangleAt(1)) {
  const recorder = await Recorder.create(memorySink());
  recorder.buildBlas(
    recorder.createStructure({ address: 2n ** 63n, name: "石 <b>", sizeBytes: 2 ** 40 }),
    geometry,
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
  it("pack any batch of rays without losing a bit", () => {
    const cases = fc.record({
      seed: fc.nat(),
      count: fc.integer({ min: 1, max: 40 }),
      firstRay: fc.nat(),
      driverCounters: fc.boolean(),
    });
    const roundTrips = ({ seed, count, firstRay, driverCounters }) => {
      const random = seededRandom(seed);
      const batch = { ...allocateRays(count, { driverCounters }), firstRay, dispatch: 3 };
      for (const [, values] of rayColumns(batch)) {
        if (random() < 0.7) bytesOf(values).set(bytesOf(values).map(() => random() * 256));
      }
      batch.parent = batch.parent.map((_, row) =>
        firstRay + row > 0 && random() < 0.5 ? random() * (firstRay + row) : NONE,
      );
      const asBytes = (rays) => rayColumns(rays).map(([name, values]) => [name, bytesOf(values)]);
      expect(asBytes(unpackRays(packRays(batch), 3))).toEqual(asBytes(batch));
    };
    fc.assert(fc.property(cases, roundTrips), { seed: 1 });
  });

  it("give back what was written", async () => {
    const capture = await smallCapture(100);
    const read = await open(await bytesFor(capture));
    expect(tablesOf(read)).toEqual(tablesOf(capture));
    expect(await read.readGeometry(0)).toEqual(triangleAt(1));
    expect(await read.readInstances(1)).toEqual(await capture.readInstances(1));
    expect(await rayObjects(read, 0)).toEqual(await rayObjects(capture, 0));
  });

  it("hold a structure larger than a chunk", async () => {
    const positions = Float32Array.from({ length: 9 << 19 }, (_, index) => index);
    const read = await open(
      await bytesFor(await smallCapture(1, [{ kind: "triangles", flags: 0, positions }])),
    );
    expect(Buffer.compare(bytesOf((await read.readGeometry(0))[0].positions), bytesOf(positions))).toBe(0);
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

  it("of a later version are refused with the remedy", async () => {
    const bytes = await bytesFor(await smallCapture(1));
    await expect(open(bytes.with(8, 2))).rejects.toThrow(
      "its format version is 2, and this rayscope reads 1. Update rayscope.",
    );
  });

  it("survive mutation", async () => {
    await expectSurvivesMutations(await bytesFor(await smallCapture(50)), (bytes) =>
      readEverything(rayscopeFormat.reader, bytes),
    );
  });

  it("of version 1 still open", async () => {
    const capture = await readEverything(
      rayscopeFormat.reader,
      readFileSync(fromRoot("test/fixtures/version-1.rayscope")),
    );
    expect(capture.warnings.map(({ code }) => code)).toEqual(["cold-frame"]);
    await expectKnownAnswer(capture);
  });
});
