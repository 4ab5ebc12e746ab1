import { dirname, isAbsolute, join } from "node:path";
import { type Budget, readBudget } from "../analysis/budget/index.ts";
import { decodeText } from "../model/bytes.ts";
import { fileSource } from "./files.ts";

// More than a budget may hold, so that a capture given in its place is refused without being read whole.
const MOST_READ_BYTES = 8 << 20;

/** Reads a budget file. The baseline that it names comes back as a path from the working folder. */
export async function openBudget(path: string, rules: readonly string[]): Promise<Budget> {
  const budget = readBudget(decodeText(await fileSource(path).read(0, MOST_READ_BYTES)), path, rules);
  const { baseline } = budget;
  return baseline === undefined || isAbsolute(baseline)
    ? budget
    : { ...budget, baseline: join(dirname(path), baseline) };
}
