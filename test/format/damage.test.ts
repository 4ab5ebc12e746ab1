import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ChunkKind } from "../../src/formats/rayscope/chunks.ts";
import { rayscopeFormat } from "../../src/formats/rayscope/index.ts";
import { decodeRecord, recordEncoder } from "../../src/formats/rayscope/records.ts";
import { segmentKey, TABLES } from "../../src/formats/rayscope/tables.ts";
import { NONE } from "../../src/model/common.ts";
import { InputError } from "../../src/model/errors.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { mutateRecords } from "./mutate-records.ts";
import {
  bytesFor,
  LONG,
  messagesOf,
  open,
  packRecords,
  sometimesUsingCapture,
  unpackRecords,
  wholeOf,
} from "./support.ts";
import { versionTwoCapture } from "./version-2.ts";

const BYTES = await bytesFor(versionTwoCapture());

/** Reads all of the file after `change` has been over its records. */
async function readChanged(change, changeIndex = undefined) {
  const chunks = await unpackRecords(BYTES);
  const record = (kind, key) => chunks.find((it) => it.kind === kind && it.key === key).record;
  change({
    ...Object.fromEntries(
      Object.keys(TABLES).map((name) => [name, record(ChunkKind.rows, segmentKey(name, 0))]),
    ),
    commit: record(ChunkKind.commit, 0n),
    geometry: record(ChunkKind.geometry, 0xfeedfacecafebeefn),
    instances: record(ChunkKind.instances, 4n),
    tree: record(ChunkKind.tree, 0n),
    rays: record(ChunkKind.rays, 0n),
  });
  return wholeOf(await open(await packRecords(chunks, changeIndex)));
}

describe("a .rayscope file whose checksums are right", () => {
  it.each([
    [
      "an enumeration",
      ({ builds }) => Object.assign(builds[1], { kind: "melt" }),
      /build 1, its field kind .*melt/,
    ],
    ["a count", ({ dispatches }) => Object.assign(dispatches[0], { resolutionScale: 0 }), /resolutionScale/],
    ["a field", ({ structures }) => delete structures[2].type, /structure 2, its field type is missing/],
    ["a position", ({ builds }) => Object.assign(builds[0], { structure: 5 }), /names structure 5, of 5/],
  ])("is refused where its scene lacks or mistakes %s", async (_, change, message) => {
    await expect(readChanged(change)).rejects.toThrow(message);
  });

  it("loses only the optional fields that are not valid", async () => {
    const read = await readChanged(({ builds, structures }) => {
      builds[0].geometries[0].layout.address = "here";
      structures[0].sizeBytes = -1;
    });
    expect(read.builds[0].geometries[0]).toEqual({ kind: "triangles", flags: 1, primitiveCount: 2 });
    expect([read.structures[0].name, read.structures[0].sizeBytes]).toEqual(["wall", undefined]);
    expect(messagesOf(read)).toContain(
      "Part of structure 0 was left out: its field sizeBytes is not valid (-1).",
    );
  });

  it("loses links that lead nowhere, in a circle, or to the wrong kind of row", async () => {
    const { builds, dispatches, pipelines, timeline, rays } = await readChanged((file) => {
      Object.assign(file.builds[1], { source: 2, base: 1, queue: 2 });
      Object.assign(file.builds[4], { source: 0, missingBarrierAfter: [2, 4] });
      Object.assign(file.dispatches[0], { tlasBuilds: [0, 9] });
      file.dispatches[0].bindingTables.hit.groups[0] = 2;
      file.pipelines[0].groups[1].anyHit = 4;
      file.spans.counters.dispatch[1] = 2;
      file.binds[0].beforeSpan = 3;
      file.rays.columns.parent = Uint8Array.of(3, 0, 0, 0);
    });
    const cut = [
      ...[builds[1].source, builds[1].base, builds[1].queue, builds[4].source],
      ...[dispatches[0].bindingTables.hit.groups, pipelines[0].groups[1].anyHit],
      ...[timeline.spans[1].dispatch, timeline.binds[0].beforeSpan],
    ];
    expect(cut).toEqual(cut.map(() => undefined));
    expect([builds[2].source, builds[4].missingBarrierAfter, dispatches[0].tlasBuilds]).toEqual([1, [2], []]);
    expect([...rays[0][0].tlas, ...rays[0][0].parent]).toEqual([...Array(7).fill(NONE), 0]);
  });

  it("loses its spans, and no more, where one names no queue", async () => {
    const read = await readChanged(({ spans }) => Object.assign(spans.templates[0], { queue: 2 }));
    expect([read.timeline.spans, read.builds.length, read.pipelines.length]).toEqual([[], 5, 2]);
  });

  it("claims no more than it has room for, from the moment that it is open", async () => {
    const read = await readChanged(({ builds, dispatches }) => {
      builds[3].geometries[0].primitiveCount = 2 ** 31;
      builds[4].instanceCount = 2 ** 31;
      Object.assign(dispatches[0], { rayCount: 2 ** 40, hitCount: 2 ** 40 - 4 });
    });
    expect([read.builds[3].geometries, read.builds[4].instanceCount]).toEqual([[], 0]);
    expect(read.dispatches[0]).toMatchObject({ rayCount: 8, hitCount: 4 });
    expect(messagesOf(read)).toMatch(/put in BLAS 2.*put in TLAS 3.*1,099,511,627,776 rays/s);
  });

  it.each([
    ["geometry of another length", ({ geometry }) => geometry.pop(), /geometry of wall .* 1 values, not 2/],
    ["other primitives", ({ geometry }) => delete geometry[0].indices, /geometry 0 is not the one/],
    ["a short column", ({ instances }) => Object.assign(instances, { mask: Uint8Array.of(1) }), /mask has 1/],
    ["an instance of nothing", ({ instances }) => instances.blas.fill(5), /names a structure that/],
    ["a cycle", ({ tree }) => tree.children.set([0], 5), /node 1 has a child/],
    ["a shared leaf", ({ tree }) => tree.children.set([LEAF_BIT], 5), /node 1 has a child/],
    [
      "an island",
      ({ tree }) => tree.children.set([LEAF_BIT, NONE, NONE, NONE, 1, LEAF_BIT + 1]),
      /not lead to all/,
    ],
    ["a stray item", ({ tree }) => tree.itemPrimitive.fill(1), /item 0 names something/],
    ["a claimed node count", ({ tree }) => Object.assign(tree, { nodeCount: 2 ** 31 }), /not 2147483648/],
    ["a claimed batch", ({ rays }) => Object.assign(rays, { count: 2 ** 31 }), /field count is not valid/],
    [
      "overlapping batches",
      ({ rays }) => Object.assign(rays, { firstRay: 1 }),
      /no batch of 4 can start at ray 4/,
    ],
    ["a launch outside", ({ dispatches }) => dispatches[0].size.fill(2, 1, 2), /ray 3 has an invalid launch/],
    [
      "an unheard-of outcome",
      ({ rays }) => rays.columns.outcome.fill(3),
      /ray 0 has an invalid launch, kind or outcome/,
    ],
    [
      "a span that ends before it starts",
      ({ spans }) => spans.durationNs.fill(-1),
      /a span has an invalid time/,
    ],
    [
      "rows that are not there",
      ({ commit }) => commit.rowCounts.pipelines++,
      /lacks the pipelines from row 2 on/,
    ],
    ["other totals", ({ rays }) => rays.columns.outcome.fill(1), /totals of dispatch 0 are not those/],
  ])("warns of %s", async (_, change, message) => {
    expect(messagesOf(await readChanged(change))).toMatch(message);
  });

  it("gives no tree over geometry that is lost", async () => {
    const { geometries, trees } = await readChanged(({ geometry }) => geometry.pop());
    expect([geometries[0], trees[0], trees[4].nodeCount]).toEqual([[], undefined, 1]);
  });

  it("is searched where its index lists a chunk twice", async () => {
    const read = await readChanged(
      () => {},
      (places) => [...places, ...places],
    );
    expect(read.rays[0]).toHaveLength(2);
    expect(read.warnings.at(-1).message).toContain("found by searching");
  });

  it.each([
    [3, readFileSync(fromRoot("test/fixtures/version-3.rayscope")), 1 / 4],
    [2, BYTES, 1],
    [1, readFileSync(fromRoot("test/fixtures/version-1.rayscope")), 1 / 4],
  ])("survives changes to its values, in every command: version %i", LONG, async (_, bytes, share) => {
    const chunks = await unpackRecords(bytes);
    const use = sometimesUsingCapture(4);
    const faults = [];
    for (let seed = 1; seed <= share * Number(process.env.RAYSCOPE_MUTATIONS ?? 120); seed++) {
      try {
        await use(await readEverything(rayscopeFormat.reader, await mutateRecords(chunks, seed)));
      } catch (error) {
        if (!(error instanceof InputError)) faults.push(`seed ${seed}: ${error.stack}`);
      }
    }
    expect(faults).toEqual([]);
  });
});

describe("a record", () => {
  it("is not decoded where it claims more values than it has bytes", () => {
    const nested = Uint8Array.from({ length: 500_000 }, (_, at) => [0xdd, 0, 1, 0, 0][at % 5]);
    expect(() => decodeRecord(nested)).toThrow("it claims more values than it holds");
  });

  it("is not decoded where its values would not fit in memory", () => {
    const emptyMaps = new Uint8Array(5 + 2 ** 24).fill(0x80);
    emptyMaps.set([0xdd, 1, 0, 0, 0]);
    expect(() => decodeRecord(emptyMaps)).toThrow("it holds more values than the limit");
  });

  it("may hold every form of value that MessagePack has", () => {
    const lengths = [0, 1, 2, 4, 16, 40, 300, 70_000];
    const forms = (length) => [
      ...["x".repeat(length), new Uint8Array(length), new Uint16Array(length), Array(length).fill(null)],
      ...[Object.fromEntries(Array.from({ length }, (_, key) => [`k${key}`, true])), length, -length - 1],
    ];
    const bytes = recordEncoder()([lengths.map(forms), 0.5, 1n, -1n, "end"]);
    expect(decodeRecord(bytes).at(-1)).toBe("end");
    expect(() => decodeRecord(bytes.subarray(0, -4))).toThrow("it claims more values than it holds");
  });
});

it("a .rayscope file survives damage to its bytes", LONG, () =>
  expectSurvivesMutations(BYTES, (bytes) => readEverything(rayscopeFormat.reader, bytes)),
);
