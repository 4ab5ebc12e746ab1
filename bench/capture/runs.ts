// Runs programs with and without rayscope, and watches both from outside.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fromRoot } from "../../scripts/paths.ts";
import { toolchain } from "../../scripts/toolchain.ts";

export const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
export const capturePath = join(folder, "bench.rayscope");
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

const env = { ...process.env, ...toolchain({ allowGpu: true }).environment };

/** The clock of the programs' own times, and of a capture's submits. */
export const nowNs = (): number => Number(process.hrtime.bigint());

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export interface Run {
  lines: string[];
  /** When rayscope announced each captured frame. */
  announcedNs: number[];
  wallNs: number;
}

export interface RunOptions {
  /** The start of the message with which it is meant to fail. */
  failure?: string;
  onLine?(line: string, child: ChildProcess): void;
}

export async function run([program, ...args]: string[], { failure, onLine }: RunOptions = {}): Promise<Run> {
  const startNs = nowNs();
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  const [lines, notes, announcedNs]: [string[], string[], number[]] = [[], [], []];
  createInterface(child.stdout).on("line", (line) => {
    lines.push(line);
    onLine?.(line, child);
  });
  createInterface(child.stderr).on("line", (line) => {
    notes.push(line);
    if (/captured frame \d/.test(line)) announcedNs.push(nowNs());
  });
  const [status] = await once(child, "close");
  if (failure ? !notes.some((note) => note.includes(failure)) : status !== 0)
    throw new Error(`${args.join(" ")} ended with status ${status}:\n${notes.join("\n")}`);
  return { lines, announcedNs, wallNs: nowNs() - startNs };
}

export interface HostRun extends Run {
  /** Of all its threads, without the program that it starts. */
  cpuNs: number;
  peakBytes: number;
}

let reportCount = 0;

export async function rayscope(args: string[], options?: RunOptions): Promise<HostRun> {
  const report = join(folder, `usage-${reportCount++}`);
  // The peak that `resourceUsage` gives may be that of the parent.
  const usage =
    'JSON.stringify({ ...process.cpuUsage(), status: fs.readFileSync("/proc/self/status", "utf8") })';
  const hook = `import fs from "node:fs"; process.on("exit", () => fs.writeFileSync(${JSON.stringify(report)}, ${usage}));`;
  const preload = `data:text/javascript,${encodeURIComponent(hook)}`;
  const result = await run(
    [process.execPath, "--import", preload, fromRoot("dist/cli/main.js"), ...args],
    options,
  );
  const { user, system, status } = JSON.parse(readFileSync(report, "utf8"));
  return {
    ...result,
    cpuNs: (user + system) * 1000,
    peakBytes: Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024,
  };
}

export function capture(
  frames: number[],
  command: string[],
  {
    path = capturePath,
    onLine,
    options = [],
  }: { path?: string; onLine?: RunOptions["onLine"]; options?: string[] } = {},
): Promise<HostRun> {
  return rayscope(
    ["capture", "-o", path, "--headless", ...options, "--frame", frames.join(), "--", ...command],
    {
      onLine,
    },
  );
}

/** With a trigger that could fire at any frame, and never does. */
export function waitForTrigger(command: string[], onLine?: RunOptions["onLine"]): Promise<HostRun> {
  const options = ["-o", capturePath, "--headless", "--trigger", join(folder, "trigger")];
  return rayscope(["capture", ...options, "--", ...command], { failure: "the trigger never fired", onLine });
}
