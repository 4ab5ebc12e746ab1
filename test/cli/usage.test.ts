import { existsSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ExitStatus } from "../../src/cli/terminal/exit-status.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();
const CAPTURE = fromRoot("test/fixtures/version-1.rayscope");
const manual = readFileSync(fromRoot("docs/commands.md"), "utf8");
const sections = Object.fromEntries(
  manual.split(/^## /m).map((section) => [section.split("\n")[0], section]),
);
const overview = (await rayscope(["--help"])).stdout;
const commands = [
  ...overview
    .split("Commands:")[1]
    .split("  help")[0]
    .matchAll(/^ {2}(\w+)/gm),
].map(([, name]) => name);

/** The first two cells of each row of a table whose first is code, without the marks of code and links. */
function rowsOf(section) {
  const rows = [...section.matchAll(/^\| (`.*?`) \| (.*) \|$/gm)];
  return rows.map((cells) => cells.slice(1).map((cell) => cell.replaceAll("`", "")));
}

function termsOf(help) {
  const lists = help.split(/^(?:Formats|Examples):/m)[0];
  const terms = [...lists.matchAll(/^ {2}(\S.*?) {2,}(.*(?:\n {4,}.*)*)/gm)];
  return terms
    .map(([, term, text]) => [term, text.replace(/\s+/g, " ").replaceAll("`", "")])
    .filter(([term]) => term !== "-h, --help");
}

describe("docs/commands.md", () => {
  it("has every command, in the order of the help", () => {
    expect(Object.keys(sections).filter((title) => /^[a-z]+$/.test(title))).toEqual(commands);
    expect(commands).toContain("capture");
  });

  it("has every exit status", () => {
    const listed = rowsOf(sections["Exit status"]).map(([status]) => Number.parseInt(status, 10));
    expect(listed).toEqual([0, ...Object.values(ExitStatus)]);
  });

  it.each(commands)(
    "says what the help of %s says, which has examples and fits 100 columns",
    async (name) => {
      const help = (await rayscope([name, "--help"])).stdout;
      expect(sections[name]).toContain(`\n${/^Usage: (.*)/.exec(help)[1]}\n`);
      expect(rowsOf(sections[name])).toEqual(termsOf(help));
      expect(help).toContain(`Examples:\n  rayscope ${name}`);
      expect(help.split("\n").filter((line) => line.length > 100)).toEqual([]);
    },
  );
});

it("takes a choice in any case", async () => {
  expect(await rayscopeJson(["check", CAPTURE, "--vendor", "NVIDIA", "--rule", "TLAS-policy"])).toMatchObject(
    {
      vendor: "nvidia",
    },
  );
});

it("takes SQL that starts with a comment", async () => {
  expect(await rayscopeJson(["query", CAPTURE, "-- From a file\r\nSELECT 1 AS one"])).toEqual([{ one: 1 }]);
});

it.each([
  [["chek"], /^rayscope: unknown command.*Did you mean check.*`rayscope --help`/s],
  [["diff", "a.rayscope"], /^rayscope: missing required argument.*`rayscope diff --help`/s],
  [["trace", "scene.obj", "-o", "out.PNG"], /^rayscope: out\.PNG: trace writes \.rayscope files/],
  [["capture", "-o", "out.PNG", "--", "true"], /^rayscope: out\.PNG: capture writes \.rayscope files/],
  [["trace", "scene.obj", "--eye", "1m,2,3"], /Give three numbers/],
  [["check", CAPTURE, "--vendor", "apple"], /Give amd, arm, intel or nvidia/],
  [["check", CAPTURE, "--rule", "thin-triangle"], /Did you mean "thin-triangles"/],
  [["query", CAPTURE, "--jsn"], /unknown option '--jsn'.*`rayscope query --help`/s],
  [["query", CAPTURE, "; -- nothing"], /holds no statement/],
  [["trace", "a.rayscope"], /it is a capture, not a scene/],
])("explains the mistake in %j", async (args, message) => {
  const { status, stderr } = await rayscope(args, { cwd: scratch() });
  expect(stderr).toMatch(message);
  expect(status).toBe(2);
  expect(existsSync(scratch("out.PNG"))).toBe(false);
});
