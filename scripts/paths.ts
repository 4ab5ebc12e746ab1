import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

export function fromRoot(...parts: string[]): string {
  return join(ROOT, ...parts);
}

function newestChangeMs(path: string): number {
  const stats = statSync(path);
  const inside = stats.isDirectory() ? readdirSync(path).map((name) => newestChangeMs(join(path, name))) : [];
  return Math.max(stats.mtimeMs, ...inside);
}

/** Whether `output` is missing, or older than any of the input files or anything in the input folders. */
export function isStale(output: string, inputs: string[]): boolean {
  return !existsSync(output) || Math.max(...inputs.map(newestChangeMs)) > statSync(output).mtimeMs;
}
