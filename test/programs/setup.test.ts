import { cpSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { run, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan } from "../support/vulkan.ts";

const scratch = scratchFolder();

/** Runs a copy of the script, which so has an empty cache, with nothing on PATH. */
function setUpBareMachine(args) {
  cpSync(fromRoot("scripts"), scratch("scripts"), { recursive: true });
  writeFileSync(scratch("package.json"), '{ "type": "module" }');
  const script = ["--import", "tsx", scratch("scripts/setup.ts"), ...args];
  return run(process.execPath, script, { cwd: fromRoot(), env: { PATH: "", CC: "" } });
}

test("without a compiler, set-up says what to install and lets the installation go on", async () => {
  const { status, stderr } = await setUpBareMachine([]);
  expect(stderr).toMatch(/a C compiler|mingw-w64|needs Linux/);
  expect(status).toBe(0);
});

test("with --require, a missing tool is a failure", async () => {
  const { status, stderr } = await setUpBareMachine(["--require"]);
  expect(stderr).toMatch(/a C compiler|mingw-w64|needs Linux/);
  expect(status).toBe(1);
});

describeWithVulkan("the guide's first line", () => {
  test("makes a plain shell ready to capture", async () => {
    const script = `eval "$("$0" --import tsx scripts/vulkan-env.ts)" && "$0" dist/cli/main.js doctor`;
    const { stdout } = await run("sh", ["-c", script, process.execPath], { cwd: fromRoot() });
    expect(stdout).toContain("Ready to capture");
  });
});
