// The share that `profile` gives a planted loop, against the time that the loop really adds. Meant for a real GPU.
// Usage: npm run bench:profile [-- --json --small --cases FILE --keep FOLDER]. It fails if a target is missed.
// `--small` is a size that lavapipe can run. FILE is a JSON list of `Case`s for other programs.

import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { toolchain } from "../scripts/toolchain.ts";
import type { DispatchProfile } from "../src/analysis/profile/index.ts";
import { figureColumn, printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { groupBy, quantile, sumOf } from "../src/model/collections.ts";
import { formatDuration, formatShare } from "../src/model/units.ts";

const { values: options } = parseArgs({
  options: {
    small: { type: "boolean" },
    json: { type: "boolean" },
    cases: { type: "string" },
    keep: { type: "string" },
  },
});

/**
 * Both commands print `{"frames": [{"traceNs": …}]}` last, from their own timestamps. In their arguments, `{frames}`
 * stands for how many to draw and `{picture}` for a file to write the last to.
 */
interface Case {
  program: string;
  name: string;
  usual: string[];
  slow: string[];
  /** Where the loop is. */
  shader: string;
  object?: string;
  /** Further arguments for the runs without rayscope. */
  whenPlain?: string[];
}

const PLANTS: [slow: string, turns: number, shader: string, object?: string][] = [
  ["closest-hit", 100, "mesh.rchit"],
  ["closest-hit", 400, "mesh.rchit"],
  ["material", 1000, "mesh.rchit", "urn"],
  ["rare-hit", 1500, "sphere.rchit"],
  ["miss", 400, "sky.rmiss"],
  ["any-hit", 100, "cutout.rahit"],
  ["any-hit", 1000, "cutout.rahit"],
  ["intersection", 400, "sphere.rint"],
  ["raygen", 200, "camera.rgen"],
];
const TARGETS = { meanError: 0.05, worstError: 0.12, dormantVsPlain: 1.03, timedVsPlain: 1.1 };
// The earlier frames bring the GPU's clock up. The last is recorded.
const [FRAMES, DORMANT_FRAMES] = options.small ? [4, 2] : [24, 10];
const EXAMPLE = [
  fromRoot("build/programs/path-tracer"),
  ...(options.small ? ["--size", "64x36", "--triangles", "5000"] : ["--size", "1920x1080"]),
  ...["--samples", "1", "--times", "--frames", "{frames}", "--output", "{picture}"],
];
// Sines fill a unit of the GPU that traversal needs too. A hash takes about half as long.
const LOOPS: [loop: string, options: string[], turnsScale: number][] = [
  ["hashes", ["--hashes"], 2],
  ["sines", [], 1],
];
const CASES: Case[] = [
  ...LOOPS.flatMap(([loop, loopOptions, turnsScale]) =>
    PLANTS.map(([slow, turns, shader, object]) => ({
      program: `example with ${loop}`,
      name: `${slow}, ${turns * turnsScale} turns`,
      usual: EXAMPLE,
      slow: [...EXAMPLE, ...loopOptions, "--slow", slow, "--turns", String(turns * turnsScale)],
      shader,
      object,
      whenPlain: ["--no-present"],
    })),
  ),
  ...(options.cases ? JSON.parse(readFileSync(options.cases, "utf8")) : []),
];

const folder = options.keep ?? mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const env = { ...process.env, ...toolchain({ allowGpu: true }).environment };
const RAYSCOPE = [process.execPath, fromRoot("dist/cli/main.js")];

function start([program, ...args]: string[]) {
  return promisify(execFile)(program, args, { env, maxBuffer: 1 << 28 });
}

/** The program's times as soon as it has printed them. A capture is then still being saved, without the GPU. */
function traceTimes(running: ReturnType<typeof start>): Promise<number[]> {
  return new Promise((resolve, reject) => {
    let text = "";
    running.child.stdout?.on("data", (more) => {
      text += more;
      if (!text.trimEnd().endsWith("]}")) return;
      resolve(
        JSON.parse(text.slice(text.indexOf("{"))).frames.map((frame: { traceNs: number }) => frame.traceNs),
      );
    });
    running.then(() => reject(new Error("The program printed no times.")), reject);
  });
}

interface Run {
  plainNs: number;
  dormantVsPlain: number;
  timedVsPlain: number;
  /** Waits for the capture to be saved. */
  read(): Promise<{ pass: DispatchProfile; isPictureSame: boolean }>;
}

let runCount = 0;

async function measure(command: string[], whenPlain: string[] = []): Promise<Run> {
  const [path, ...pictures] = [".rayscope", "-plain.png", ".png"].map((end) => join(folder, runCount + end));
  runCount++;
  const drawing = (picture: string): string[] =>
    command.map((word) => word.replace("{frames}", String(FRAMES)).replace("{picture}", picture));
  const alone = start([...drawing(pictures[0]), ...whenPlain]);
  const plain = await traceTimes(alone);
  const capture = ["capture", "-o", path, "--headless", "--frame", String(FRAMES - 1), "--"];
  const saving = start([...RAYSCOPE, ...capture, ...drawing(pictures[1])]);
  const ratios = (await traceTimes(saving)).map((ns, frame) => ns / plain[frame]);
  const late = (values: number[]): number =>
    quantile(
      values.slice(-1 - DORMANT_FRAMES, -1).sort((a, b) => a - b),
      0.5,
    );
  const run = { plainNs: late(plain), dormantVsPlain: late(ratios), timedVsPlain: ratios[FRAMES - 1] };
  printNote(
    `${formatDuration(run.plainNs)}, ${ratio(run.dormantVsPlain)} dormant, ${ratio(run.timedVsPlain)} timed`,
  );
  const read: Run["read"] = async () => {
    await Promise.all([alone, saving]);
    const { stdout } = await start([...RAYSCOPE, "profile", path, "--json"]);
    const isPictureSame = readFileSync(pictures[0]).equals(readFileSync(pictures[1]));
    return { pass: JSON.parse(stdout).dispatches[0], isPictureSame };
  };
  return { ...run, read };
}

function shareIn({ parts, objects }: DispatchProfile, { shader, object }: Case): number {
  const rows = object
    ? objects.filter((row) => row.shader === shader && row.name === object)
    : parts.filter(({ name }) => name === shader);
  return sumOf<{ share: number }>(rows, ({ share }) => share);
}

const points = (share: number): string => (share * 100).toFixed(1);
const ratio = (value: number): string => `${value.toFixed(3)}×`;

/** The cases of one program, which share their usual command. */
async function judge(program: string, cases: Case[]) {
  const runs = [await measure(cases[0].usual, cases[0].whenPlain)];
  for (const { slow, whenPlain } of cases) runs.push(await measure(slow, whenPlain));
  const [usual, ...slowed] = await Promise.all(runs.map(({ read }) => read()));
  const { plainNs, dormantVsPlain, timedVsPlain } = runs[0];
  const rows = cases.map((planted, at) => {
    const added = 1 - plainNs / runs[at + 1].plainNs;
    // The shader's own code was there before the loop.
    const profiled = shareIn(slowed[at].pass, planted) - shareIn(usual.pass, planted) * (1 - added);
    return { name: planted.name, added, profiled, error: Math.abs(profiled - added) };
  });
  const errors = rows.map(({ error }) => error);
  const [meanError, worstError] = [sumOf(errors, (error) => error) / errors.length, Math.max(...errors)];
  const figures = { meanError, worstError, dormantVsPlain, timedVsPlain };
  const misses = Object.entries(TARGETS).flatMap(([name, limit]) =>
    figures[name as keyof typeof TARGETS] <= limit ? [] : name,
  );
  if (!usual.isPictureSame) misses.push("isPictureSame");
  return { program, plainNs, rows, ...figures, isPictureSame: usual.isPictureSame, misses };
}

function linesOf(result: Awaited<ReturnType<typeof judge>>): string[] {
  const beside = (name: keyof typeof TARGETS, format: (value: number) => string): string =>
    `${format(result[name])} (target: ${format(TARGETS[name])})`;
  return [
    `${result.program}, ${formatDuration(result.plainNs)} without a loop`,
    ...table(result.rows, [
      { title: "Loop in", cell: ({ name }) => name },
      figureColumn("Really added", ({ added }) => added, formatShare),
      figureColumn("Profiled", ({ profiled }) => profiled, formatShare),
      figureColumn("Error", ({ error }) => error, points),
    ]),
    `Error in points: mean ${beside("meanError", points)}, worst ${beside("worstError", points)}.`,
    `The pass takes ${beside("dormantVsPlain", ratio)} dormant, and ${beside("timedVsPlain", ratio)} timed and recorded.`,
    `The timed frame's picture ${result.isPictureSame ? "is the same" : "differs"}.`,
    "",
  ];
}

try {
  const results = [];
  for (const [program, cases] of groupBy(CASES, (planted) => planted.program))
    results.push(await judge(program, cases));
  if (options.json) printJson(results);
  else printLines(results.flatMap(linesOf));
  if (results.some(({ misses }) => misses.length > 0)) process.exitCode = 1;
} finally {
  if (!options.keep) rmSync(folder, { recursive: true, force: true });
}
