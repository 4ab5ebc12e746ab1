// What `check` says a fix will save, against what it does save, for the mistakes that the example can plant.
//
// Usage: npx tsx bench/savings.ts [model | measure] [--model FILE] [--json] [--size WxH] [--triangles N]
//                                 [--samples N] [--frames N] [--rounds N] [--vendor NAME] [--cpu-time]
//
// `model` captures and checks each variant, and prints JSON. `measure` times the variants, and takes the
// model from `--model FILE`. Without either it does both. It runs from the project's root, on a GPU if
// there is one and else on lavapipe.
// `--vendor` is passed to `check`, for a model that is made on another device than the one measured.
// `--cpu-time` is for lavapipe on a busy Linux machine, whose timestamps include the waits for a core.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { toolchain } from "../scripts/toolchain.ts";
import type { CheckReport, Resource } from "../src/analysis/advisor/findings.ts";
import { heading, printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { formatShare } from "../src/model/units.ts";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string" },
    size: { type: "string", default: "1920x1080" },
    triangles: { type: "string", default: "60000" },
    samples: { type: "string", default: "1" },
    frames: { type: "string", default: "60" },
    rounds: { type: "string", default: "3" },
    vendor: { type: "string" },
    "cpu-time": { type: "boolean" },
    json: { type: "boolean" },
  },
});

Object.assign(process.env, toolchain({ allowGpu: true }).environment);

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
// Shares of work hardly depend on the resolution, and sizes not at all.
const MODEL_SIZE = "256x144";
const SIZES_SIZE = "16x9";

interface Modelled {
  mistake: string;
  /** Of its finding in the report, from 1. */
  rank: number;
  resource: Resource;
  modelled: number;
  margin?: number;
}

interface Times {
  device: string;
  frames: { buildNs: number; traceNs: number }[];
}

const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const capturePath = join(folder, "variant.rayscope");

function run(program: string, args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${error ?? stderr}`);
  return stdout;
}

const rayscope = (...args: string[]): string => run(process.execPath, ["dist/cli/main.js", ...args]);
const EXAMPLE = "build/programs/path-tracer";

function exampleArguments(mistake: string | undefined, size: string): string[] {
  const scene = ["--triangles", options.triangles, "--samples", options.samples, "--size", size];
  return [...scene, "--output", join(folder, "out.png"), ...(mistake ? ["--mistake", mistake] : [])];
}

function capture(mistake: string | undefined, size: string): string {
  rayscope("capture", "-o", capturePath, "--", EXAMPLE, ...exampleArguments(mistake, size));
  return capturePath;
}

function model(mistake: string): Modelled {
  printNote(`modelling ${mistake}`);
  const vendor = options.vendor ? ["--vendor", options.vendor] : [];
  const { findings }: CheckReport = JSON.parse(
    rayscope("check", capture(mistake, MODEL_SIZE), ...vendor, "--json"),
  );
  const position = findings.findIndex(({ rule }) => rule === mistake);
  const saving = findings[position]?.saving;
  if (!saving) throw new Error(`check gives no saving for ${mistake}.`);
  return {
    mistake,
    rank: position + 1,
    resource: saving.resource,
    modelled: saving.share,
    margin: saving.margin,
  };
}

function structureBytes(mistake?: string): number {
  return JSON.parse(rayscope("info", capture(mistake, SIZES_SIZE), "--json")).summary.structureBytes;
}

/** User and system time of the children that have ended, from fields 16 and 17 in hundredths of a second. */
function childrenCpuNs(): number {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 1e7;
}

/** The CPU time of `--samples` samples: that of a run with one more, less that of a run with only one. */
function traceCpuNs(mistake: string | undefined): number {
  const [few, many] = [1, Number(options.samples) + 1].map((samples) => {
    const startNs = childrenCpuNs();
    run(EXAMPLE, [...exampleArguments(mistake, options.size), "--samples", String(samples)]);
    return childrenCpuNs() - startNs;
  });
  return many - few;
}

/** The variants take turns, and each is given its best frame. The first of a run may compile shaders. */
function timeVariants(mistakes: (string | undefined)[]): { device: string; best: Times["frames"] } {
  const best = mistakes.map(() => ({ buildNs: Infinity, traceNs: Infinity }));
  let device = "";
  for (let round = 1; round <= Number(options.rounds); round++) {
    printNote(`timing, round ${round}`);
    for (const [index, mistake] of mistakes.entries()) {
      const timing = [
        "--frames",
        options.frames,
        "--no-present",
        "--times",
        ...(options["cpu-time"] ? ["--samples", "1"] : []),
      ];
      const times: Times = JSON.parse(run(EXAMPLE, [...exampleArguments(mistake, options.size), ...timing]));
      const frames = times.frames.slice(1);
      const traces = options["cpu-time"] ? [traceCpuNs(mistake)] : frames.map(({ traceNs }) => traceNs);
      device = times.device;
      best[index] = {
        buildNs: Math.min(best[index].buildNs, ...frames.map(({ buildNs }) => buildNs)),
        traceNs: Math.min(best[index].traceNs, ...traces),
      };
    }
  }
  return { device, best };
}

/** Spearman's coefficient. Equal values share the mean of their ranks. */
function rankCorrelation(rows: { modelled: number; measured: number }[]): number {
  const centredRanks = (values: number[]): number[] =>
    values.map((value) => values.reduce((sum, other) => sum + Math.sign(value - other), 0));
  const a = centredRanks(rows.map(({ modelled }) => modelled));
  const b = centredRanks(rows.map(({ measured }) => measured));
  const dot = (x: number[], y: number[]): number => x.reduce((sum, value, at) => sum + value * y[at], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

function measure(models: Modelled[]): void {
  const timed = [
    undefined,
    ...models.filter(({ resource }) => resource !== "memory").map(({ mistake }) => mistake),
  ];
  const { device, best } = timeVariants(timed);
  const fixedBytes = structureBytes();
  const rows = models.map((row) => {
    const field = row.resource === "work" ? "traceNs" : "buildNs";
    const [planted, fixed] =
      row.resource === "memory"
        ? [structureBytes(row.mistake), fixedBytes]
        : [best[timed.indexOf(row.mistake)][field], best[0][field]];
    return { ...row, planted, fixed, measured: 1 - fixed / planted };
  });
  const correlation = {
    all: rankCorrelation(rows),
    work: rankCorrelation(rows.filter(({ resource }) => resource === "work")),
  };
  if (options.json) {
    printJson({ device, options, rows, correlation });
    return;
  }
  printLines([
    heading("Saving of each fix", `${device}, ${options.size}, ${options.triangles} triangles`),
    ...table(rows, [
      { title: "Mistake", cell: ({ mistake }) => mistake },
      { title: "Rank", align: "right", cell: ({ rank }) => String(rank) },
      {
        title: "Of",
        cell: ({ resource }) => ({ work: "trace time", build: "build time", memory: "memory" })[resource],
      },
      { title: "Modelled", align: "right", cell: ({ modelled }) => formatShare(modelled) },
      { title: "Measured", align: "right", cell: ({ measured }) => formatShare(measured) },
    ]),
    `Rank correlation: ${correlation.all.toFixed(2)} over all, ${correlation.work.toFixed(2)} over trace time.`,
  ]);
}

try {
  const models: Modelled[] = options.model
    ? JSON.parse(readFileSync(options.model, "utf8"))
    : MISTAKES.map(model);
  if (positionals[0] === "model") printJson(models);
  else measure(models);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
