import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { rayscope, scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();

it("gives each command a help with examples, within 100 columns", async () => {
  const overview = (await rayscope(["--help"])).stdout;
  const commands = [
    ...overview
      .split("Commands:")[1]
      .split("  help")[0]
      .matchAll(/^ {2}(\w+)/gm),
  ];
  expect(commands).toHaveLength(10);
  for (const [, name] of commands) {
    const { stdout } = await rayscope([name, "--help"]);
    expect(stdout).toMatch(
      new RegExp(`^Usage: rayscope ${name} .*\n\n[a-z].*Examples:\n  rayscope ${name}`, "s"),
    );
    expect(stdout.split("\n").filter((line) => line.length > 100)).toEqual([]);
  }
}, 60_000);

it.each([
  [["chek"], /^rayscope: unknown command.*Did you mean check.*`rayscope --help`/s],
  [["diff", "a.rayscope"], /^rayscope: missing required argument.*`rayscope diff --help`/s],
  [["trace", "scene.obj", "-o", "out.PNG"], /^rayscope: out\.PNG: trace writes \.rayscope files/],
  [["capture", "-o", "out.PNG", "--", "true"], /^rayscope: out\.PNG: capture writes \.rayscope files/],
  [["trace", "a.rayscope"], /it is a capture, not a scene/],
])("explains the mistake in %j", async (args, message) => {
  const { status, stderr } = await rayscope(args, { cwd: scratch() });
  expect(stderr).toMatch(message);
  expect(status).toBe(2);
  expect(existsSync(scratch("out.PNG"))).toBe(false);
});
