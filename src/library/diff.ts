import { type Diff, diffProfiles, type Profile, profileCapture } from "../analysis/diff/index.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";
import { inPhase, type WorkOptions, withReplay } from "./work.ts";

export interface DiffOptions extends WorkOptions {
  /** False leaves out the modelled figures, which is much faster. */
  replay?: boolean;
  /** What warnings call the two captures. By default "before" and "after". */
  names?: readonly [string, string];
}

// The diff says these in its own words: in a warning, or beside each time.
const RESTATED_WARNINGS = ["rays-lost", "cold-frame"];

/** All that a diff or a budget needs of one capture. */
export function figuresOf(capture: Capture, options: DiffOptions): Promise<Profile> {
  return withReplay(capture, options, (replay) =>
    profileCapture(capture, { ...options, replay: options.replay === false ? undefined : replay }),
  );
}

function namedWarnings({ warnings }: Capture, name: string): Warning[] {
  return warnings
    .filter(({ code }) => !RESTATED_WARNINGS.includes(code))
    .map((warning) => ({ ...warning, message: `${name}: ${warning.message}` }));
}

/** What changed between two captures, and which object caused it. */
export async function diff(before: Capture, after: Capture, options: DiffOptions = {}): Promise<Diff> {
  const { names = ["before", "after"] } = options;
  const result = diffProfiles(
    await figuresOf(before, inPhase("Replaying 1 of 2", options)),
    await figuresOf(after, inPhase("Replaying 2 of 2", options)),
  );
  result.warnings.push(...namedWarnings(before, names[0]), ...namedWarnings(after, names[1]));
  return result;
}
