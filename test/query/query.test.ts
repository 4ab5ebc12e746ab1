import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { TABLES } from "../../src/analysis/tables/index.ts";
import { tablesOf } from "../../src/model/capture.ts";
import { openFile } from "../../src/node/files.ts";
import { runQuery } from "../../src/node/sql.ts";
import { CLI, rayscope, rayscopeJson, run, scratchFolder } from "../support/cli.ts";
import { timedCapture } from "../support/timed-scenes.ts";
import { FORMULA_NAME, writeSmallCapture } from "./capture.ts";

const scratch = scratchFolder();
const path = scratch("small.rayscope");
await writeSmallCapture(path);
const capture = await openFile(path);
/** For the tables in which that has no rows. */
const timed = await timedCapture(undefined, {
  bindingTables: { hit: { address: 64n, sizeBytes: 32, strideBytes: 32, groups: [0] } },
});

function rows(sql, replaced = {}) {
  const replay = { replayDispatch: () => expect.unreachable("the statement names no modelled column") };
  return runQuery(sql, { capture: { ...capture, ...replaced }, replay }, async (result) => {
    const all = [];
    for await (const chunk of result.rows) all.push(...chunk);
    return all;
  });
}

test("absent values are NULL, and a NaN that the program gave stays NaN", async () => {
  const columns = "launch_x, launch_y, launch_z, outcome, t, instance_index, hit_kind, parent_index, depth";
  expect(await rows(`SELECT ${columns}, blas_name, origin_x, driver_steps FROM rays`)).toEqual([
    [1, 0, 0, "hit", 2, 0, 254, null, 0, "wall 壁", 0.5, null],
    [1, 0, 0, "hit", null, null, null, 0, 1, null, 0.5, null],
    [1, 0, 0, "miss", null, null, null, 1, 2, null, 0.5, null],
    [2, 1, 1, "unknown", null, null, null, null, 0, null, "NaN", null],
    [0, 0, 0, "hit", 2, 0, 254, null, 0, "wall 壁", 0.5, 77],
  ]);
});

test("a ray joins the version of the triangle that it saw", async () => {
  const sql = `SELECT dispatch_index, area, triangles.resident, tlas_name, size_bytes FROM rays
    JOIN triangles USING (blas_build, geometry_index, primitive_index)
    JOIN instances USING (tlas_build, instance_index)
    JOIN structures ON structures.structure_index = rays.structure_index ORDER BY 1`;
  expect(await rows(sql)).toEqual([
    [0, 3, false, "TLAS 2", 5e9],
    [1, 6, true, "TLAS 2", 5e9],
  ]);
});

test("names, addresses and hashes are text", async () => {
  expect(
    await rows("SELECT name, address, size_bytes, triangle_count, instance_count FROM structures"),
  ).toEqual([
    ["wall 壁", "0xffff800000001000", 5e9, 2, null],
    [FORMULA_NAME, "0x0000000000002000", null, 0, null],
    ["TLAS 2", "0x0000000000003000", null, null, 4],
  ]);
  const sql = `SELECT api_hash, f.name, stack_bytes, duration_ns FROM spans
    JOIN functions f USING (api_hash) JOIN pipelines USING (api_hash) WHERE role = 'raygen'`;
  expect(await rows(sql)).toEqual([["0x00ab38a3d7cbce58", "rgen_0", 24, 6e9]]);
});

test("allocations, races and the traits of shaders have columns", async () => {
  const { structures, builds, dispatches, pipelines } = structuredClone(tablesOf(capture));
  structures[1].allocation = { id: 7, sizeBytes: 65536 };
  builds[2].missingBarrierAfter = [1, 0];
  dispatches[0].missingBarrierAfter = [2];
  pipelines[0].stages[0].traits = { queryObjectCount: 2, hasDynamicQueryFlags: false };
  const sql = `SELECT (SELECT list(allocation_bytes) FROM structures WHERE allocation_id = 7)[1],
    (SELECT max(missing_barrier_build) FROM builds), (SELECT count(missing_barrier_build) FROM dispatches),
    query_object_count, dynamic_query_flags, shared_memory_bytes FROM functions WHERE role = 'raygen'`;
  expect(await rows(sql, { structures, builds, dispatches, pipelines })).toEqual([
    [65536, 1, 1, 2, false, null],
  ]);
});

test.each(TABLES)("every column of $name loads, is documented, and has the stated rows", async (table) => {
  const source = table.rowCount(capture) ? capture : timed;
  const all = await rows(`FROM ${table.name}`, source);
  // Only the rays can count the objects: two shaders for each of four walls.
  expect(all).toHaveLength(table.rowCount(source) ?? 8);
  expect(all[0]).toHaveLength(table.columns.filter((column) => !column.modelled).length);
  expect(readFileSync(fromRoot("docs/query.md"), "utf8")).toContain(`\`${table.name}\``);
});

test.each([
  ["SELECT r FROM rays r", "t_max"],
  ["SELECT COLUMNS('t_m.*') FROM RAYS", "Infinity"],
  ['SELECT "T_MAX" FROM Rays', "Infinity"],
  ["SELECT #3, #4 FROM rays", "[0,1]"],
  ["SELECT * FROM query_table('rays')", "unknown"],
  ["CREATE TABLE mine AS FROM rays; SELECT outcome FROM mine", "unknown"],
  ["DESCRIBE rays", "hit_kind"],
])("%s gets the columns that it does not spell out", async (sql, expected) => {
  expect(JSON.stringify(await rows(sql))).toContain(expected);
});

test("only the tables that a statement reads are loaded, and none for a mistake", async () => {
  const readRays = () => expect.unreachable("the rays are not needed");
  expect(await rows("SELECT sum(ray_count) AS rays FROM dispatches", { readRays })).toEqual([[5]]);
  await expect(rows("SELECT outcom FROM rays", { readRays })).rejects.toThrow(/"outcome"/);
});

test("extensions are never installed", async () => {
  expect(await rows("SELECT current_setting('autoinstall_known_extensions')")).toEqual([[false]]);
});

test("a failure far into the result is reported, not a short result", async () => {
  const sql = "SELECT (CASE WHEN i < 5000000 THEN '1' ELSE 'x' || i END)::INT FROM range(5100000) t(i)";
  const count = runQuery(sql, { capture }, async (result) => {
    for await (const chunk of result.rows) expect(chunk.length).toBeGreaterThan(0);
  });
  await expect(count).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(/Conversion/),
  });
});

test("--json gives counts as numbers, and leaves no temporary files", async () => {
  mkdirSync(scratch("tmp"));
  const sql = "SELECT count(*) n, sum(any_hit_count) n, 1.5 d, min(t_min) t, 9007199254740993 huge FROM rays";
  expect(await rayscopeJson(["query", path, sql], { env: { TMPDIR: scratch("tmp") } })).toEqual([
    { n: 5, "n:1": 5, d: 1.5, t: 0.001, huge: "9007199254740993" },
  ]);
  expect(readdirSync(scratch("tmp"))).toEqual([]);
  expect(await rayscopeJson(["query", path, "FROM rays WHERE false"])).toEqual([]);
});

test("names stay text in a terminal and in CSV", async () => {
  const sql = "SELECT name, -1 AS n, size_bytes FROM structures WHERE structure_index = 1";
  const { stdout } = await rayscope(["query", path, sql]);
  expect(stdout).toMatch(/\\u001b\[31m.* -1 +NULL\n$/);
  const csv = await rayscope(["query", path, sql, "--csv"]);
  expect(csv.stdout).toBe(`name,n,size_bytes\n"'${FORMULA_NAME.replaceAll('"', '""')}",-1,\n`);
});

test("modelled counters come from a replay", async () => {
  const sql = "SELECT modelled_steps > 0 AS stepped, modelled_triangle_tests AS tests FROM rays WHERE t = 2";
  expect(await rayscopeJson(["query", path, sql])).toEqual(Array(2).fill({ stepped: true, tests: 1 }));
});

test.each(["'FILE'", "read_parquet('FILE')"])(
  "a table is joined with its earlier export as %s",
  async (from) => {
    const earlier = scratch(`earlier-${from.length}.parquet`);
    expect((await rayscope(["export", path, "-o", earlier])).status).toBe(0);
    const own = await rows("select * from rays");
    expect(await rows(`select * from rays union all select * from ${from.replace("FILE", earlier)}`)).toEqual(
      [...own, ...own],
    );
  },
);

test("only a hit that no shader saw has an occluder", async () => {
  const columns = ["t", "instance", "primitive"].map((name) => `modelled_occluder_${name} AS ${name}`);
  const sql = `SELECT ray_index, ${columns} FROM rays WHERE modelled_occluder_t IS NOT NULL`;
  expect(await rayscopeJson(["query", path, sql])).toEqual([
    { ray_index: 1, t: 2, instance: 0, primitive: 0 },
  ]);
});

test("the columns of rays keep their released positions, by which CSV is read", () => {
  const released =
    `dispatch_index ray_index parent_index depth launch_x launch_y launch_z kind flags flag_names
    cull_mask sbt_offset sbt_stride miss_index origin_x origin_y origin_z direction_x direction_y
    direction_z t_min t_max outcome t tlas_build instance_index structure_index blas_name blas_build
    geometry_index primitive_index hit_kind any_hit_count intersection_count driver_steps
    driver_instances_entered modelled_steps modelled_box_tests modelled_triangle_tests
    modelled_instances_entered modelled_any_hit_candidates modelled_procedural_candidates`.split(/\s+/);
  const { columns } = TABLES.find(({ name }) => name === "rays");
  expect(columns.slice(0, released.length).map(({ name }) => name)).toEqual(released);
});

test("the examples in the manual run", async () => {
  const manual = readFileSync(fromRoot("docs/query.md"), "utf8");
  const examples = [...manual.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
  expect(examples).toHaveLength(4);
  for (const sql of examples) expect(await rayscopeJson(["query", path, sql])).not.toEqual([]);
});

test("without SQL it lists the tables, and a mistake is status 2", async () => {
  expect((await rayscope(["query", path])).stdout).toMatch(
    /^rays {2}5 rows\n {2}One row per.*\n {2}dispatch_index +BIGINT/m,
  );
  const { status, stdout, stderr } = await rayscope(["query", path, "SELEC 1"]);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^rayscope: Parser Error: syntax error at or near "SELEC"/);
});

test("without DuckDB, SQL says what is missing and Parquet still works", async () => {
  const hook = `export const resolve = (name, context, next) => next(name.startsWith("@duckdb") ? "absent" : name, context);`;
  writeFileSync(scratch("hook.mjs"), hook);
  writeFileSync(
    scratch("register.mjs"),
    `(await import("node:module")).register("./hook.mjs", import.meta.url);`,
  );
  const without = (...args) =>
    run(process.execPath, ["--import", pathToFileURL(scratch("register.mjs")).href, CLI, ...args]);
  expect(await without("query", path, "SELECT 1")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("optional package @duckdb/node-api"),
  });
  expect((await without("export", path, "-o", scratch("rays.parquet"))).status).toBe(0);
});
