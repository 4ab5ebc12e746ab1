// The limit on launches that end differently than in the baseline.

import { InputError } from "../../model/errors.ts";
import type { Diff } from "../diff/index.ts";
import { SIDES } from "../diff/matching.ts";
import { holds } from "./bounds.ts";
import type { LimitResult } from "./limit-result.ts";
import type { Limit } from "./read.ts";
import { lackError } from "./requirements.ts";

const UNCOMPARED = {
  "different-size": "has another size or scale than in the baseline. Capture both alike",
  "different-view": "has another view than in the baseline. Capture both from one place",
  incomplete:
    "lacks rays in one of the captures. Capture it again, with a larger --buffer-size or fewer launches",
  "too-large": "has too many launches to compare. Capture both with --scale",
};

export function limitDivergence({ line, scope, figure, bound }: Limit, diff: Diff | undefined): LimitResult {
  if (!diff)
    throw new InputError(`"${figure}" needs a baseline. Name a capture with "baseline" or --baseline.`);
  if (!diff.outcomes) throw lackError({ line, scope, figure, bound }, "The pair of captures");
  const { divergedLaunchCount: value, launchCount, causes, skipped, unpaired } = diff.outcomes;
  if (skipped.length > 0) {
    const [{ dispatches, reason }] = skipped;
    throw new InputError(
      `"${figure}" cannot be counted: dispatch ${dispatches.after} ${UNCOMPARED[reason]}.`,
    );
  }
  const side = SIDES.find((one) => unpaired[one].length > 0);
  if (side) {
    throw new InputError(
      `"${figure}" cannot be counted: dispatch ${unpaired[side][0]} of the ${side === "before" ? "baseline" : "capture"} ` +
        "has no counterpart with rays. If a pass was meant to come or go, capture the baseline again.",
    );
  }
  const { kind, comparison, amount, text } = bound;
  const threshold = kind === "total-share" ? amount * launchCount : amount;
  const status = holds(value, comparison, threshold) ? "kept" : "broken";
  const reason = status === "broken" ? causes[0]?.message : undefined;
  return {
    line,
    scope,
    figure,
    unit: "count",
    provenance: "measured",
    limit: text,
    value,
    comparison,
    threshold,
    status,
    reason,
  };
}
