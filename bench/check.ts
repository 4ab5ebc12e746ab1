// The time of `rayscope check` against that of one full `rayscope replay`, on a million triangles and two
// million rays. The scene has faults on its largest meshes, so that what-ifs rebuild them.
// Usage: npm run bench:check [-- --json].

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import type { CheckReport } from "../src/analysis/advisor/findings.ts";
import { summarize } from "../src/analysis/statistics/summary.ts";
import { printJson, printLines } from "../src/cli/terminal/output.ts";
import { RayscopeWriter } from "../src/formats/rayscope/writer.ts";
import { formatCount } from "../src/model/units.ts";
import { WarningLog } from "../src/model/warnings.ts";
import { openFile } from "../src/node/files.ts";
import { writeFileAtomically } from "../src/node/pending-file.ts";
import { createEngine } from "../src/replay/index.ts";
import { DEFAULT_MATERIAL, type Material, type Mesh, type Scene } from "../src/tracer/scene.ts";
import { traceScene } from "../src/tracer/trace.ts";
import { grid, slivers } from "../test/support/scenes.ts";
import { loadDragon } from "./replay/inputs.ts";

const { values: options } = parseArgs({ options: { json: { type: "boolean" } } });

const MAX_REPLAYS = 3;
const ROUNDS = 3;
const VIEW = { size: [792, 792], eye: [0, 90, 130], target: [0, 50, 0] } as const;

function mesh(
  name: string,
  positions: Float32Array,
  indices?: Uint32Array,
  material: Material = DEFAULT_MATERIAL,
): Mesh {
  const inOrder = (): Uint32Array => new Uint32Array(positions.length / 3).map((_, at) => at);
  return { name, doubleSided: true, parts: [{ positions, indices: indices ?? inOrder(), material }] };
}

function faultyScene(): Scene {
  const dragon = loadDragon();
  const meshes = [
    mesh("dragon", dragon.positions, dragon.indices, { ...DEFAULT_MATERIAL, alphaMode: "mask" }),
    mesh("wall", Float32Array.from(grid(256))),
    mesh("floor", Float32Array.from(slivers(36))),
  ];
  const transforms = [
    [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0],
    [300, 0, 0, -150, 0, 300, 0, 0, 0, 0, 300, -60],
    [300, 0, 0, -150, 0, 0, 300, 26, 0, -300, 0, 240],
  ];
  const placements = transforms.map((transform, index) => ({ mesh: index, transform }));
  return { name: "bench", meshes, placements, cameras: [], warnings: new WarningLog() };
}

function timed(...args: string[]): { seconds: number; stdout: string } {
  const startMs = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [fromRoot("dist/cli/main.js"), ...args, "--json"],
    { encoding: "utf8" },
  );
  if (status !== 0) throw new Error(`rayscope ${args.join(" ")} failed:\n${stderr}`);
  return { seconds: (performance.now() - startMs) / 1000, stdout };
}

const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
try {
  const path = join(folder, "bench.rayscope");
  await writeFileAtomically(path, async (file) =>
    traceScene(faultyScene(), createEngine(), await RayscopeWriter.create(file), VIEW),
  );
  const { triangleCount, rayCount } = summarize(await openFile(path));
  const rounds = Array.from({ length: ROUNDS }, () => ({
    replay: timed("replay", path),
    check: timed("check", path),
  }));
  const replaySeconds = Math.min(...rounds.map(({ replay }) => replay.seconds));
  const checkSeconds = Math.min(...rounds.map(({ check }) => check.seconds));
  const ratio = checkSeconds / replaySeconds;
  const { findings }: CheckReport = JSON.parse(rounds[0].check.stdout);
  const priced = findings.filter(({ saving }) => saving?.whatIf).map(({ rule }) => rule);
  if (options.json) printJson({ triangleCount, rayCount, replaySeconds, checkSeconds, ratio, priced });
  else {
    printLines([
      `${formatCount(triangleCount)} triangles, ${formatCount(rayCount)} rays; priced by what-ifs: ${priced.join(", ")}`,
      `replay ${replaySeconds.toFixed(2)} s, check ${checkSeconds.toFixed(2)} s: ${ratio.toFixed(2)} times (target: at most ${MAX_REPLAYS})`,
    ]);
  }
  if (ratio > MAX_REPLAYS) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
