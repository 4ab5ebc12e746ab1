// A case is a program with a fault, and the same program with the fix.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Finding, Resource } from "../../src/analysis/advisor/findings.ts";
import { medianOf } from "../../src/measure/statistics.ts";

/** Both commands print `{"frames": [{"traceNs": …, "buildNs": …}]}` last, from their own timestamps. */
export interface Case {
  name: string;
  /** The first finding of this rule is the prediction. */
  rule: string;
  faulty: string[];
  /** The argument `{fix}` stands for the finding's what-if, as JSON. */
  fixed: string[];
  /** How many frames the commands draw. The last is captured. */
  frames: number;
  /** Further arguments for the runs without rayscope. */
  whenTimed?: string[];
}

const MISTAKES = [
  "thin-triangles",
  "degenerate-triangles",
  "instance-overlap",
  "empty-instance-box",
  "needless-any-hit",
  "refit-decay",
  "redundant-build",
  "duplicate-blas",
  "missing-compaction",
];
/** Scenes may move, so only the captured frame and those just before it count. */
const TIMED_FRAMES = 15;

export function exampleCases(size: string, frames: number, picturePath: string): Case[] {
  const fixed = [
    "build/programs/path-tracer",
    "--size",
    size,
    "--samples",
    "1",
    "--frames",
    String(frames),
    "--times",
    "--output",
    picturePath,
  ];
  return MISTAKES.map((rule) => ({
    name: "example",
    rule,
    faulty: [...fixed, "--mistake", rule],
    fixed,
    frames,
    whenTimed: ["--no-present"],
  }));
}

export async function run([program, ...args]: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 28 })).stdout;
}

export const rayscope = (...args: string[]): Promise<string> =>
  run([process.execPath, "dist/cli/main.js", ...args]);

export async function captureLastFrame(command: string[], frames: number, path: string): Promise<string> {
  await rayscope(
    "capture",
    "--headless",
    "--no-shader-times",
    "--frame",
    String(frames - 1),
    "-o",
    path,
    "--",
    ...command,
  );
  return path;
}

export function fixedCommand({ fixed }: Case, { saving }: Finding): string[] {
  return fixed.map((argument) => (argument === "{fix}" ? JSON.stringify(saving?.whatIf) : argument));
}

/** What a program spends when rayscope is not there: nanoseconds of a frame, or for memory the bytes in a capture. */
export async function spending(
  resource: Resource,
  command: string[],
  { frames, whenTimed = [] }: Case,
  scratchPath: string,
): Promise<number> {
  if (resource === "memory") {
    const path = await captureLastFrame(command, frames, scratchPath);
    return JSON.parse(await rayscope("info", path, "--json")).summary.structureBytes;
  }
  const output = await run([...command, ...whenTimed]);
  const times: Record<string, number>[] = JSON.parse(output.slice(output.indexOf("{"))).frames;
  // The first frame may compile shaders.
  return medianOf(
    times
      .slice(1)
      .slice(-TIMED_FRAMES)
      .map((frame) => frame[resource === "work" ? "traceNs" : "buildNs"]),
  );
}
