// `npm start`: captures the bundled example and prints its summary.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fromRoot } from "./paths.ts";
import { toolchain } from "./toolchain.ts";

const CLI = "dist/cli/main.js";
const EXAMPLE = "build/programs/path-tracer";
const CAPTURE = "example.rayscope";
const PICTURE = "example.png";

const options = { cwd: fromRoot(), env: { ...process.env, ...toolchain({ allowGpu: true }).environment } };

function node(...args: string[]): void {
  const { status } = spawnSync(process.execPath, args, { ...options, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

const hasExample = existsSync(fromRoot(EXAMPLE));
const canCapture = hasExample && spawnSync(process.execPath, [CLI, "doctor"], options).status === 0;
if (canCapture) {
  console.error("Capturing the example path tracer.");
  node(CLI, "capture", "-o", CAPTURE, "--", EXAMPLE, "--output", PICTURE);
  node(CLI, "info", CAPTURE);
} else {
  const cause = hasExample
    ? `Vulkan ray tracing is not available (\`node ${CLI} doctor\` says why)`
    : "The Vulkan example was not built";
  console.error(`${cause}, so the embedded tracer runs instead.`);
  node("--import", "tsx", "examples/scenes/garden.ts", "build/garden.glb");
  node(CLI, "trace", "build/garden.glb", "-o", CAPTURE, "--image", PICTURE);
}
console.log(
  `\nThe picture is ${PICTURE}. Next:\n  npx rayscope check ${CAPTURE}\n  npx rayscope view ${CAPTURE}`,
);
