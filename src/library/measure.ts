import type { Finding } from "../analysis/advisor/findings.ts";
import type { WhatIf } from "../analysis/what-if/types.ts";
import { chooseDriverWhatIfs, type NamedDriverWhatIfs } from "../measure/choose.ts";
import { measureFix } from "../measure/findings.ts";
import { measureEach } from "../measure/index.ts";
import type { Gpu } from "../measure/runner.ts";
import { fixOf } from "../measure/savings.ts";
import { MIN_ROUNDS } from "../measure/statistics.ts";
import type { DriverWhatIf, MeasuredFix, MeasuredWhatIf, MeasureReport } from "../measure/types.ts";
import type { Capture, CaptureTables } from "../model/capture.ts";
import type { DispatchIndex } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import { checkChoices, chooseWhatIfs, type NamedWhatIfs } from "./what-if.ts";
import { type WorkOptions, withReplay } from "./work.ts";

export { describeChange } from "../measure/choose.ts";
export { compareRuns, parseRun } from "../measure/compare.ts";
export { NoDeviceError } from "../measure/runner.ts";
export { measuredSaving } from "../measure/savings.ts";

export interface MeasureOptions extends Pick<WorkOptions, "onProgress"> {
  /** From `localGpu` in `rayscope/node`. */
  gpu: Gpu;
  /** Applied together, and traced in turns with the unchanged frame. */
  changes?: readonly (WhatIf | DriverWhatIf)[];
  /** Measures only this dispatch. */
  dispatch?: DispatchIndex;
  /** How often each side is traced. By default as often as fits in about two seconds, from 7 to 41. */
  rounds?: number;
}

/** As `chooseWhatIfs`, with the changes that only `measure` can try. */
export async function chooseChanges(
  capture: Capture,
  named: NamedWhatIfs & NamedDriverWhatIfs,
): Promise<(WhatIf | DriverWhatIf)[]> {
  return [...(await chooseWhatIfs(capture, named)), ...(await chooseDriverWhatIfs(capture, named))];
}

const hasRays = ({ dispatches }: CaptureTables): boolean => dispatches.some(({ rayCount }) => rayCount > 0);

function measurable(change: WhatIf | DriverWhatIf): MeasuredWhatIf {
  if (change.kind !== "reshape") return change;
  throw new InputError("A driver chooses the shape of its trees. Only replay can try another.");
}

/** Builds the capture's structures on a GPU and traces its rays there, with and without some changes. */
export async function measure(capture: Capture, options: MeasureOptions): Promise<MeasureReport> {
  const { gpu, changes = [], dispatch, rounds, onProgress } = options;
  if (!hasRays(capture)) {
    throw new InputError("it holds no rays to measure. Record some with `rayscope capture`.");
  }
  if (rounds !== undefined && !(Number.isInteger(rounds) && rounds >= MIN_ROUNDS)) {
    throw new InputError(`rounds must be a whole number, ${MIN_ROUNDS} or more, not ${rounds}.`);
  }
  checkChoices(capture, changes, dispatch);
  const scope = { dispatches: dispatch === undefined ? undefined : [dispatch], rounds, onProgress };
  const [report] = await withReplay(capture, {}, (replay) =>
    measureEach(capture, replay, gpu, [changes.map(measurable)], scope),
  );
  return report;
}

/** Whether a driver can try the finding's fix. */
export function isMeasurable(tables: CaptureTables, finding: Finding): boolean {
  return hasRays(tables) && fixOf(finding) !== undefined;
}

/** Measures the fix of one finding of `check`. */
export async function measureFinding(
  capture: Capture,
  finding: Finding,
  options: Pick<MeasureOptions, "gpu" | "onProgress">,
): Promise<MeasuredFix> {
  const fix = hasRays(capture) && fixOf(finding);
  if (!fix) throw new InputError(`A driver cannot try the fix of ${finding.id}.`);
  return withReplay(capture, {}, (replay) => measureFix(capture, replay, fix, options));
}
