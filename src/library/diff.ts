import { atScale, commonScale } from "../analysis/diff/common-scale.ts";
import { type Diff, diffProfiles, type Profile, profileCapture, withRays } from "../analysis/diff/index.ts";
import type { Sides } from "../analysis/diff/matching.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";
import { inPhase, type WorkOptions, withReplay } from "./work.ts";

export { outcomesPng } from "../export/outcomes.ts";

export interface DiffOptions extends WorkOptions {
  /** False leaves out the modelled figures and the comparison of rays, which is much faster. */
  replay?: boolean;
  /** Adds `outcomes.map`, which `outcomesPng` paints. */
  map?: boolean;
  /** What warnings call the two captures. By default "before" and "after". */
  names?: readonly [string, string];
}

// The diff says these in its own words: in a warning, or beside each time.
const RESTATED_WARNINGS = ["rays-lost", "cold-frame"];

function figuresOf(capture: Capture, options: DiffOptions): Promise<Profile> {
  return withReplay(capture, options, (replay) =>
    profileCapture(capture, { ...options, replay: options.replay === false ? undefined : replay }),
  );
}

function namedWarnings({ warnings }: Capture, name: string): Warning[] {
  return warnings
    .filter(({ code }) => !RESTATED_WARNINGS.includes(code))
    .map((warning) => ({ ...warning, message: `${name}: ${warning.message}` }));
}

/** Adds how rays differ. Trees are built only where some shadow ray's occluder needs a name. */
export function compareRays(figures: Diff, captures: Sides<Capture>, options: DiffOptions): Promise<Diff> {
  const { pool, onProgress, map: withMap } = options;
  return withReplay(captures.before, { pool }, (before) =>
    withReplay(captures.after, { pool }, (after) =>
      withRays(figures, captures, { replays: { before, after }, withMap, onProgress }),
    ),
  );
}

/** What changed between two captures, and which object caused it. */
export async function diff(before: Capture, after: Capture, options: DiffOptions = {}): Promise<Diff> {
  const { names = ["before", "after"], replay = true } = options;
  const scale = commonScale({ before, after });
  const captures = scale
    ? { before: await atScale(before, scale), after: await atScale(after, scale) }
    : { before, after };
  const figures = diffProfiles(
    await figuresOf(captures.before, inPhase("Replaying 1 of 2", options)),
    await figuresOf(captures.after, inPhase("Replaying 2 of 2", options)),
  );
  const result = replay ? await compareRays(figures, captures, inPhase("Comparing rays", options)) : figures;
  if (scale) {
    const message = `The resolution scales differ, so rays and work are of the launches that both kept, as with --scale ${scale}.`;
    result.warnings.push({ code: "different-scale", message });
  }
  result.warnings.push(...namedWarnings(before, names[0]), ...namedWarnings(after, names[1]));
  return result;
}
