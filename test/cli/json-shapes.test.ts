// Scripts rely on these keys. Keys may be added freely, and pinned by adding their lines to the fixture.
import { readFileSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { exportFile } from "../../src/node/index.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { grid, record, seeThrough } from "../support/scenes.ts";

const CAPTURE = fromRoot("test/fixtures/version-1.rayscope");
const PINNED = readFileSync(fromRoot("test/fixtures/json-shapes.txt"), "utf8").trim().split("\n");

const scratch = scratchFolder();
writeFileSync(scratch("budget.json"), '{ "limits": { "workPerRay": "+5%" } }');
writeFileSync(scratch("scene.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");

// The fixture has no finding with a priced fix.
await exportFile(
  await record((stage) => stage.show([stage.blas("wall", seeThrough(grid(8)))])),
  scratch("wall.rayscope"),
);

const COMMANDS = {
  info: ["info", CAPTURE, "--full"],
  replay: ["replay", CAPTURE, "--first-hit"],
  check: ["check", CAPTURE, "--budget", scratch("budget.json"), "--baseline", CAPTURE],
  diff: ["diff", CAPTURE, CAPTURE],
  query: ["query", CAPTURE, "select * from rays"],
  trace: ["trace", scratch("scene.obj"), "--size", "8x8", "-o", scratch("scene.rayscope")],
  doctor: ["doctor"],
};

/** One line per value: its path, with `[]` for any position in an array, and its type. */
function shapeOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => shapeOf(item, `${path}[]`));
  if (value === null) return [];
  if (typeof value !== "object") return [`${path} ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => shapeOf(item, `${path}.${key}`));
}

it.each(Object.keys(COMMANDS))("%s --json keeps every promised key and its type", async (name) => {
  const runs = [COMMANDS[name], ...(name === "check" ? [["check", scratch("wall.rayscope")]] : [])];
  const outputs = await Promise.all(runs.map((args) => rayscope([...args, "--json"])));
  const shape = new Set(outputs.flatMap(({ stdout }) => shapeOf(JSON.parse(stdout), name)));
  const promised = PINNED.filter((line) => line.startsWith(name));
  expect(promised.length).toBeGreaterThan(0);
  expect(promised.filter((line) => !shape.has(line))).toEqual([]);
});
