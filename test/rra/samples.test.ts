import { describe, expect, it } from "vitest";
import { summarize } from "../../src/analysis/statistics/summary.ts";
import { RdfFile } from "../../src/formats/rdf/file.ts";
import { bytesSource } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { launchCoordinates } from "../../src/model/dispatches.ts";
import { Outcome } from "../../src/model/rays.ts";
import { WarningLog } from "../../src/model/warnings.ts";
import { hasShared, readSample } from "../support/samples.ts";
import { listRays, readRra, SAMPLES, sampleBytes, sampleTruth, warningCodes } from "./support.ts";

// JSON has no negative zero.
const numbers = (values) => [...values].map((value) => value + 0);

function expectedWarnings(name) {
  if (name.includes("25.0.7")) return ["old-radv-history"];
  if (name.includes("gfx1201")) return [];
  return name.includes("scale2") ? ["aabbs-rounded", "launches-share-ids"] : ["aabbs-rounded"];
}

function expectRoundedOutwards(stored, exact) {
  expect(stored.length).toBe(exact.length);
  for (const [index, value] of exact.entries()) {
    const growth = index % 6 < 3 ? value - stored[index] : stored[index] - value;
    expect(growth).toBeGreaterThanOrEqual(0);
    expect(growth).toBeLessThanOrEqual(Math.abs(value) / 1024);
  }
}

describe("files written by RADV", () => {
  describe.each(SAMPLES)("%s", (name) => {
    const open = async () => {
      const capture = await readRra(sampleBytes(name));
      const truth = sampleTruth(name);
      const find = ({ address }) => capture.structures.findIndex((it) => it.address === BigInt(address));
      const named = (wanted) => [...truth.blas, ...truth.tlas].find((it) => it.name === wanted);
      return { capture, truth, find, named };
    };

    it("has the counts of its scene, and warns of what it lost", async () => {
      const { capture, truth } = await open();
      // The empty TLAS that RADV 25.0 writes as a BLAS is a TLAS again.
      const recovered = name.includes("25.0.7") && {
        tlasCount: truth.tlas.length,
        blasCount: truth.blas.length,
      };
      expect(summarize(capture)).toMatchObject({ ...(truth.summaryInFile ?? truth.summary), ...recovered });
      expect(warningCodes(capture)).toEqual(expectedWarnings(name));
      expect(truth.device).toContain(capture.origin.device.name);
    });

    it("holds every primitive under the program's number", async () => {
      const { capture, truth, find } = await open();
      for (const blas of truth.blas.filter((it) => it.name !== "unused" || name.includes("25.0.7"))) {
        const geometries = await capture.readGeometry(find(blas));
        expect(capture.builds[find(blas)].flags).toBe(blas.buildFlags);
        expect(geometries.map(({ flags }) => flags)).toEqual(blas.geometries.map(({ flags }) => flags));
        for (const [index, { triangles, aabbs }] of blas.geometries.entries()) {
          const stored = numbers(geometries[index].positions ?? geometries[index].boxes);
          if (aabbs && name.includes("navi31")) expectRoundedOutwards(stored, aabbs.flat());
          else expect(stored).toEqual(numbers((triangles ?? aabbs).flat()));
        }
      }
    });

    it("holds every instance as the program gave it", async () => {
      const { capture, truth, find, named } = await open();
      for (const tlas of truth.tlas) {
        const instances = await capture.readInstances(find(tlas));
        expect(capture.builds[find(tlas)]).toMatchObject({
          flags: tlas.buildFlags,
          instanceCount: tlas.instances.length,
        });
        for (const { index, blas, objectToWorld, ...fields } of tlas.instances) {
          for (const field of ["customIndex", "mask", "sbtOffset", "flags"]) {
            expect(instances[field][index], field).toBe(fields[field]);
          }
          expect(instances.blas[index]).toBe(find(named(blas)));
          expect(instances.blasAddress[index]).toBe(BigInt(named(blas).address));
          expect(numbers(instances.transform.subarray(index * 12, index * 12 + 12))).toEqual(
            numbers(objectToWorld),
          );
        }
      }
    });

    it("holds every ray", async () => {
      const { capture, truth, find, named } = await open();
      if (name === "radv-25.0.7-navi21-edge") truth.dispatches.at(-1).rays.pop();
      for (const [index, { storedSize, rays }] of truth.dispatches.entries()) {
        expect(capture.dispatches[index]).toMatchObject({ size: storedSize, hasDriverCounters: true });
        const stored = (await listRays(capture, index)).map((ray) => ({
          ...ray,
          launch: launchCoordinates(storedSize, ray.launch),
          origin: numbers(ray.origin),
          direction: numbers(ray.direction),
        }));
        const expected = rays.map(
          ({ hit, storedLaunch, anyHitCalls, intersectionCalls, ordinal, storedIndex, ...ray }) => ({
            ...ray,
            ...(hit ?? { instance: NONE, geometry: NONE, primitive: NONE, hitKind: 0, t: Number.NaN }),
            launch: storedLaunch,
            origin: numbers(ray.origin),
            direction: numbers(ray.direction),
            tlas: find(named(ray.tlas)),
            outcome: hit ? Outcome.hit : Outcome.miss,
            anyHitCount: anyHitCalls,
            intersectionCount: intersectionCalls,
            kind: 0,
            parent: NONE,
          }),
        );
        expect(stored).toEqual(expected);
      }
    });
  });

  it.skipIf(!hasShared).each(["test", "empty-chunk", "empty-header"])(
    "reads libamdrdf's %s.rdf, which is no capture",
    async (name) => {
      const bytes = readSample(`rdf/${name}.rdf`);
      const log = new WarningLog();
      const file = await RdfFile.open(bytesSource(bytes), log);
      const text = (content) => new TextDecoder().decode(content);
      const found = [];
      for (const chunk of file.chunks)
        found.push([chunk.name, [...(await file.header(chunk))], [...(await file.data(chunk))]]);
      const { chunks } = JSON.parse(text(readSample(`rdf/${name}.json`)));
      expect(found).toEqual(chunks.map(({ id, header = [], data = [] }) => [id, header, data]));
      expect(log.list).toEqual([]);
      await expect(readRra(bytes)).rejects.toThrow(/without acceleration structures/);
    },
  );
});
