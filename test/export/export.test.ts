import { existsSync, readFileSync } from "node:fs";
import { NodeIO } from "@gltf-transform/core";
import { decode } from "fast-png";
import { validateBytes } from "gltf-validator";
import { Matrix4, Quaternion, Vector3 } from "three";
import { beforeAll, expect, test } from "vitest";
import { TABLES } from "../../src/analysis/tables/index.ts";
import { writeCsv } from "../../src/export/csv.ts";
import { csvLine } from "../../src/export/csv-line.ts";
import { nodeTransforms } from "../../src/export/glb/transforms.ts";
import { writeParquet } from "../../src/export/parquet.ts";
import { RayscopeWriter, Recorder } from "../../src/index.ts";
import { openFile } from "../../src/node/files.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { runQuery } from "../../src/node/sql.ts";
import { SHEAR, writeSmallCapture } from "../query/capture.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { seededRandom } from "../support/mutations.ts";
import { downwardRay } from "../support/records.ts";
import { record } from "../support/scenes.ts";

const scratch = scratchFolder();
const path = scratch("small.rayscope");
beforeAll(() => writeSmallCapture(path));

async function exported(name, ...options) {
  const { status, stderr } = await rayscope(["export", path, "-o", scratch(name), ...options]);
  expect(status, stderr).toBe(0);
  return { bytes: new Uint8Array(readFileSync(scratch(name))), stderr };
}

/** How many rows of a table DuckDB finds unchanged in its Parquet file, and in its CSV file but for guarded formulas. */
async function readBack(capture, name) {
  const job = { capture, options: { table: name }, replay: {}, onProgress() {} };
  const [parquet, csv] = [scratch(`${name}.parquet`), scratch(`${name}.csv`)];
  await writeFileAtomically(parquet, (sink) => writeParquet({ ...job, sink }));
  await writeFileAtomically(csv, (sink) => writeCsv({ ...job, sink }));
  const sql = `CREATE TABLE from_csv AS FROM ${name} LIMIT 0; COPY from_csv FROM '${csv}' (HEADER, ALLOW_QUOTED_NULLS false);
    SELECT (SELECT count(*) FROM (FROM ${name} INTERSECT ALL FROM '${parquet}')),
      (SELECT count(*) FROM (FROM ${name} INTERSECT ALL FROM from_csv)) +
      (SELECT count(*) FROM from_csv WHERE from_csv::VARCHAR LIKE '%=HYPERLINK%')`;
  return runQuery(sql, { capture }, async ({ rows }) => (await rows.next()).value[0]);
}

test.each(TABLES)("DuckDB reads back $name from Parquet and CSV", async ({ name, rowCount }) => {
  const capture = await openFile(path);
  const count = rowCount(capture) ?? 0;
  expect(await readBack(capture, name)).toEqual([count, count]);
});

test("tables of many batches and names come back whole", async () => {
  const names = Array.from({ length: 300 }, (_, index) => `mesh "${index}", 网`);
  const random = seededRandom(2);
  const anyFloat = () => (random() - 0.5) * 10 ** (random() * 24 - 12);
  const capture = await record((stage) => {
    for (const name of names) stage.blas(name, Array.from({ length: 120 * 9 }, anyFloat));
  });
  expect(await readBack(capture, "triangles")).toEqual([36000, 36000]);
});

test("no text can start a formula", () => {
  expect(csvLine(["=1", "+1", "-1", "@a", " =1", "\tx", "a;=1", "", null, -1, "a-b"])).toBe(
    `'=1,'+1,'-1,'@a,' =1,"'\tx","a;=1","",,-1,a-b\n`,
  );
});

test("CSV has the rays by default, with modelled counters on request", async () => {
  const lines = new TextDecoder().decode((await exported("RAYS.CSV", "--modelled")).bytes).split("\n");
  expect(lines).toHaveLength(7);
  expect(lines[0]).toMatch(/^dispatch_index,.*,modelled_steps,/);
  expect(lines[1]).toContain(",0.001,Infinity,hit,2,");
});

test("the GLB is valid, shares meshes and keeps a sheared transform", async () => {
  const { bytes, stderr } = await exported("scene.glb");
  const { issues } = await validateBytes(bytes);
  expect(issues.messages).toEqual([]);
  expect(stderr).toContain("lacks 1 primitive");
  const root = (await new NodeIO().readBinary(bytes)).getRoot();
  const [plain, sheared, box] = root.getDefaultScene().listChildren();
  const inner = sheared.listChildren()[0];
  expect(plain.getName()).toBe("wall 壁 #0");
  expect(inner.getMesh()).toBe(plain.getMesh());
  expect(plain.getMesh().listPrimitives()[0].getAttribute("POSITION").getMax([])).toEqual([4, 3, 0]);
  expect(box.getMesh().listPrimitives()[0].getIndices().getCount()).toBe(36);
  expectRows(new Matrix4().fromArray(inner.getWorldMatrix()), SHEAR);
});

function expectRows(matrix, rows) {
  for (const [at, value] of rows.entries())
    expect(matrix.clone().transpose().elements[at]).toBeCloseTo(value, 4);
}

test("any transform becomes nodes, and a collapsed one none", () => {
  const random = seededRandom(1);
  for (let round = 0; round < 200; round++) {
    const rows = Float32Array.from({ length: 12 }, () => random() * 4 - 2);
    const matrices = nodeTransforms(rows).map(({ translation, rotation, scale }) =>
      new Matrix4().compose(new Vector3(...translation), new Quaternion(...rotation), new Vector3(...scale)),
    );
    expectRows(
      matrices.reduce((outer, inner) => outer.multiply(inner)),
      rows,
    );
  }
  expect(nodeTransforms(new Float32Array(12))).toEqual([]);
});

test("a heatmap says where its figures come from, and colours by its scale", async () => {
  expect(decode((await exported("steps.png")).bytes).text.Title).toBe(
    "Traversal steps per launch (modelled)",
  );
  expect(decode((await exported("driver.png", "--dispatch", "1")).bytes).text).toMatchObject({
    Title: "Traversal steps per launch (measured)",
    Description: "Min 77, mean 77, max 77",
  });
  const { data, width } = decode((await exported("rays.png", "--metric", "rays")).bytes);
  const pixel = (x, y) => [...data.subarray((y * width + x) * 3, (y * width + x + 1) * 3)];
  // The two ends of viridis: no ray at launch 0, and the most at launch 1.
  expect([pixel(100, 150), pixel(330, 150)]).toEqual([
    [68, 1, 84],
    [253, 231, 37],
  ]);
});

test("a heatmap of a single column of launches is wrapped", async () => {
  const column = scratch("column.rayscope");
  await writeFileAtomically(column, async (file) => {
    const recorder = await Recorder.create(await RayscopeWriter.create(file));
    recorder.beginDispatch({ size: [1, 1_000_000, 1] }).addRay(downwardRay());
    recorder.finish();
  });
  await rayscope(["export", column, "-o", scratch("column.png"), "--metric", "rays"]);
  expect(decode(readFileSync(scratch("column.png"))).height).toBeLessThan(1300);
});

test.each([
  [["x.xyz"], "names no format"],
  [["x.glb", "--table", "rays"], "--table applies only to .parquet, .csv"],
  [["x.csv", "--table", "ray"], "Choose from structures"],
  [["x.csv", "--table", "spans", "--modelled"], "no modelled columns"],
  [["x.png", "--dispatch", "2"], "from 0 to 1"],
  [["x.png", "--slice", "2"], "no slice 2"],
])("%j is refused and writes nothing", async ([name, ...options], message) => {
  const { status, stderr } = await rayscope(["export", path, "-o", scratch(name), ...options]);
  expect(stderr).toContain(message);
  expect([status, existsSync(scratch(name))]).toEqual([2, false]);
});
