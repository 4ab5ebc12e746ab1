// What every command owes to the user's files and pipes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { CLI, isUnix, rayscope, run, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const CAPTURE = "场景 one.rayscope";
const SCENE = "三角 one.obj";
const GOOD = "a good file";
let cwd;
let folderCount = 0;

beforeEach(() => {
  cwd = scratch(`试验 ${folderCount++}`);
  mkdirSync(cwd);
  copyFileSync(fromRoot("test/fixtures/version-1.rayscope"), join(cwd, CAPTURE));
  writeFileSync(join(cwd, SCENE), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
});

const inFolder = (name) => join(cwd, name);
const partialFiles = () => readdirSync(cwd).filter((name) => name.endsWith(".partial"));

/** Runs the command line as `"$@"` of a shell script. */
const inShell = (script, args, env = {}) =>
  run("sh", ["-c", script, "sh", process.execPath, CLI, ...args], { cwd, env });

/** Runs a command whose stdout or stderr has no reader from the start. */
async function statusWithClosed(stream, args, env = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  child[stream].destroy();
  child[stream === "stdout" ? "stderr" : "stdout"].resume();
  return (await once(child, "close"))[0];
}

describe("a good file outlives", () => {
  it
    .runIf(isUnix)
    .each([
      ...["rayscope", "rra", "rgp", "pftrace", "txt", "parquet", "csv", "glb", "png", "html"].map(
        (extension) => [`out.${extension}`, ["export", CAPTURE, "-o"]],
      ),
      ["out.rayscope", ["trace", SCENE, "--size", "64x64", "-o"]],
    ])("a failed write of %s by %j", async (output, args) => {
    writeFileSync(inFolder(output), GOOD);
    const { status, stderr } = await inShell('trap "" XFSZ; ulimit -f 1; exec "$@"', [...args, output]);
    expect(stderr).toBe(`rayscope: ${output}: cannot write it: file too large. Choose another place.\n`);
    expect([status, readFileSync(inFolder(output), "utf8"), partialFiles()]).toEqual([2, GOOD, []]);
  });

  it.runIf(isUnix).each(["SIGINT", "SIGTERM", "SIGHUP"])("%s", async (signal) => {
    const outputs = ["out.rayscope", "out.png"];
    for (const name of outputs) writeFileSync(inFolder(name), GOOD);
    const args = ["trace", SCENE, "--samples", "1000", "-o", outputs[0], "--image", outputs[1]];
    const child = spawn(process.execPath, [CLI, ...args], { cwd, stdio: "ignore" });
    const ended = once(child, "exit");
    while (partialFiles().length < 2 && child.exitCode === null) await sleep(20);
    child.kill(signal);
    expect(await ended).toEqual([null, signal]);
    expect(outputs.map((name) => readFileSync(inFolder(name), "utf8"))).toEqual([GOOD, GOOD]);
    expect(partialFiles()).toEqual([]);
  });

  it.each([
    [["export", CAPTURE, "-o", `./${CAPTURE}`], CAPTURE],
    [["export", "link.rayscope", "-o", CAPTURE], CAPTURE],
    [["trace", SCENE, "-o", SCENE], SCENE],
    [["capture", "-o", SCENE, "--", "./game", SCENE], SCENE],
  ])("%j, which names it as input and output", async (args, input) => {
    (isUnix ? symlinkSync : linkSync)(inFolder(CAPTURE), inFolder("link.rayscope"));
    const before = statSync(inFolder(input)).ino;
    const { status, stderr } = await rayscope(args, { cwd });
    expect(stderr).toContain("the output would replace the input");
    expect([status, statSync(inFolder(input)).ino]).toEqual([2, before]);
  });
});

it.runIf(isUnix)("writes through a symbolic link, and keeps a private file private", async () => {
  writeFileSync(inFolder("target.csv"), GOOD);
  chmodSync(inFolder("target.csv"), 0o600);
  symlinkSync("target.csv", inFolder("link.csv"));
  await rayscope(["export", CAPTURE, "-o", "link.csv"], { cwd });
  expect(lstatSync(inFolder("link.csv")).isSymbolicLink()).toBe(true);
  expect(readFileSync(inFolder("target.csv"), "utf8")).toMatch(/^dispatch_index,/);
  expect(statSync(inFolder("target.csv")).mode & 0o777).toBe(0o600);
});

it("writes a name of the greatest length", async () => {
  const name = `${"景".repeat(83)}.csv`;
  expect(await rayscope(["export", CAPTURE, "-o", name], { cwd })).toMatchObject({ status: 0 });
  expect(existsSync(inFolder(name))).toBe(true);
});

describe("a stream that cannot be written", () => {
  it("is no fault where its reader has left", async () => {
    expect(await statusWithClosed("stdout", ["query", CAPTURE, "FROM rays", "--csv"])).toBe(0);
    expect(await statusWithClosed("stderr", ["export", CAPTURE, "-o", "out.rra"])).toBe(0);
  });

  it("does not hide a broken budget", async () => {
    writeFileSync(inFolder("budget.json"), '{ "failOn": "hint" }');
    expect(await statusWithClosed("stdout", ["check", CAPTURE, "--budget", "budget.json"])).toBe(1);
  });

  it.runIf(existsSync("/dev/full"))("is an error where the disk is full", async () => {
    const { status, stderr } = await inShell('exec "$@" >/dev/full', ["replay", CAPTURE]);
    expect(stderr).toMatch(/^rayscope: cannot write the output: .*no space left.*\n$/);
    expect(status).toBe(2);
  });
});

it("names a temporary folder that is missing", async () => {
  const env = { TMPDIR: inFolder("gone"), TEMP: inFolder("gone") };
  const { status, stderr } = await rayscope(["query", CAPTURE, "SELECT 1"], { cwd, env });
  expect(stderr).toMatch(/^rayscope: .*gone: cannot write it: no such file/);
  expect(status).toBe(2);
});

describeWithVulkan("capture", () => {
  it("saves its file though nobody reads its notes", async () => {
    const args = [
      "capture",
      "--frame",
      "0",
      "-o",
      "帧 1.rayscope",
      "--",
      programPath("known-answer"),
      "--no-trace",
    ];
    expect(await statusWithClosed("stderr", args, vulkanEnvironment())).toBe(0);
    expect(existsSync(inFolder("帧 1.rayscope"))).toBe(true);
  });
});
