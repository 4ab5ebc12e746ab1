// A case is a program with a fault, and the same program with the fix.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Resource } from "../../src/analysis/advisor/findings.ts";
import { medianOf } from "../../src/measure/statistics.ts";

/** Both commands print `{"frames": [{"traceNs": …, "buildNs": …}]}` last, from their own timestamps. */
export interface Case {
  name: string;
  /** The first finding of this rule is the prediction. */
  rule: string;
  /** What the fix saves. By default `work`, the time of tracing. */
  resource?: Resource;
  faulty: string[];
  /** The argument `{fix}` stands for the finding's what-if, as JSON. */
  fixed: string[];
  /** How many frames the commands draw. The middle one is captured. */
  frames: number;
  /** Further arguments for the runs without rayscope. */
  whenTimed?: string[];
}

export const FIX_ARGUMENT = "{fix}";

const MISTAKES: Record<string, Resource> = {
  "thin-triangles": "work",
  "degenerate-triangles": "work",
  "instance-overlap": "work",
  "empty-instance-box": "work",
  "needless-any-hit": "work",
  "refit-decay": "work",
  "redundant-build": "build",
  "duplicate-blas": "memory",
  "missing-compaction": "memory",
};
/** Builds and memory do not depend on the picture, and a small one is quicker to capture. */
const SMALL_SIZE = "160x90";

export function exampleCases(size: string, frames: number, picturePath: string): Case[] {
  return Object.entries(MISTAKES).map(([rule, resource]) => {
    const fixed = [
      "build/programs/path-tracer",
      ...["--size", resource === "work" ? size : SMALL_SIZE, "--samples", "1"],
      ...["--frames", String(frames), "--times", "--output", picturePath],
    ];
    const faulty = [...fixed, "--mistake", rule];
    return { name: "example", rule, resource, faulty, fixed, frames, whenTimed: ["--no-present"] };
  });
}

export async function run([program, ...args]: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 28 })).stdout;
}

const rayscope = (...args: string[]): Promise<string> => run([process.execPath, "dist/cli/main.js", ...args]);

export async function captureMiddleFrame(command: string[], frames: number, path: string): Promise<void> {
  const frame = String(Math.floor(frames / 2));
  await rayscope("capture", "--headless", "--frame", frame, "-o", path, "--", ...command);
}

export async function structureBytes(capturePath: string): Promise<number> {
  return JSON.parse(await rayscope("info", capturePath, "--json")).summary.structureBytes;
}

/** What a frame takes without rayscope. Scenes may move, so as many frames count before the captured one as after. */
export async function frameNs(command: string[], resource: Resource): Promise<number> {
  const output = await run(command);
  const times: Record<string, number>[] = JSON.parse(output.slice(output.indexOf("{"))).frames;
  // The first frame may compile shaders.
  return medianOf(times.slice(1).map((frame) => frame[resource === "work" ? "traceNs" : "buildNs"]));
}
