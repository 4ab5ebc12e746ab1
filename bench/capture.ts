// What capture costs the program and the host, on the example path tracer. Meant for a real GPU.
// Usage: npm run bench:capture [-- --json --small]. `--small` is a size that lavapipe can run.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { toolchain } from "../scripts/toolchain.ts";
import { summarize } from "../src/analysis/statistics/summary.ts";
import { printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { formatBytes, formatCount, formatDuration } from "../src/model/units.ts";
import { openFile } from "../src/node/files.ts";
import { measurePacking } from "./capture/packing.ts";

const { values: options } = parseArgs({ options: { small: { type: "boolean" }, json: { type: "boolean" } } });

const SIZE = options.small ? "320x180" : "1920x1080";
const HEAVY = ["--triangles", options.small ? "60000" : "1000000", "--bounces", "4"];
const CHEAP = ["--triangles", "5000", "--bounces", "0"];
// The first frames warm the caches and bring the GPU's clock up.
const WARM_FRAMES = options.small ? 4 : 300;
const DORMANT_FRAMES = options.small ? 2 : 20;
const RECORDED_FRAMES = options.small ? 3 : 5;
const LARGE_FRAME_RAYS = options.small ? 1e6 : 20e6;

const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const capturePath = join(folder, "bench.rayscope");
const env = { ...process.env, ...toolchain({ allowGpu: true }).environment };

function run([program, ...args]: string[]): string {
  const { status, stdout, stderr } = spawnSync(program, args, { env, encoding: "utf8", maxBuffer: 1 << 28 });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stderr}`);
  return stdout;
}

function example(workload: string[], frames: number, samples = 1): string[] {
  const counts = ["--size", SIZE, "--samples", String(samples), "--frames", String(frames)];
  return [
    fromRoot("build/programs/path-tracer"),
    ...workload,
    ...counts,
    "--times",
    "--output",
    join(folder, "out.png"),
  ];
}

/** Runs the command line, and reports its own peak memory without that of the program it starts. */
function rayscope(...args: string[]): { stdout: string; peakBytes: number } {
  const report = join(folder, "peak");
  const save = `fs.writeFileSync(${JSON.stringify(report)}, fs.readFileSync("/proc/self/status"))`;
  const hook = `import fs from "node:fs"; process.on("exit", () => ${save});`;
  const preload = `data:text/javascript,${encodeURIComponent(hook)}`;
  const stdout = run([process.execPath, "--import", preload, fromRoot("dist/cli/main.js"), ...args]);
  return { stdout, peakBytes: Number(/VmHWM:\s*(\d+)/.exec(readFileSync(report, "utf8"))?.[1]) * 1024 };
}

function capture(frames: string, command: string[]): ReturnType<typeof rayscope> {
  return rayscope("capture", "-o", capturePath, "--headless", "--frame", frames, "--", ...command);
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The program's own timestamps around its trace, so that all three figures are taken the same way. */
function traceTimes(stdout: string): number[] {
  return JSON.parse(stdout).frames.map((frame: { traceNs: number }) => frame.traceNs);
}

async function measureOverhead(workload: string[]): Promise<Record<string, number>> {
  // The GPU idles while a frame's rays are saved, so it is warmed again before each recorded frame.
  const recorded = Array.from({ length: RECORDED_FRAMES }, (_, index) => (index + 1) * WARM_FRAMES);
  const dormant = recorded.flatMap((frame) =>
    Array.from({ length: DORMANT_FRAMES }, (_, back) => frame - 1 - back),
  );
  const command = example(workload, Math.max(...recorded) + 1);
  const plain = traceTimes(run([...command, "--no-present"]));
  const captured = traceTimes(capture(recorded.join(), command).stdout);
  // The scene moves, so each frame is held against the same frame without capture.
  const versusPlain = (frames: number[]): number =>
    median(frames.map((frame) => captured[frame] / plain[frame]));
  return {
    rayCount: (await openFile(capturePath)).dispatches[0].rayCount,
    plainNs: median(dormant.map((frame) => plain[frame])),
    dormantVsPlain: versusPlain(dormant),
    recordingVsPlain: versusPlain(recorded),
  };
}

/** One captured frame, and one more to show when the program got going again. */
async function measureFrame(samples: number): Promise<Record<string, number>> {
  const hostPeakBytes = capture("2", example(HEAVY, 4, samples)).peakBytes;
  const finishedNs = process.hrtime.bigint();
  const file = await openFile(capturePath);
  const startOf = (frame: number): bigint =>
    file.timeline.submits.find((submit) => submit.frame === frame)?.cpuNs ?? 0n;
  const { rayCount, lostRayCount } = summarize(file);
  return {
    rayCount,
    lostRayCount,
    stallNs: Number(startOf(3) - startOf(2)),
    toFileNs: Number(finishedNs - startOf(2)),
    bytesPerRay: statSync(capturePath).size / rayCount,
    hostPeakBytes,
    infoPeakBytes: rayscope("info", capturePath).peakBytes,
  };
}

try {
  printNote("timing the trace without capture, dormant and recording");
  const heavy = await measureOverhead(HEAVY);
  const cheap = await measureOverhead(CHEAP);
  printNote("capturing one frame, and replaying it");
  const frame = await measureFrame(1);
  const { agreement } = JSON.parse(rayscope("replay", capturePath, "--json").stdout);
  const file = await openFile(capturePath);
  const packing = await measurePacking(file, join(folder, "tokens"));
  printNote("capturing a large frame");
  const largeFrame = await measureFrame(Math.ceil(LARGE_FRAME_RAYS / frame.rayCount));
  const packVsZstd = packing && packing.hostSeconds / packing.zstdSeconds;
  const device = `${file.origin.device?.name}, ${file.origin.device?.driver}`;

  const ratio = (value: number): string => `${value.toFixed(3)}×`;
  if (options.json) printJson({ device, heavy, cheap, frame, largeFrame, agreement, packing, packVsZstd });
  else {
    printLines([
      `${device}, ${SIZE}. Targets for the first row: 1.03× dormant, 1.10× recording.`,
      ...table(Object.entries({ "4 bounces": heavy, "cheap rays": cheap }), [
        { title: "Workload", cell: ([name]) => name },
        { title: "Rays", align: "right", cell: ([, row]) => formatCount(row.rayCount) },
        { title: "Plain", align: "right", cell: ([, row]) => formatDuration(row.plainNs) },
        { title: "Dormant", align: "right", cell: ([, row]) => ratio(row.dormantVsPlain) },
        { title: "Recording", align: "right", cell: ([, row]) => ratio(row.recordingVsPlain) },
      ]),
      "",
      ...table(
        [frame, largeFrame],
        [
          { title: "Rays", align: "right", cell: (row) => formatCount(row.rayCount) },
          { title: "Lost", align: "right", cell: (row) => formatCount(row.lostRayCount) },
          { title: "Frame's stall", align: "right", cell: (row) => formatDuration(row.stallNs) },
          { title: "To the file", align: "right", cell: (row) => formatDuration(row.toFileNs) },
          { title: "Bytes a ray", align: "right", cell: (row) => row.bytesPerRay.toFixed(1) },
          { title: "Host memory", align: "right", cell: (row) => formatBytes(row.hostPeakBytes) },
          { title: "info memory", align: "right", cell: (row) => formatBytes(row.infoPeakBytes) },
        ],
      ),
      "",
      `Replay agrees on ${formatCount(agreement.agreed)} of ${formatCount(agreement.compared)} rays.`,
      packVsZstd
        ? `Packing takes ${ratio(packVsZstd)} the time of zstd -1 (target: 3×).`
        : "Packing was not measured: install zstd.",
    ]);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
