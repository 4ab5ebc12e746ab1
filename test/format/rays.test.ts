import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ChunkKind, loadCodecs } from "../../src/formats/rayscope/chunks.ts";
import { packRays, rayCompressor, unpackRays } from "../../src/formats/rayscope/ray-columns.ts";
import { decodeRecord, recordEncoder } from "../../src/formats/rayscope/records.ts";
import { decompress } from "../../src/formats/zstd/decompress.ts";
import { bytesOf } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { allocateRays, OPTIONAL_RAY_COLUMNS, RAYS_PER_BATCH, rayColumns } from "../../src/model/rays.ts";
import { seededRandom } from "../support/mutations.ts";
import { changeValue } from "./mutate-records.ts";
import { groupedByTheManual } from "./rays-by-the-manual.ts";
import { LONG, messagesOf, open, packRecords, unpackRecords, wholeOf } from "./support.ts";
import { pathRays, versionThreeCapture } from "./version-3.ts";

const FIXTURE = readFileSync(fromRoot("test/fixtures/version-3.rayscope"));
const CODECS = await loadCodecs();

/** Zeros, the smallest floats, ones, the largest, infinities, and NaNs both quiet and signalling. */
const ODD_FLOATS = [0, 1, 0x7fffff, 0x3f800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc00000, 0x7fffffff];

const differingColumns = (actual, expected) =>
  rayColumns({ ...actual, ...expected })
    .map(([name]) => name)
    .filter((name) => Buffer.compare(bytesOf(actual[name]), bytesOf(expected[name])) !== 0);

function expectRoundTrip(batch, minGroupedRays) {
  const packed = packRays(batch, minGroupedRays);
  // Nothing that is packed may rest on what the kernel still holds.
  packRays(pathRays(48, { seed: 2 }), 1);
  expect(differingColumns(unpackRays(decodeRecord(recordEncoder()(packed)), 0), batch)).toEqual([]);
  return packed;
}

function noiseRays(count, optional, random, firstRay = 0) {
  const batch = { ...allocateRays(count, optional), firstRay };
  for (const [, values] of rayColumns(batch)) {
    const limit = [1, 2, 256, 256][Math.floor(4 * random())];
    bytesOf(values).set(bytesOf(values).map(() => random() * limit));
  }
  batch.parent = batch.parent.map((_, row) =>
    firstRay + row > 0 && random() < 0.5 ? random() * (firstRay + row) : NONE,
  );
  return batch;
}

const bytesPerRay = (batch) => rayCompressor(CODECS)(batch).bytes.length / batch.count;
const ungroupedBytesPerRay = (batch) =>
  CODECS.compress(recordEncoder()(packRays(batch, Infinity))).length / batch.count;

describe("a batch of rays", () => {
  const count = fc.integer({ min: 1, max: 300 });

  it("keeps every bit of noise, grouped or not", () => {
    const roundTrips = (seed, rayCount, firstRay, optional, minGroupedRays) =>
      void expectRoundTrip(noiseRays(rayCount, optional, seededRandom(seed), firstRay), minGroupedRays);
    const rest = [fc.subarray(OPTIONAL_RAY_COLUMNS), fc.constantFrom(1, Infinity)];
    fc.assert(fc.property(fc.nat(), count, fc.nat(), ...rest, roundTrips), { seed: 1 });
  });

  it("keeps every bit of paths with odd floats, small errors and launches that collide", () => {
    const roundTrips = (seed, rayCount, isFused) => {
      const random = seededRandom(seed);
      const below = (limit) => Math.floor(random() * limit);
      const batch = pathRays(rayCount, { isFused, seed });
      for (let left = below(rayCount); left > 0; left--) {
        const words = new Uint32Array(batch[["origin", "direction", "t"][below(3)]].buffer);
        if (below(2) === 0) words[below(words.length)] += below(47) - 23;
        else words[below(words.length)] = ODD_FLOATS[below(ODD_FLOATS.length)] + below(2) * 2 ** 31;
        if (below(8) === 0) batch.launch[below(rayCount)] = below(8) + below(4) * 2 ** 30;
      }
      const { grouped } = expectRoundTrip(batch, 1);
      if (!grouped) return;
      const manual = groupedByTheManual(grouped, batch);
      expect(differingColumns({ ...batch, ...manual }, batch)).toEqual([]);
    };
    fc.assert(fc.property(fc.nat(), count, fc.boolean(), roundTrips), { seed: 1 });
  });

  it("may be full, and have more sorts of rays than there are groups", () => {
    const batch = pathRays(RAYS_PER_BATCH);
    batch.site = batch.site.map((_, row) => row % 1001);
    expect(expectRoundTrip(batch).grouped.predictors.length).toBeGreaterThan(250);
    const { bytes, plainBytes } = rayCompressor(CODECS)(batch);
    expect(differingColumns(unpackRays(decodeRecord(decompress(bytes, plainBytes)), 0), batch)).toEqual([]);
    expect(() => packRays(allocateRays(RAYS_PER_BATCH + 1))).toThrow("too large");
  });

  it.each([true, false])("spends next to nothing on origins that follow from hits (fused: %s)", (isFused) => {
    const batch = pathRays(16_384, { isFused });
    expect(packRays(batch).grouped.isFused).toBe(isFused);
    const withoutOrigins = { ...batch, origin: new Float32Array(batch.origin.length) };
    expect(bytesPerRay(batch) - bytesPerRay(withoutOrigins)).toBeLessThan(0.5);
    expect(bytesPerRay(batch)).toBeLessThan(0.7 * ungroupedBytesPerRay(batch));
  });

  it("stores two components of a direction of length 1", () => {
    const batch = pathRays(16_384);
    const doubled = { ...batch, direction: batch.direction.map((x) => 2 * x), t: batch.t.map((t) => t / 2) };
    expect(bytesPerRay(doubled) - bytesPerRay(batch)).toBeGreaterThan(2);
  });

  it("stores directions from a tile of noise only once", () => {
    const batch = pathRays(16_384);
    batch.direction = batch.direction.map((_, at, all) => all[at % (3 * 128)]);
    batch.origin.fill(0);
    const withoutDirections = { ...batch, direction: batch.origin };
    expect(bytesPerRay(batch) - bytesPerRay(withoutDirections)).toBeLessThan(0.5);
  });
});

describe("the grouped rays of a file", () => {
  const isGrouped = ({ kind, record }) => kind === ChunkKind.rays && record.grouped;

  async function readChanged(change) {
    const chunks = await unpackRecords(FIXTURE);
    change(chunks.find(isGrouped).record.grouped);
    return wholeOf(await open(await packRecords(chunks)));
  }

  it("are as the manual describes them, with every predictor and both ways of rounding", async () => {
    const records = (await unpackRecords(FIXTURE)).filter(isGrouped).map(({ record }) => record.grouped);
    const batches = (await wholeOf(versionThreeCapture())).rays.at(-1);
    expect(records.map(({ isFused }) => isFused)).toEqual([true, false]);
    for (const [at, batch] of batches.entries()) {
      expect([...new Set(records[at].predictors)].sort()).toEqual([0, 1, 2, 3, 4]);
      const manual = groupedByTheManual(records[at], batch);
      expect(Object.keys(manual)).toEqual(expect.arrayContaining(["origin", "direction", "t", "ticks"]));
      expect(differingColumns({ ...batch, ...manual }, batch)).toEqual([]);
    }
  });

  it("may have a later rayscope's column before the others", async () => {
    const read = await readChanged((grouped) => {
      const [lane] = grouped.columns.t;
      const later = { ...lane, streams: lane.streams.map(() => 1) };
      grouped.columns = { later: [later], ...grouped.columns };
      grouped.streams[0] = Buffer.concat([
        new Uint8Array(4 * grouped.group.length).fill(7),
        grouped.streams[0],
      ]);
    });
    const [batch] = (await wholeOf(versionThreeCapture())).rays.at(-1);
    expect(differingColumns(read.rays.at(-1)[0], batch)).toEqual([]);
  });

  it("are refused or read, and nothing else, whatever is changed in them", LONG, async () => {
    const chunks = await unpackRecords(FIXTURE);
    const [batch] = chunks.filter(isGrouped);
    let refusedCount = 0;
    for (let seed = 1; seed <= Number(process.env.RAYSCOPE_MUTATIONS ?? 120); seed++) {
      const record = structuredClone(batch.record);
      const random = seededRandom(seed);
      for (let left = 1 + (seed % 3); left > 0; left--) changeValue(record.grouped, random);
      const read = await wholeOf(
        await open(await packRecords(chunks.with(chunks.indexOf(batch), { ...batch, record }))),
      );
      // The reader turns any error into a warning, also a trap of the kernel.
      expect(messagesOf(read), `seed ${seed}`).not.toMatch(
        /out of bounds|unreachable|undefined|not a function/,
      );
      expect(read.rays.at(-1).at(-1).firstRay).toBe(512);
      refusedCount += 2 - read.rays.at(-1).length;
    }
    expect(refusedCount).toBeGreaterThan(20);
  });

  it.each([
    ["a group that is not there", ({ group }) => group.fill(200, 0, 1), "groups do not fit"],
    ["too few groups", (grouped) => Object.assign(grouped, { group: Uint8Array.of(0) }), "groups do not fit"],
    [
      "too many",
      (grouped) => Object.assign(grouped, { predictors: new Uint8Array(257) }),
      "groups do not fit",
    ],
    ["an unknown predictor", ({ predictors }) => predictors.fill(5, -1), "invalid predictor"],
    ["a prediction from no ray", ({ predictors }) => predictors.fill(3), "invalid predictor"],
    ["a missing lane", ({ columns }) => columns.origin.pop(), "wrong number of lanes"],
    ["a missing column", ({ columns }) => delete columns.t, "column t is missing"],
    [
      "a short lane",
      ({ columns }) => Object.assign(columns.t[0], { firsts: Uint32Array.of(1) }),
      "number of groups",
    ],
    ["a missing stream", ({ streams }) => streams.pop(), "missing or too short"],
    ["a short stream", ({ streams }) => streams.push(streams.pop().subarray(1)), "missing or too short"],
    ["no codes", ({ columns }) => delete columns.unitCode, "lack their codes"],
    ["an unknown code", ({ columns }) => columns.unitCode[0].firsts.fill(255), "invalid code"],
  ])("cost only their batch where they have %s", async (_, change, message) => {
    const read = await readChanged(change);
    expect(messagesOf(read)).toContain(message);
    expect(read.rays.at(-1).map(({ firstRay }) => firstRay)).toEqual([512]);
  });
});
