// Compares the results of two runs, as of two drivers or two GPUs over a folder of captures.

import * as v from "valibot";
import { InputError } from "../model/errors.ts";
import { changeWithin } from "./statistics.ts";
import type { Quartiles, TimeChange } from "./types.ts";

const amount = v.pipe(v.number(), v.finite(), v.minValue(0));
const quartiles = v.object({ lowerNs: amount, upperNs: amount });
const costs = v.object({
  traceNs: amount,
  traceQuartiles: quartiles,
  buildNs: amount,
  buildQuartiles: quartiles,
  structureBytes: amount,
});
const result = v.object({
  file: v.optional(v.string()),
  device: v.object({ name: v.string(), driver: v.string() }),
  workload: v.string(),
  agreement: v.object({ compared: amount, agreed: amount }),
  before: costs,
  after: v.optional(costs),
});

/** The part of a `MeasureReport` that a comparison reads, with the name of its capture. */
export interface RunResult {
  file?: string;
  device: { name: string; driver: string };
  workload: string;
  agreement: { compared: number; agreed: number };
  before: RunCosts;
  after?: RunCosts;
}

interface RunCosts {
  traceNs: number;
  traceQuartiles: Quartiles;
  buildNs: number;
  buildQuartiles: Quartiles;
  structureBytes: number;
}

export interface Compared {
  baseline: number;
  current: number;
}

export interface CaptureComparison {
  file?: string;
  workload: string;
  traceNs: Compared & { change: TimeChange };
  buildNs: Compared & { change: TimeChange };
  structureBytes: Compared;
  /** Rays that did not end where the capture says. */
  disagreedCount: Compared;
}

export interface RunComparison {
  provenance: "measured";
  devices: { baseline: string[]; current: string[] };
  captures: CaptureComparison[];
  /** The geometric mean of current over baseline trace time. Absent where no capture is in both. */
  traceRatio?: number;
  /** Captures whose rays, structures or what-ifs the other run lacks. */
  unmatched: { baseline: string[]; current: string[] };
}

/** Two runs differ by more than two rounds of one: each has its own allocations, trees and clocks. */
const RUN_NOISE_SHARE = 0.01;

/** Reads what `measure` wrote with `--output` or `--json`. Errors call it by `name`. */
export function parseRun(text: string, name = "run"): RunResult[] {
  const refuse = (reason: string): never => {
    throw new InputError(`${name}: it is not a result of \`rayscope measure --output\`: ${reason}.`);
  };
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    refuse((error as Error).message);
  }
  const parsed = v.safeParse(v.array(result), [value].flat());
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  return refuse(`${v.getDotPath(issue)?.replace(/^\d+\.?/, "") || "an entry"} is missing or invalid`);
}

/** Unpaired samples: a time has changed where the interquartile ranges lie apart. */
function compareTimes(
  [baseline, old]: [number, Quartiles],
  [current, now]: [number, Quartiles],
): Compared & { change: TimeChange } {
  const [lowNs, highNs] = [now.lowerNs - old.upperNs, now.upperNs - old.lowerNs];
  return {
    baseline,
    current,
    change: changeWithin(current - baseline, lowNs, highNs, baseline * RUN_NOISE_SHARE),
  };
}

function compareCapture(baseline: RunResult, current: RunResult): CaptureComparison {
  const [old, now] = [baseline, current].map(({ before, after }) => after ?? before);
  const disagreed = ({ agreement }: RunResult): number => agreement.compared - agreement.agreed;
  return {
    file: current.file ?? baseline.file,
    workload: current.workload,
    traceNs: compareTimes([old.traceNs, old.traceQuartiles], [now.traceNs, now.traceQuartiles]),
    buildNs: compareTimes([old.buildNs, old.buildQuartiles], [now.buildNs, now.buildQuartiles]),
    structureBytes: { baseline: old.structureBytes, current: now.structureBytes },
    disagreedCount: { baseline: disagreed(baseline), current: disagreed(current) },
  };
}

/** Captures are matched by what they hold, whatever their names. With what-ifs, the changed frames are compared. */
export function compareRuns(baseline: readonly RunResult[], current: readonly RunResult[]): RunComparison {
  const partnerIn = (run: readonly RunResult[], { workload }: RunResult): RunResult | undefined =>
    run.find((other) => other.workload === workload);
  const captures = current.flatMap((now) => {
    const old = partnerIn(baseline, now);
    return old ? compareCapture(old, now) : [];
  });
  const devicesOf = (run: readonly RunResult[]): string[] => [
    ...new Set(run.map(({ device }) => `${device.name}, ${device.driver}`)),
  ];
  const onlyIn = (run: readonly RunResult[], other: readonly RunResult[]): string[] =>
    run.filter((one) => !partnerIn(other, one)).map(({ file, workload }) => file ?? workload);
  const logs = captures
    .map(({ traceNs }) => Math.log(traceNs.current / traceNs.baseline))
    .filter(Number.isFinite);
  return {
    provenance: "measured",
    devices: { baseline: devicesOf(baseline), current: devicesOf(current) },
    captures,
    traceRatio: logs.length > 0 ? Math.exp(logs.reduce((sum, log) => sum + log) / logs.length) : undefined,
    unmatched: { baseline: onlyIn(baseline, current), current: onlyIn(current, baseline) },
  };
}
