// The share that `profile` gives a planted loop, against the time that the loop really adds. Meant for a real GPU.
// Usage: npm run bench:profile [-- --json --small --keep FOLDER]. `--small` is a size that lavapipe can run.

import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { toolchain } from "../scripts/toolchain.ts";
import type { DispatchProfile } from "../src/analysis/profile/index.ts";
import { figureColumn, printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { quantile, sumOf } from "../src/model/collections.ts";
import { formatDuration, formatShare } from "../src/model/units.ts";

const { values: options } = parseArgs({
  options: { small: { type: "boolean" }, json: { type: "boolean" }, keep: { type: "string" } },
});

interface Plant {
  slow: string;
  turns: number;
  shader: string;
  object?: string;
}

const PLANTS: Plant[] = [
  { slow: "closest-hit", turns: 100, shader: "mesh.rchit" },
  { slow: "closest-hit", turns: 400, shader: "mesh.rchit" },
  { slow: "material", turns: 1000, shader: "mesh.rchit", object: "urn" },
  { slow: "rare-hit", turns: 1500, shader: "sphere.rchit" },
  { slow: "miss", turns: 400, shader: "sky.rmiss" },
  { slow: "any-hit", turns: 100, shader: "cutout.rahit" },
  { slow: "any-hit", turns: 1000, shader: "cutout.rahit" },
  { slow: "intersection", turns: 400, shader: "sphere.rint" },
  { slow: "raygen", turns: 200, shader: "camera.rgen" },
];
const [MAX_MEAN_ERROR, MAX_ERROR] = [0.05, 0.12];
const WORKLOAD = options.small ? ["--size", "64x36", "--triangles", "5000"] : ["--size", "1920x1080"];
// The earlier frames bring the GPU's clock up. The last is recorded.
const FRAMES = options.small ? 4 : 50;
const TIMED_FRAMES = options.small ? 2 : 10;

const folder = options.keep ?? mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const env = { ...process.env, ...toolchain({ allowGpu: true }).environment };
const RAYSCOPE = [process.execPath, fromRoot("dist/cli/main.js")];

async function runForJson([program, ...args]: string[]) {
  return JSON.parse((await promisify(execFile)(program, args, { env, maxBuffer: 1 << 28 })).stdout);
}

/** Captures that are still being saved. They no longer use the GPU. */
const saving: Promise<unknown>[] = [];

/** The example's output under capture, as soon as the example has ended. */
function captureForJson([program, ...args]: string[]): ReturnType<typeof runForJson> {
  const finished = promisify(execFile)(program, args, { env });
  saving.push(finished);
  return new Promise((resolve, reject) => {
    let text = "";
    finished.child.stdout?.on("data", (more) => {
      text += more;
      if (text.endsWith("]}\n")) resolve(JSON.parse(text));
    });
    finished.catch(reject);
  });
}

interface Run {
  device: string;
  path: string;
  /** By the program's own timestamps. */
  plainNs: number;
  dormantNs: number;
  recordingNs: number;
}

async function measure(name: string, switches: string[]): Promise<Run> {
  const path = join(folder, `${name}.rayscope`);
  const example = [
    fromRoot("build/programs/path-tracer"),
    ...WORKLOAD,
    "--samples",
    "1",
    "--times",
    ...switches,
  ];
  example.push("--frames", String(FRAMES), "--output", join(folder, "out.png"));
  const plain = await runForJson([...example, "--no-present"]);
  const capture = ["capture", "-o", path, "--headless", "--frame", String(FRAMES - 1), "--"];
  const captured = await captureForJson([...RAYSCOPE, ...capture, ...example]);
  const lateNs = ({ frames }: { frames: { traceNs: number }[] }): number =>
    quantile(
      frames
        .slice(-1 - TIMED_FRAMES, -1)
        .map(({ traceNs }) => traceNs)
        .sort((a, b) => a - b),
      0.5,
    );
  const times = {
    plainNs: lateNs(plain),
    dormantNs: lateNs(captured),
    recordingNs: captured.frames.at(-1).traceNs,
  };
  printNote(`${name}: ${Object.values(times).map(formatDuration).join(", ")} plain, dormant and recording`);
  return { device: plain.device, path, ...times };
}

function shareIn({ parts, objects }: DispatchProfile, { shader, object }: Plant): number {
  const rows = object
    ? objects.filter((row) => row.shader === shader && row.name === object)
    : parts.filter(({ name }) => name === shader);
  return sumOf<{ share: number }>(rows, ({ share }) => share);
}

try {
  const base = await measure("base", []);
  const runs: Run[] = [];
  for (const { slow, turns } of PLANTS)
    runs.push(await measure(`${slow}-${turns}`, ["--slow", slow, "--turns", String(turns)]));
  await Promise.all(saving);
  const [before, ...profiles]: DispatchProfile[] = await Promise.all(
    [base, ...runs].map(
      async ({ path }) => (await runForJson([...RAYSCOPE, "profile", path, "--json"])).dispatches[0],
    ),
  );
  const rows = PLANTS.map((plant, at) => {
    const added = 1 - base.plainNs / runs[at].plainNs;
    // The shader's own code was there before the loop.
    const profiled = shareIn(profiles[at], plant) - shareIn(before, plant) * (1 - added);
    return { ...plant, added, profiled, error: Math.abs(profiled - added) };
  });
  const meanError = sumOf(rows, ({ error }) => error) / rows.length;
  const worstError = Math.max(...rows.map(({ error }) => error));
  const [dormantVsPlain, recordingVsPlain] = [base.dormantNs / base.plainNs, base.recordingNs / base.plainNs];
  const points = (share: number): string => (share * 100).toFixed(1);
  if (options.json)
    printJson({ device: base.device, rows, meanError, worstError, dormantVsPlain, recordingVsPlain });
  else {
    printLines([
      base.device,
      ...table(rows, [
        { title: "Loop in", cell: ({ slow }) => slow },
        figureColumn("Turns", ({ turns }) => turns),
        figureColumn("Really added", ({ added }) => added, formatShare),
        figureColumn("Profiled", ({ profiled }) => profiled, formatShare),
        figureColumn("Error", ({ error }) => error, points),
      ]),
      `Mean error ${points(meanError)} points (target: ${points(MAX_MEAN_ERROR)}), worst ${points(worstError)} (${points(MAX_ERROR)}).`,
      `Without a loop, the pass takes ${dormantVsPlain.toFixed(3)}× dormant and ${recordingVsPlain.toFixed(3)}× timed and recorded.`,
    ]);
  }
  if (meanError > MAX_MEAN_ERROR || worstError > MAX_ERROR) process.exitCode = 1;
} finally {
  if (!options.keep) rmSync(folder, { recursive: true, force: true });
}
