import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { readRayscope } from "../../src/formats/rayscope/reader.ts";
import { writeRayscope } from "../../src/formats/rayscope/writer.ts";
import { BytesSink, bytesSource } from "../../src/model/bytes.ts";
import { createCapture } from "../../src/model/capture.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { captureOf, instancesOf, randomCapture, strip, withTrees } from "./captures.ts";
import {
  contentOf,
  exportRra,
  listRays,
  packChunks,
  readRra,
  SAMPLES,
  sampleBytes,
  unpackChunks,
  warningCodes,
} from "./support.ts";

const again = async (capture) => readRra((await exportRra(capture)).bytes);
const simpleCapture = (dispatches = []) =>
  captureOf({ blases: [[strip(9)]], instances: instancesOf([{}]), dispatches });

async function throughRayscope(capture) {
  const sink = new BytesSink();
  await writeRayscope(capture, sink);
  return readRayscope(bytesSource(sink.bytes()));
}

describe("a random capture", () => {
  it.each(Array.from({ length: 36 }, (_, seed) => seed))(
    "survives the format, with seed %i",
    async (seed) => {
      const source = await randomCapture(seed);
      const capture = await again(source);
      const [before, first] = [await contentOf(source), await contentOf(capture)];
      for (const part of ["origin", "structures", "instances"])
        expect(first[part], part).toEqual(before[part]);
      expect(first.geometries).toEqual(before.geometries);
      for (const [
        index,
        { sequence, tlasBuilds, hasDriverCounters, ...fields },
      ] of before.dispatches.entries()) {
        expect(first.dispatches[index]).toMatchObject(fields);
        expect(first.rays[index]).toMatchObject(
          before.rays[index].map(({ iterations, instancesEntered, ...ray }) =>
            first.dispatches[index].hasDriverCounters ? { ...ray, iterations, instancesEntered } : ray,
          ),
        );
      }
      expect((await validate(capture)).filter(({ rule }) => rule === "invalid-tree")).toEqual([]);
      const { bytes } = await exportRra(capture);
      expect(await contentOf(await readRra(bytes))).toEqual(first);
      // Once repacked, the totals that the writer noted are not trusted, and come from the tokens.
      expect((await readRra(await packChunks(await unpackChunks(bytes)))).dispatches).toEqual(
        first.dispatches,
      );
    },
  );
});

describe("a file of RADV's", () => {
  it.each(SAMPLES)("is the same after .rayscope and .rra: %s", async (name) => {
    const capture = await readRra(sampleBytes(name));
    expect(await contentOf(await again(await throughRayscope(capture)))).toEqual(await contentOf(capture));
  });
});

describe("the writer", () => {
  const deviceName = async (capture) => {
    const { data } = (await unpackChunks((await exportRra(capture)).bytes)).find(
      ({ name }) => name === "AsicInfo",
    );
    return new TextDecoder().decode(data.subarray(152, 408)).replaceAll("\0", "");
  };
  const misses = (count) => {
    const rays = allocateRays(count);
    rays.outcome.fill(1);
    rays.tlas.fill(1);
    return rays;
  };

  it("says what is modelled, and never reads that back as measured", async () => {
    const capture = simpleCapture([{ size: [1, 1, 1], rays: misses(3) }]);
    expect(await deviceName(capture)).toBe("Test GPU (trees and steps modelled by rayscope)");
    expect(await deviceName(await withTrees(simpleCapture()))).toBe("Test GPU");
    const read = await again(capture);
    expect(read.builds.map(({ hasTree }) => hasTree)).toEqual([false, false]);
    expect(read.dispatches[0]).toMatchObject({ hasDriverCounters: false, steps: { provenance: "modelled" } });
    expect((await listRays(read, 0))[0].iterations).toBeUndefined();
  });

  it("warns of what the format cannot hold, and writes no lost bytes", async () => {
    const capture = simpleCapture([
      { size: [4, 4, 1], resolutionScale: 2, lostRayCount: 5, rays: allocateRays(2) },
    ]);
    capture.builds.push({ ...capture.builds[1], kind: "update", sequence: 2 });
    const { bytes, warnings } = await exportRra(capture);
    expect(warningCodes({ warnings })).toEqual([
      "rra-one-version",
      "rra-lost-rays",
      "rra-no-result",
      "rra-scaled",
    ]);
    const { data } = (await unpackChunks(bytes)).find(({ name }) => name === "HistoryMetadata");
    const counters = new Uint32Array(data.buffer).subarray(4);
    expect([...counters.subarray(0, 3), counters[12]]).toEqual([2, 2, 1, 0]);
  });

  it("keeps structures apart that had one address", async () => {
    const capture = captureOf({
      blases: [[strip(1)], [strip(2)]],
      instances: instancesOf([{ blas: 1 }, { blas: 0 }]),
    });
    capture.structures[1].address = capture.structures[0].address;
    expect([...(await (await again(capture)).readInstances(2)).blas]).toEqual([1, 0]);
  });

  it("streams rays that take several frames and batches", async () => {
    const rays = misses(70_000);
    for (let row = 0; row < rays.count; row++) [rays.launch[row], rays.parent[row]] = [row, row >> 1];
    rays.parent[0] = 0xffffffff;
    rays.anyHitCount[69_999] = 65_535;
    const read = await again(simpleCapture([{ size: [700, 100, 1], rays }]));
    expect(read.dispatches[0]).toMatchObject({ rayCount: 70_000, anyHitCount: 65_535 });
    for await (const { firstRay, count, launch, parent } of read.readRays(0)) {
      expect(launch.join()).toBe(rays.launch.subarray(firstRay, firstRay + count).join());
      expect(parent.join()).toBe(rays.parent.subarray(firstRay, firstRay + count).join());
    }
  });

  it("refuses a capture without structures", async () => {
    await expect(exportRra(createCapture("rgp", {}))).rejects.toThrow(/no acceleration structures/);
  });
});
