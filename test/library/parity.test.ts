// The command line adds only presentation: each verb and writer gives the same through the library.
import { readFileSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { WRITERS } from "../../src/export/writers.ts";
import * as library from "../../src/index.ts";
import { hex64 } from "../../src/model/common.ts";
import * as node from "../../src/node/index.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();
const FILE = fromRoot("test/fixtures/version-1.rayscope");
const [OTHER, RRA, RGP, BUDGET, SCENE] = ["b.rayscope", "a.rra", "a.rgp", "budget.jsonc", "a.obj"].map(
  (name) => scratch(name),
);
const SQL = "SELECT outcome, sum(modelled_steps) AS steps FROM rays GROUP BY ALL ORDER BY ALL";
const { openFile } = node;

beforeAll(async () => {
  const capture = await openFile(FILE);
  await node.exportFile({ ...capture, warnings: [{ code: "disk-full", message: "It stops short." }] }, OTHER);
  for (const path of [RRA, RGP]) await node.exportFile(capture, path);
  writeFileSync(BUDGET, JSON.stringify({ baseline: FILE, limits: { rayCount: 50, work: "+1%" } }));
  writeFileSync(SCENE, "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
});

const asJson = (value) =>
  JSON.parse(JSON.stringify(value, (_, item) => (typeof item === "bigint" ? hex64(item) : item)));

async function printed(...args) {
  const { status, stdout, stderr } = await rayscope([...args, "--json"]);
  expect(status, stderr).toBeLessThan(2);
  return JSON.parse(stdout);
}

describe("the library returns what the command prints", () => {
  it.each([
    ["info", [FILE, "--full"], (capture) => library.info(capture, { full: true })],
    [
      "info",
      [RRA, RGP],
      async () => library.info(library.joinCaptures([await openFile(RRA), await openFile(RGP)])),
    ],
    ["profile", [FILE], (capture) => library.profile(capture)],
    ["replay", [FILE, "--dispatch", "0"], (capture) => library.replay(capture, { dispatch: 0 })],
    [
      "replay",
      [FILE, "--drop", "quad", "--width", "8"],
      async (capture) =>
        library.replay(capture, {
          changes: await library.chooseWhatIfs(capture, { drop: ["quad"] }),
          shape: { width: 8 },
        }),
    ],
    ["check", [FILE, "--vendor", "arm"], (capture) => library.check(capture, { vendor: "arm" })],
    [
      "check",
      [FILE, "--budget", BUDGET],
      async (capture) => library.check(capture, await node.openBudget(BUDGET)),
    ],
    [
      "diff",
      [FILE, OTHER],
      async (capture) => library.diff(capture, await openFile(OTHER), { names: [FILE, OTHER] }),
    ],
    ["query", [FILE, SQL], (capture) => node.query(capture, SQL)],
  ])("%s, case %#", async (command, args, verb) => {
    expect(asJson(await verb(await openFile(FILE)))).toEqual(await printed(command, ...args));
  });

  it("trace", async () => {
    const { saved, view, png } = await node.traceFile(SCENE, library.memorySink(), {
      size: [8, 8],
      image: true,
    });
    const json = await printed(
      "trace",
      SCENE,
      "--size",
      "8x8",
      "-o",
      scratch("a.rayscope"),
      "--image",
      scratch("a.png"),
    );
    expect(json).toMatchObject(asJson({ view, summary: library.summarize(saved) }));
    expect(readFileSync(scratch("a.png")).equals(png)).toBe(true);
  });

  it("doctor", async () => {
    expect(asJson(await node.doctor())).toEqual(await printed("doctor"));
  });
});

describe("the library writes the bytes of export", () => {
  // The file holds no shader times.
  it.each(WRITERS.map(({ extensions }) => extensions[0]).filter((it) => it !== ".speedscope.json"))(
    "%s",
    async (extension) => {
      const [ours, theirs] = ["library", "command"].map((name) => scratch(name + extension));
      const { status, stderr } = await rayscope(["export", FILE, "-o", theirs]);
      expect(status, stderr).toBe(0);
      const capture = await openFile(FILE);
      if (extension === ".html") await node.exportFile(capture, ours, { name: FILE });
      else await node.writeFileAtomically(ours, (sink) => library.writeCapture(capture, extension, sink));
      expect(readFileSync(ours).equals(readFileSync(theirs))).toBe(true);
    },
  );
});
