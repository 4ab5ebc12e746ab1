// Fits the model behind savings to what a driver measures, and judges it on scenes that were left out of the fit.
//
// Usage: npx tsx bench/model.ts [--fit FILE] [--left-out FILE]    fit and judge; by default the trials in bench/model/
//        npx tsx bench/model.ts --collect CAPTURE... > FILE       try changes to captures on this machine's GPU
//
// It fails if the ranges that rayscope ships hold fewer than 9 in 10 of the left-out trials.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { toolchain } from "../scripts/toolchain.ts";
import { WORK_WEIGHTS } from "../src/analysis/traversal/work.ts";
import { TIME_MODEL, type TimeModel } from "../src/analysis/what-if/estimate.ts";
import { printLines, table } from "../src/cli/terminal/output.ts";
import { openFile } from "../src/node/files.ts";
import { localGpu } from "../src/node/gpu.ts";
import { fitModel, fitWeights, judge, meanResidual } from "./model/fit.ts";
import { SHAPES, type Trial, tryChanges } from "./model/trials.ts";

const MIN_COVERAGE = 0.9;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    collect: { type: "boolean" },
    fit: { type: "string", default: fromRoot("bench/model/fit.jsonl") },
    "left-out": { type: "string", default: fromRoot("bench/model/left-out.jsonl") },
  },
});

function readTrials(path: string): Trial[] {
  return readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

async function collect(paths: string[]): Promise<void> {
  const gpu = localGpu({ environment: toolchain({ allowGpu: true }).environment });
  for (const path of paths) {
    const trials = await tryChanges(basename(path, ".rayscope"), await openFile(path), gpu);
    for (const trial of trials) console.log(JSON.stringify(trial));
  }
}

function report(fitted: Trial[], leftOut: Trial[]): void {
  const advised = leftOut.filter(({ isAdvised }) => isAdvised);
  const work: TimeModel = { ...TIME_MODEL, perRay: 0, weights: WORK_WEIGHTS };
  const rows = [
    { name: "Fitted on", ...judge(fitted, TIME_MODEL) },
    { name: "Left out", ...judge(leftOut, TIME_MODEL) },
    { name: "Left out, advised by check", ...judge(advised, TIME_MODEL) },
    { name: "Left out, by work alone", ...judge(leftOut, work) },
  ];
  const points = (share: number): string => (share * 100).toFixed(1);
  printLines([
    `A new fit: ${JSON.stringify(fitModel(fitted), (_, value) => (typeof value === "number" ? Number(value.toPrecision(2)) : value))}`,
    ...SHAPES.map(
      (shape, at) =>
        `With trees ${JSON.stringify(shape)} the fit's mean error is ${meanResidual(fitted, fitWeights(fitted, at), at).toFixed(3)}.`,
    ),
    ...table(rows, [
      { title: "The shipped model", cell: ({ name }) => name },
      { title: "In range", align: "right", cell: ({ coveredCount, count }) => `${coveredCount} of ${count}` },
      { title: "Median width", align: "right", cell: ({ medianWidth }) => points(medianWidth) },
      { title: "Mean error", align: "right", cell: ({ meanError }) => points(meanError) },
      {
        title: "Rank correlation",
        align: "right",
        cell: ({ rankCorrelation }) => rankCorrelation.toFixed(2),
      },
    ]),
  ]);
  if (rows[1].coveredCount < rows[1].count * MIN_COVERAGE) process.exitCode = 1;
}

if (options.collect) await collect(positionals);
else report(readTrials(options.fit), readTrials(options["left-out"]));
