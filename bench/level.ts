// The memory and time of whole verbs on a game level, each in a process of its own.
// Usage: npm run bench:level [-- memory | scale | limit] [--threads 1,16]. `scale` needs 12 GiB free.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { formatBytes, formatCount } from "../src/model/units.ts";
import { MAX_BLAS_PRIMITIVES } from "../src/replay/limits.ts";
import { type LevelSize, writeLevel } from "./level/scene.ts";

const { values: options, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: { threads: { type: "string", default: "1,2,16" } },
});

const GIB = 2 ** 30;
const LEVEL = { blases: 1250, trianglesEach: 8000, instances: 100_000 };
const OPEN_WORLD = { ...LEVEL, trianglesEach: 80_000 };
const DEFAULT_THREADS = Math.min(availableParallelism(), 8);

interface Cost {
  wallS: number;
  cpuS: number;
  peakBytes: number;
  replayedRays?: number;
}

const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const trianglesOf = ({ blases, trianglesEach }: LevelSize): number => blases * trianglesEach;

async function prepare(size: LevelSize): Promise<string> {
  const path = join(folder, "level.rayscope");
  await writeLevel(path, size);
  console.log(`${formatCount(trianglesOf(size))} triangles, ${formatCount(size.instances)} instances`);
  return path;
}

function judge(text: string, isMet: boolean): void {
  console.log(`  ${text}: ${isMet ? "met" : "missed"}`);
  if (!isMet) process.exitCode = 1;
}

function measure(verb: string, path: string, threads: number, maxBytes: number): Cost {
  const args = [fromRoot("bench/level/verb.mjs"), verb, path, String(threads)];
  const cost: Cost = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
  judge(
    `${verb.padEnd(6)} on ${String(threads).padStart(2)} threads: ${cost.wallS.toFixed(1)} s, ` +
      `${cost.cpuS.toFixed(1)} s of CPU, ${formatBytes(cost.peakBytes)} of at most ${formatBytes(maxBytes)}`,
    cost.peakBytes <= maxBytes,
  );
  return cost;
}

const PARTS: Record<string, () => Promise<void>> = {
  async memory() {
    const path = await prepare(LEVEL);
    for (const verb of ["check", "diff", "replay", "export"]) {
      for (const threads of options.threads.split(",")) measure(verb, path, Number(threads), 1.4 * GIB);
    }
  },

  async scale() {
    const small = measure("check", await prepare(LEVEL), DEFAULT_THREADS, 1.4 * GIB);
    const large = measure("check", await prepare(OPEN_WORLD), DEFAULT_THREADS, 12 * GIB);
    const nLogN = (size: LevelSize): number => trianglesOf(size) * Math.log(trianglesOf(size));
    const allowed = nLogN(OPEN_WORLD) / nLogN(LEVEL);
    const [wall, cpu] = [large.wallS / small.wallS, large.cpuS / small.cpuS];
    judge("its rays were replayed", Boolean(large.replayedRays));
    judge(
      `time grew ${wall.toFixed(1)} times and CPU time ${cpu.toFixed(1)}, where n log n allows ${allowed.toFixed(1)}`,
      Math.max(wall, cpu) <= allowed,
    );
  },

  async limit() {
    const path = await prepare({ blases: 1, trianglesEach: MAX_BLAS_PRIMITIVES, instances: 1 });
    judge("its rays were replayed", Boolean(measure("check", path, DEFAULT_THREADS, 12 * GIB).replayedRays));
  },
};

try {
  for (const [name, part] of Object.entries(PARTS))
    if (chosen.length === 0 || chosen.includes(name)) await part();
} finally {
  rmSync(folder, { recursive: true, force: true });
}
