// rayscope beside AMD's loader: `npm run bench:rra -- --loader PROGRAM [CAPTURE...]`. See docs/rra.md.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { writeRra } from "../src/formats/rra/write.ts";
import type { Capture } from "../src/model/capture.ts";
import { formatBytes, formatCount } from "../src/model/units.ts";
import { fileSource, openFile } from "../src/node/files.ts";
import { writeFileAtomically } from "../src/node/pending-file.ts";
import { createReplay } from "../src/replay/index.ts";
import { compareWithLoader } from "./rra-agreement.ts";
import { largeCapture, reencode } from "./rra-scene.ts";

const { values: options, positionals: paths } = parseArgs({
  allowPositionals: true,
  options: {
    loader: { type: "string", default: process.env.RAYSCOPE_RRA_LOADER ?? "" },
    triangles: { type: "string", default: "1000000" },
    rays: { type: "string", default: "2000000" },
    runs: { type: "string", default: "3" },
    encoding: { type: "string", multiple: true, default: ["exported", "one frame", "stored"] },
  },
});
const MAX_TIME_RATIO = 0.8;
const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));

interface Cost {
  wallS: number;
  cpuS: number;
  peakBytes: number;
}

function run(program: string, args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    encoding: "utf8",
    maxBuffer: 2 ** 29 - 32,
  });
  if (status !== 0)
    throw new Error(`${[program, ...args].join(" ")} failed: ${error?.message ?? stderr + stdout}`);
  return stdout;
}

/** Through GNU time, which sees the peak memory of a child. */
function measure(command: string[]): Cost {
  const report = join(folder, "time.txt");
  run("time", ["-f", "%e %U %S %M", "-o", report, ...command]);
  const [wallS, userS, systemS, peakKiB] = readFileSync(report, "utf8").split(" ").map(Number);
  return { wallS, cpuS: userS + systemS, peakBytes: peakKiB * 1024 };
}

function median(costs: Cost[]): Cost {
  const middle = (field: keyof Cost): number =>
    costs.map((cost) => cost[field]).sort((a, b) => a - b)[costs.length >> 1];
  return { wallS: middle("wallS"), cpuS: middle("cpuS"), peakBytes: middle("peakBytes") };
}

function describe({ wallS, cpuS, peakBytes }: Cost): string {
  return `${wallS.toFixed(2)} s, ${cpuS.toFixed(2)} s of CPU, ${formatBytes(peakBytes)}`;
}

async function exportTo(path: string, capture: Capture): Promise<void> {
  const replay = createReplay(capture);
  await writeFileAtomically(path, (sink) => writeRra(capture, sink, { traversal: async () => replay }));
  replay.close();
}

async function compareSpeed(): Promise<void> {
  const exported = join(folder, "exported.rra");
  await exportTo(exported, await largeCapture(Number(options.triangles), Number(options.rays)));
  console.log(
    `${formatCount(Number(options.triangles))} triangles, ${formatCount(Number(options.rays))} rays`,
  );
  for (const encoding of options.encoding) {
    const path = join(folder, `${encoding}.rra`);
    if (encoding === "stored" || encoding === "one frame") {
      await writeFileAtomically(path, (sink) => reencode(fileSource(exported), sink, encoding));
    }
    const info = [process.execPath, fromRoot("dist/cli/main.js"), "info", path];
    const { summary, warnings } = JSON.parse(run(info[0], [...info.slice(1), "--json"]));
    if (summary.rayCount !== Number(options.rays) || warnings.length > 0)
      throw new Error(`${path} was not read whole`);
    const commands = options.loader ? [info, [options.loader, path]] : [info];
    const rounds = Array.from({ length: Number(options.runs) }, () => commands.map(measure));
    const [ours, theirs] = commands.map((_, side) => median(rounds.map((round) => round[side])));
    console.log(`${encoding}, ${formatBytes(statSync(path).size)}\n  info    ${describe(ours)}`);
    if (!theirs) continue;
    const [wall, cpu, memory] = (["wallS", "cpuS", "peakBytes"] as const).map(
      (field) => ours[field] / theirs[field],
    );
    console.log(`  loader  ${describe(theirs)}`);
    console.log(
      `  ratios  time ${wall.toFixed(2)} (target ${MAX_TIME_RATIO}), CPU ${cpu.toFixed(2)}, memory ${memory.toFixed(2)} (target 0.5)`,
    );
    if (wall > MAX_TIME_RATIO || memory > 0.5) process.exitCode = 1;
  }
}

async function compareContent(path: string): Promise<void> {
  const capture = await openFile(path);
  const exported = join(folder, "compared.rra");
  await exportTo(exported, capture);
  const report = JSON.parse(run(options.loader, [exported, "--dump"]));
  const { counts, differences } = await compareWithLoader(capture, createReplay(capture), report);
  const compared = Object.entries(counts).map(([kind, count]) => `${formatCount(count)} ${kind}`);
  console.log(`${basename(path)}: ${compared.join(", ")}; ${differences.length} differ`);
  for (const difference of differences.slice(0, 5)) console.log(`  ${difference}`);
  if (differences.length > 0) process.exitCode = 1;
}

try {
  if (!options.loader) {
    console.log(
      "AMD's loader is absent, so nothing is compared. Name it with --loader or RAYSCOPE_RRA_LOADER.",
    );
  }
  if (paths.length === 0) await compareSpeed();
  else if (!options.loader) process.exitCode = 2;
  else for (const path of paths) await compareContent(path);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
