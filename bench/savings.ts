// What `check --measure` says a fix will save, from a capture of the faulty program alone, against what it does save.
//
// Usage: npx tsx bench/savings.ts [--cases FILE] [--only PATTERN] [--size WxH] [--frames N] [--rounds N] [--jobs N] [--json]
//
// It tries each mistake of the example, and the cases of a JSON file: see `Case` in savings/cases.ts. It runs from the
// project's root, on a GPU if there is one and else on lavapipe, and fails if a prediction misses its target.
// On lavapipe, give `--jobs 1`: other work would slow what is being timed.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { toolchain } from "../scripts/toolchain.ts";
import type { Saving } from "../src/analysis/advisor/findings.ts";
import { printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { type CheckResult, check } from "../src/library/check.ts";
import { localGpu, openFile } from "../src/node/index.ts";
import {
  type Case,
  captureMiddleFrame,
  exampleCases,
  FIX_ARGUMENT,
  frameNs,
  run,
  structureBytes,
} from "./savings/cases.ts";
import { alone, takingTurns } from "./savings/gpu-lock.ts";

const MAX_ERROR = { example: 0.04, others: 0.05 };
/** A processor's times are too noisy for that. There, a change of this size must have the right sign. */
const MIN_SIGNED_CHANGE = 0.1;

const { values: options } = parseArgs({
  options: {
    cases: { type: "string" },
    only: { type: "string", default: "" },
    size: { type: "string", default: "1920x1080" },
    frames: { type: "string", default: "20" },
    rounds: { type: "string", default: "1" },
    jobs: { type: "string", default: String(Math.ceil(availableParallelism() / 2)) },
    json: { type: "boolean" },
    // For the processes that this script starts.
    check: { type: "string" },
    lock: { type: "string", default: "" },
  },
});

/** A case, and what is known of it so far. */
interface Trial extends Case {
  path: string;
  before?: number;
  after?: number;
  saving?: Saving;
  measurement?: CheckResult["measurement"];
  error?: string;
}

/** Several at a time. A trial that fails is left out from then on. */
async function forEach(trials: Trial[], step: (trial: Trial) => Promise<void>): Promise<void> {
  const waiting = trials.filter(({ error }) => !error);
  const work = async (): Promise<void> => {
    for (let trial = waiting.shift(); trial; trial = waiting.shift()) {
      try {
        await step(trial);
      } catch (error) {
        trial.error = String(error);
        printNote(`${trial.name}, ${trial.rule}: ${trial.error}`);
      }
    }
  };
  await Promise.all(Array.from({ length: Number(options.jobs) }, work));
}

const percent = (share?: number): string | undefined =>
  share === undefined ? undefined : `${(share * 100).toFixed(1)}%`;

async function runTrials(trials: Trial[], lockPath: string): Promise<void> {
  const times = new Map<string, Promise<number>>();
  async function bestNs(command: string[], { resource = "work", whenTimed = [] }: Case): Promise<number> {
    let best = Infinity;
    for (let round = 0; round < Number(options.rounds); round++)
      best = Math.min(best, await frameNs(alone(lockPath, [...command, ...whenTimed]), resource));
    return best;
  }
  /** Several cases may share a command. */
  function timeOnce(command: string[], trial: Trial): Promise<number> {
    const key = JSON.stringify([command, trial.resource]);
    const ns = times.get(key) ?? bestNs(command, trial);
    times.set(key, ns);
    return ns;
  }
  async function runFixed(trial: Trial): Promise<void> {
    const command = trial.fixed.map((word) =>
      word === FIX_ARGUMENT ? JSON.stringify(trial.saving?.whatIf) : word,
    );
    if (trial.resource === "memory") {
      await captureMiddleFrame(alone(lockPath, command), trial.frames, `${trial.path}.fixed`);
      trial.after = await structureBytes(`${trial.path}.fixed`);
    } else trial.after = await timeOnce(command, trial);
  }
  const needsFix = ({ fixed }: Case): boolean => fixed.includes(FIX_ARGUMENT);

  await forEach(trials, async (trial) => {
    const { faulty, frames, path, resource } = trial;
    await captureMiddleFrame(alone(lockPath, faulty), frames, path);
    trial.before = await (resource === "memory" ? structureBytes(path) : timeOnce(faulty, trial));
    if (!needsFix(trial)) await runFixed(trial);
    printNote(
      `${trial.name}, ${trial.rule}: ran, ${trial.before} before and ${trial.after ?? "not yet known"} after`,
    );
  });
  await forEach(trials, async (trial) => {
    const self = [process.execPath, ...process.execArgv, process.argv[1]];
    const result: CheckResult = JSON.parse(await run([...self, "--check", trial.path, "--lock", lockPath]));
    const { saving } = result.findings.find(({ rule }) => rule === trial.rule) ?? {};
    if (saving?.provenance !== "measured") throw new Error("check measured no saving.");
    Object.assign(trial, { saving, measurement: result.measurement });
    printNote(`${trial.name}, ${trial.rule}: check says ${percent(saving.share)}`);
  });
  await forEach(trials.filter(needsFix), runFixed);
}

/** Returns whether all met their target. */
function report(trials: Trial[]): boolean {
  const isSoftware = trials.some(({ measurement }) => measurement?.device.isSoftware);
  const rows = trials.map(({ name, rule, before, after, saving, measurement, error }) => {
    const real = before && after && 1 - after / before;
    const predicted = saving?.share;
    const isMet =
      real !== undefined &&
      predicted !== undefined &&
      (isSoftware
        ? Math.abs(real) <= MIN_SIGNED_CHANGE || Math.sign(predicted) === Math.sign(real)
        : Math.abs(predicted - real) <= MAX_ERROR[name === "example" ? "example" : "others"]);
    return { name, rule, real, predicted, isMet, before, after, saving, measurement, error };
  });
  if (options.json) printJson(rows);
  else
    printLines(
      table(rows, [
        { title: "Program", cell: ({ name }) => name },
        { title: "Fix", cell: ({ rule }) => rule },
        { title: "Real", align: "right", cell: ({ real }) => percent(real) },
        { title: "check", align: "right", cell: ({ predicted }) => percent(predicted) },
        { title: "From", align: "right", cell: ({ saving }) => percent(saving?.range?.low) },
        { title: "To", align: "right", cell: ({ saving }) => percent(saving?.range?.high) },
        { title: "Model", align: "right", cell: ({ saving }) => percent(saving?.modelledShare) },
        { title: "Target", cell: ({ isMet, error }) => (error ? "failed" : isMet ? "met" : "missed") },
      ]),
    );
  return rows.length > 0 && rows.every(({ isMet }) => isMet);
}

if (options.check) {
  printJson(await check(await openFile(options.check), { gpu: takingTurns(options.lock, localGpu()) }));
} else {
  Object.assign(process.env, toolchain({ allowGpu: true }).environment);
  const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
  try {
    const cases: Case[] = [
      ...exampleCases(options.size, Number(options.frames), join(folder, "picture.png")),
      ...(options.cases ? JSON.parse(readFileSync(options.cases, "utf8")) : []),
    ];
    const trials = cases
      .filter(({ name, rule }) => new RegExp(options.only).test(`${name} ${rule}`))
      .map((one, at): Trial => ({ ...one, path: join(folder, `${at}.rayscope`) }));
    await runTrials(trials, join(folder, "gpu.lock"));
    if (!report(trials)) process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
