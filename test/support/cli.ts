import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";

export const CLI = fromRoot("dist/cli/main.js");

/** For tests of what only Unix has: a shell, signals, modes, and symbolic links without privileges. */
export const isUnix = process.platform !== "win32";

/** Runs a program to its end, whatever its status. */
export function run(program, args, options = {}) {
  return new Promise((resolve) => {
    const settings = { maxBuffer: 1 << 28, ...options, env: { ...process.env, ...options.env } };
    execFile(program, args, settings, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ).stdin.end(options.input);
  });
}

/** Runs the built command line. */
export const rayscope = (args, options = {}) => run(process.execPath, [CLI, ...args], options);

/** The JSON of a command that must succeed. */
export async function rayscopeJson(args, options = {}) {
  const { status, stdout, stderr } = await rayscope([...args, "--json"], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Gives paths in a folder that is removed after the test file. Call it at the top of the file. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "rayscope-test-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (...parts) => join(folder, ...parts);
}
