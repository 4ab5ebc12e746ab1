import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { CLI, isUnix, scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();

it.runIf(isUnix)("leaves the old file, and nothing else, when a write is interrupted", async () => {
  writeFileSync(scratch("wall.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
  writeFileSync(scratch("old.rayscope"), "precious");
  const endless = ["--size", "4096x4096", "--samples", "16", "--image", scratch("wall.png")];
  const tracer = spawn(process.execPath, [
    CLI,
    "trace",
    scratch("wall.obj"),
    "-o",
    scratch("old.rayscope"),
    ...endless,
  ]);
  await vi.waitUntil(() => readdirSync(scratch()).length === 4, 60_000);
  tracer.kill("SIGINT");
  expect(await once(tracer, "exit")).toEqual([null, "SIGINT"]);
  expect(readdirSync(scratch()).sort()).toEqual(["old.rayscope", "wall.obj"]);
  expect(readFileSync(scratch("old.rayscope"), "utf8")).toBe("precious");
});
