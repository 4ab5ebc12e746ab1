// What recording costs a path tracer: the example, with millions of incoherent rays.

import { statSync } from "node:fs";
import { join } from "node:path";
import { fromRoot } from "../../scripts/paths.ts";
import { summarize } from "../../src/analysis/statistics/summary.ts";
import { openFile } from "../../src/node/files.ts";
import { capture, capturePath, folder, median, type Run, rayscope, run } from "./runs.ts";

export interface Scene {
  size: string;
  triangles: number;
  bounces: number;
  samples?: number;
}

export interface Schedule {
  /** The GPU idles while a frame's rays are saved, so it is warmed again before each recorded frame. */
  warmFrames: number;
  dormantFrames: number;
  recordedFrames: number;
}

function example(scene: Scene, frames: number): string[] {
  const options = Object.entries({ samples: 1, ...scene, frames, output: join(folder, "out.png") });
  return [
    fromRoot("build/programs/path-tracer"),
    "--times",
    ...options.flatMap(([name, value]) => [`--${name}`, String(value)]),
  ];
}

/** The program's own timestamps around its trace, so that all three figures are taken the same way. */
function traceTimes({ lines }: Run): number[] {
  return JSON.parse(lines.join("")).frames.map((frame: { traceNs: number }) => frame.traceNs);
}

export async function measureOverhead(
  scene: Scene,
  { warmFrames, dormantFrames, recordedFrames }: Schedule,
  options: string[] = [],
) {
  const recorded = Array.from({ length: recordedFrames }, (_, index) => (index + 1) * warmFrames);
  const dormant = recorded.flatMap((frame) =>
    Array.from({ length: dormantFrames }, (_, back) => frame - 1 - back),
  );
  const command = example(scene, Math.max(...recorded) + 1);
  const plain = traceTimes(await run([...command, "--no-present"]));
  const captured = traceTimes(await capture(recorded, command, { options }));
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

/** The stall is the time of the captured frame and of the next, which gives the ray buffer back. */
export async function measureFrame(scene: Scene) {
  const host = await capture([2], example(scene, 5));
  const file = await openFile(capturePath);
  const startOf = (frame: number): number =>
    Number(file.timeline.submits.find((submit) => submit.frame === frame)?.cpuNs);
  const { rayCount, lostRayCount } = summarize(file);
  return {
    rayCount,
    lostRayCount,
    stallNs: startOf(4) - startOf(2),
    onDiskNs: host.announcedNs[0] - startOf(2),
    bytesPerRay: statSync(capturePath).size / rayCount,
    hostPeakBytes: host.peakBytes,
    infoPeakBytes: (await rayscope(["info", capturePath])).peakBytes,
  };
}
