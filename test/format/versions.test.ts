import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ChunkKind } from "../../src/formats/rayscope/chunks.ts";
import { CONTENT_SCHEMAS } from "../../src/formats/rayscope/contents.ts";
import { ROW_SCHEMAS } from "../../src/formats/rayscope/table-schemas.ts";
import { bytesOf } from "../../src/model/bytes.ts";
import { geometryHash, instancesHash, loadContentHasher } from "../../src/model/hashes.ts";
import { RAY_COLUMNS } from "../../src/model/rays.ts";
import { expectKnownAnswer } from "../capture/known-answer.ts";
import { bytesFor, open, packRecords, unpackRecords, wholeOf } from "./support.ts";
import { versionOneCapture } from "./version-1.ts";
import { versionTwoCapture, withLaterDispatchFields } from "./version-2.ts";
import { versionThreeCapture, withUntimedRays } from "./version-3.ts";

const fixture = (name) => readFileSync(fromRoot(`test/fixtures/${name}.rayscope`));

/** Compares the one large array by its bytes, which `toEqual` would take a minute over. */
async function expectSameContent(actual, expected) {
  const wholes = [await wholeOf(actual), await wholeOf(expected)];
  const large = wholes.map(({ geometries }) => bytesOf(geometries[2][0].positions));
  expect(Buffer.compare(...large)).toBe(0);
  for (const { geometries } of wholes)
    geometries[2] = [{ ...geometries[2][0], positions: [] }, geometries[2][1]];
  expect(wholes[0]).toEqual(wholes[1]);
}

/** The paths of the schema's fields, each with whether one of the values has it. */
function fieldsOf(schema, values, path) {
  if (schema.wrapped) return fieldsOf(schema.wrapped, values, path);
  if (schema.item) return fieldsOf(schema.item, values.flat(), path);
  return Object.entries(schema.entries ?? {}).flatMap(([key, entry]) => {
    const present = values.map((value) => value[key]).filter((value) => value !== undefined);
    return [
      { key, path: `${path}.${key}`, isUsed: present.length > 0 },
      ...fieldsOf(entry, present, `${path}.${key}`),
    ];
  });
}

async function storedFields() {
  const { origin, structures, builds, dispatches, pipelines, timeline, warnings, ...data } = await wholeOf(
    withUntimedRays(),
  );
  const geometries = data.geometries.flat();
  const values = {
    ...{ origin: [origin], structure: structures, build: builds, dispatch: dispatches, pipeline: pipelines },
    ...{ clock: [timeline], queue: timeline.queues, span: timeline.spans, bind: timeline.binds },
    ...{
      submit: timeline.submits,
      calibration: timeline.calibrations,
      warning: warnings,
      picture: data.pictures,
    },
    ...{
      triangles: geometries,
      aabbs: geometries,
      instances: data.instances,
      tree: data.trees.filter(Boolean),
    },
  };
  const schemas = Object.entries({ ...ROW_SCHEMAS, ...CONTENT_SCHEMAS });
  const columns = Object.keys(RAY_COLUMNS).map((key) => ({ key, path: key, isUsed: key in data.rays[1][0] }));
  return [...schemas.flatMap(([name, schema]) => fieldsOf(schema, values[name], name)), ...columns].filter(
    // The four binding tables share one schema.
    ({ path }) => !/bindingTables\.(raygen|miss|callable)\./.test(path),
  );
}

describe("format version 1", () => {
  it("opens with all that was put in it", async () => {
    await expectSameContent(await open(fixture("version-1-complete")), versionOneCapture());
  });

  it("opens as a real program's capture, whose content hashes are still those of today", async () => {
    const capture = await open(fixture("version-1"));
    await expectKnownAnswer(capture);
    const { geometries, instances, builds, warnings } = await wholeOf(capture);
    const hash = await loadContentHasher();
    expect(builds.map(({ contentHash }) => contentHash)).toEqual(
      builds.map(({ instanceCount }, at) =>
        instanceCount > 0 ? instancesHash(hash, instances[at]) : geometryHash(hash, geometries[at]),
      ),
    );
    expect(warnings.map(({ code }) => code)).toEqual(["cold-frame"]);
  });
});

describe("format version 2", () => {
  it("opens with all that was put in it", async () => {
    await expectSameContent(await open(fixture("version-2-complete")), versionTwoCapture());
    await expectSameContent(await open(fixture("version-2-dispatches")), withLaterDispatchFields());
  });
});

describe("format version 3", () => {
  it("opens with all that was put in it", async () => {
    await expectSameContent(await open(fixture("version-3")), versionThreeCapture());
    await expectSameContent(await open(fixture("version-3-untimed")), withUntimedRays());
  });
});

describe("today's format", () => {
  it("gives back all that was written", async () => {
    await expectSameContent(await open(await bytesFor(versionOneCapture())), versionOneCapture());
    await expectSameContent(await open(await bytesFor(versionTwoCapture())), versionTwoCapture());
  });

  it("has each of its fields in a fixture", async () => {
    const fields = await storedFields();
    expect(fields.length).toBeGreaterThan(200);
    expect(fields.filter(({ isUsed }) => !isUsed)).toEqual([]);
  });

  it("has each of its fields in its description", async () => {
    const words = readFileSync(fromRoot("docs/file-format.md"), "utf8").match(/\w+/g);
    expect((await storedFields()).filter(({ key }) => !words.includes(key))).toEqual([]);
  });
});

describe("a file of a later rayscope", () => {
  it("opens without a warning where it only adds fields, columns, tables and kinds of chunk", async () => {
    const chunks = await unpackRecords(await bytesFor(versionTwoCapture()));
    for (const { kind, record } of chunks) {
      const rows = [record, record.templates].flat().filter(Boolean);
      for (const row of rows) row.later = { values: new Float64Array(2) };
      if (kind === ChunkKind.rays) record.columns.later = new Uint8Array(7);
    }
    const unknown = { key: 99n, part: 0, partCount: 1, plain: Uint8Array.of(0xc1) };
    chunks.unshift({ ...unknown, kind: 99 }, { ...unknown, kind: ChunkKind.rows, key: 99n << 32n });
    await expectSameContent(await open(await packRecords(chunks)), versionTwoCapture());
  });

  it("is refused with the remedy where its version is higher", async () => {
    await expect(open(Uint8Array.from(fixture("version-1")).with(8, 4))).rejects.toThrow(
      "test.rayscope: its format version is 4, and this rayscope reads up to 3. Update rayscope.",
    );
  });
});
