import { dirname, isAbsolute, join } from "node:path";
import type { CheckReport } from "../analysis/advisor/findings.ts";
import { RULES } from "../analysis/advisor/rules/index.ts";
import { type BudgetReport, checkBudget, needsReplay, readBudget } from "../analysis/budget/index.ts";
import { profileCapture } from "../analysis/diff/profile.ts";
import type { TraversalOptions } from "../analysis/diff/traversal.ts";
import { decodeText } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import type { CaptureReplay } from "../replay/index.ts";
import { fileSource, openFile } from "./files.ts";
import { profileWithReplay } from "./profile.ts";

// More than a budget may hold, so that a capture given in its place is refused without being read whole.
const MAX_READ_BYTES = 8 << 20;

export interface OpenBudget {
  /** `report` is what the advisor found in the same capture. */
  check(
    capture: Capture,
    report: CheckReport,
    options: Pick<TraversalOptions, "onProgress"> & { replay: CaptureReplay },
  ): Promise<BudgetReport>;
}

/** Reads a budget and opens its baseline, so that a fault in either shows before any long work. */
export async function openBudget(path: string, baselinePath?: string): Promise<OpenBudget> {
  const text = decodeText(await fileSource(path).read(0, MAX_READ_BYTES));
  const budget = readBudget(
    text,
    path,
    RULES.map(({ id }) => id),
  );
  const named = budget.baseline;
  const chosenPath = baselinePath ?? (named && !isAbsolute(named) ? join(dirname(path), named) : named);
  const baselineCapture = chosenPath === undefined ? undefined : await openFile(chosenPath);
  const replays = needsReplay(budget);
  return {
    async check(capture, { findings, checked }, { replay, onProgress }) {
      const profile = await profileCapture(capture, { replay: replays ? replay : undefined, onProgress });
      const profileBaseline = replays ? profileWithReplay : profileCapture;
      const baseline = baselineCapture && (await profileBaseline(baselineCapture, { onProgress }));
      return checkBudget(budget, { profile, baseline, findings, checked });
    },
  };
}
