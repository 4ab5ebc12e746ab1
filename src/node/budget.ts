import { dirname, isAbsolute, join } from "node:path";
import { type CheckOptions, parseBudget } from "../library/check.ts";
import { decodeText } from "../model/bytes.ts";
import { fileSource, openFile } from "./files.ts";

// More than a budget may hold, so that a capture given in its place is refused without being read whole.
const MAX_READ_BYTES = 8 << 20;

/** Reads a budget file and opens its baseline, or the given one, as options for `check`. */
export async function openBudget(
  path: string,
  baselinePath?: string,
): Promise<Pick<CheckOptions, "budget" | "baseline">> {
  const budget = parseBudget(decodeText(await fileSource(path).read(0, MAX_READ_BYTES)), path);
  const named = budget.baseline;
  const chosenPath = baselinePath ?? (named && !isAbsolute(named) ? join(dirname(path), named) : named);
  return { budget, baseline: chosenPath === undefined ? undefined : await openFile(chosenPath) };
}
