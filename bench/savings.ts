// What `check --measure` says a fix will save, from a capture of the faulty program alone, against what it does save.
//
// Usage: npx tsx bench/savings.ts [--cases FILE] [--size WxH] [--frames N] [--rounds N] [--json]
//
// It tries each mistake of the example, or the cases of a JSON file: see `Case` in savings/cases.ts. It runs from the
// project's root, on a GPU if there is one and else on lavapipe, and fails if a prediction misses its target.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { toolchain } from "../scripts/toolchain.ts";
import { printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import type { CheckResult } from "../src/library/check.ts";
import {
  type Case,
  captureLastFrame,
  exampleCases,
  fixedCommand,
  rayscope,
  spending,
} from "./savings/cases.ts";

const MAX_ERROR = { example: 0.04, others: 0.05 };
/** A processor's times are too noisy for that. There, a change of this size must have the right sign. */
const MIN_SIGNED_CHANGE = 0.1;

const { values: options } = parseArgs({
  options: {
    cases: { type: "string" },
    size: { type: "string", default: "1920x1080" },
    frames: { type: "string", default: "20" },
    rounds: { type: "string", default: "1" },
    json: { type: "boolean" },
  },
});

Object.assign(process.env, toolchain({ allowGpu: true }).environment);
const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
const capturePath = join(folder, "case.rayscope");

interface Row extends Pick<Case, "name" | "rule"> {
  modelled?: number;
  predicted: number;
  real: number;
  isSoftware?: boolean;
}

async function tryCase(one: Case): Promise<Row> {
  const { name, rule, faulty, frames } = one;
  printNote(`${name}: ${rule}`);
  await captureLastFrame(faulty, frames, capturePath);
  const { findings, measurement }: CheckResult = JSON.parse(
    await rayscope("check", capturePath, "--measure", "--json"),
  );
  const finding = findings.find((found) => found.rule === rule);
  if (finding?.saving?.provenance !== "measured")
    throw new Error(`check measured no saving for ${rule} in ${name}.`);
  const { resource, share, modelledShare } = finding.saving;
  const best = [Infinity, Infinity];
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const [side, command] of [faulty, fixedCommand(one, finding)].entries())
      best[side] = Math.min(best[side], await spending(resource, command, one, capturePath));
  }
  return {
    name,
    rule,
    modelled: modelledShare,
    predicted: share,
    real: 1 - best[1] / best[0],
    isSoftware: measurement?.device.isSoftware,
  };
}

try {
  const cases: Case[] = options.cases
    ? JSON.parse(readFileSync(options.cases, "utf8"))
    : exampleCases(options.size, Number(options.frames), join(folder, "picture.png"));
  const rows: Row[] = [];
  for (const one of cases) rows.push(await tryCase(one));
  const isSoftware = rows.some((row) => row.isSoftware);
  const isMet = ({ predicted, real }: Row): boolean =>
    isSoftware
      ? Math.abs(real) <= MIN_SIGNED_CHANGE || Math.sign(predicted) === Math.sign(real)
      : Math.abs(predicted - real) <= MAX_ERROR[options.cases ? "others" : "example"];
  const percent = (share?: number): string | undefined =>
    share === undefined ? undefined : `${(share * 100).toFixed(1)}%`;
  if (options.json) printJson(rows);
  else
    printLines(
      table(rows, [
        { title: "Program", cell: ({ name }) => name },
        { title: "Fix", cell: ({ rule }) => rule },
        { title: "Real", align: "right", cell: ({ real }) => percent(real) },
        { title: "check", align: "right", cell: ({ predicted }) => percent(predicted) },
        { title: "Model", align: "right", cell: ({ modelled }) => percent(modelled) },
        { title: "Target", cell: (row) => (isMet(row) ? "met" : "missed") },
      ]),
    );
  if (!rows.every(isMet)) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
