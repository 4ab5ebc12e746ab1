// The example's planted bugs. What they do to the rays is taken from the good capture, not from the rules.
import { expect, test } from "vitest";
import { check, diff } from "../../src/index.ts";
import { openFile, query } from "../../src/node/index.ts";
import { rayscope } from "../support/cli.ts";
import { exampleCapture, PLANTED_BUGS } from "../support/example-captures.ts";
import { describeWithVulkan } from "../support/vulkan.ts";

const opened = async (bug = undefined) => openFile(await exampleCapture(bug));

async function blockedShare(bug) {
  const sql = "SELECT avg((outcome = 'hit')::INT) AS share FROM rays WHERE miss_index = 1";
  return (await query(await opened(bug), sql))[0].share;
}

describeWithVulkan("the example's planted bugs", () => {
  test.each([
    ["nan-normals", /^error nan-/, /NaN/],
    ["shadow-acne", /^warning self-intersection/, /Shadow acne .* the surface that they start on/],
    ["light-leak", /^warning light-leak/, /their tMin skips the first 1 units/],
    ["wrong-table-offset", /^error hit-group-mismatch/, /table offset of 1 .* procedural boxes/],
  ])("check's first lines name the object and the cause of %s", async (bug, heading, cause) => {
    const [whereTimeGoes, finding] = (await rayscope(["check", await exampleCapture(bug)])).stdout.split(
      "\n\n",
    );
    expect(whereTimeGoes).toMatch(/^Ray tracing takes/);
    const [first, ...rest] = finding.split("\n");
    const message = rest.slice(0, 4).join("").replace(/ +/g, " ");
    expect(first).toMatch(heading);
    expect(message).toMatch(cause);
    expect(message.match(/BLAS "(\w+)"/)[1]).toBe(PLANTED_BUGS[bug]);
  });

  test.each([
    ["nan-normals", /now hold NaN/],
    ["shadow-acne", /now hit the surface that they start on/],
    ["light-leak", /no longer hit .* their tMin went from 0 to 1/],
    ["wrong-mask", /no longer hit knot: its mask went from 0xff to 0x01/],
    ["wrong-table-offset", /now run sphere.rchit, not mesh.rchit: its table offset went from 0 to 1/],
  ])("diff's first lines name the object and the cause of %s", async (bug, cause) => {
    const { summary, outcomes } = await diff(await opened(), await opened(bug));
    expect(summary[1]).toMatch(cause);
    expect(outcomes.causes[0].objects[0].name).toBe(PLANTED_BUGS[bug]);
  });

  test("records join the shaders, objects and rays of a material", async () => {
    const sql =
      "SELECT * FROM records WHERE table_kind = 'hit' AND ray_count > 0 AND blas_names LIKE '%gourd%'";
    expect(await query(await opened(), sql)).toMatchObject([{ closest_hit_shader: "mesh.rchit" }]);
    expect(await query(await opened("wrong-table-offset"), sql)).toMatchObject([
      { closest_hit_shader: "sphere.rchit", group_type: "procedural" },
    ]);
  });

  test("NaN rays are laid to the object that their paths last hit", async () => {
    const [{ objects }] = (await check(await opened("nan-normals"), { rules: ["nan-ray"] })).findings;
    expect(objects.map(({ name }) => name)).toEqual(["path trace", "urn"]);
  });

  test.each([
    ["shadow-acne", "self-intersection"],
    ["light-leak", "light-leak"],
  ])("%s is put at about the share of shadow rays that it changes", async (bug, rule) => {
    const changed = Math.abs((await blockedShare(bug)) - (await blockedShare()));
    const [{ evidence }] = (await check(await opened(bug), { rules: [rule] })).findings;
    expect(evidence[0].value / changed).toBeGreaterThan(0.5);
    expect(evidence[0].value / changed).toBeLessThan(1.1);
  });

  test("nothing is said of the good capture", async () => {
    expect((await check(await opened())).findings).toEqual([]);
  });

  test("each launch has one path, whose rays follow one another", async () => {
    const sql = `
      SELECT ray.ray_kind, ray.bounce, count(*) AS n, count(previous.t) AS linked
      FROM rays ray LEFT JOIN rays previous ON previous.ray_index = ray.previous_index GROUP BY ALL`;
    const rows = await query(await opened(), sql);
    expect(rows.filter(({ n, linked }) => n !== linked)).toEqual([
      { ray_kind: "primary", bounce: 0, n: 128 * 72, linked: 0 },
    ]);
    // The example stops after three bounces, and lights the last hit too.
    const last = (kind) =>
      Math.max(...rows.filter(({ ray_kind }) => ray_kind === kind).map(({ bounce }) => bounce));
    expect([last("bounce"), last("shadow")]).toEqual([3, 4]);
  });
});
