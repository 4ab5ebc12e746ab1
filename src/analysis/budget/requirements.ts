import { InputError } from "../../model/errors.ts";
import type { Warning } from "../../model/warnings.ts";
import { holdsOverhead } from "../diff/changes.ts";
import { FIGURES, type Source } from "../diff/figures.ts";
import type { Diff } from "../diff/index.ts";
import type { Sides } from "../diff/matching.ts";
import type { Conditions } from "../diff/profile.ts";
import { needsBaseline } from "./bounds.ts";
import { countsRays, mayLower, needsAllRays } from "./losses.ts";
import { isTime, type Limit, type LimitedFigure, unitOf } from "./read.ts";
import type { Subject } from "./subjects.ts";

const REMEDIES: Record<Source, string> = {
  rays: "It needs recorded rays",
  replay: "It needs recorded rays and structures",
  structures: "It needs structures, and for memory the size of each",
  builds: "It needs a capture of the program's builds",
  pipelines: "It needs a driver's statistics of the pipeline",
  shaders: "It needs a Vulkan capture, and for a share, a device with a shader clock",
  outcomes: "It needs recorded rays in both captures",
};

const MORE_FRAMES = "Capture a run of several frames, or limit work in place of time.";

const growsWithLaunches = (figure: LimitedFigure): boolean =>
  countsRays(figure) && figure !== "workPerRay" && figure !== "dispatchCount";

/** The warnings of a diff that leave a relative limit without meaning, and the figures that they spoil. */
const SPOILED_BY: Record<string, (figure: LimitedFigure) => boolean> = {
  "different-device": (figure) =>
    isTime(figure) || unitOf(figure) === "bytes" || figure === "vgprCount" || figure === "share",
  "different-size": growsWithLaunches,
  "different-scale": growsWithLaunches,
  "different-trees": (figure) => !isTime(figure) && FIGURES[figure].source === "replay",
  "different-frames": (figure) => !isTime(figure) && FIGURES[figure].source === "builds",
};

function requireWhole(
  figure: LimitedFigure,
  file: string,
  { lostRayCount, damaged }: Conditions,
  warnings: readonly Warning[] = [],
): void {
  if (damaged) throw new InputError(`${file} is damaged, so "${figure}" may be too low. Capture it again.`);
  if (lostRayCount > 0 && needsAllRays(figure)) {
    throw new InputError(
      `${file} lost rays, so "${figure}" is too low. Capture it with a larger --buffer-size.`,
    );
  }
  const gap = warnings.find((warning) => mayLower(warning, figure));
  if (gap) throw new InputError(`${file} is incomplete, so "${figure}" may be too low. ${gap.message}`);
}

/** `warnings` are each capture's own. */
export function requireComparable(
  { figure, bound }: Limit,
  diff: Diff,
  warnings: Partial<Sides<Warning[]>>,
): void {
  requireWhole(figure, "The capture", diff.after, warnings.after);
  if (!needsBaseline(bound) && figure !== "divergedLaunchCount") return;
  requireWhole(figure, "The baseline", diff.before, warnings.before);
  const spoiler = diff.warnings.find(({ code }) => SPOILED_BY[code]?.(figure));
  if (spoiler) throw new InputError(`"${figure}" cannot be held to the baseline. ${spoiler.message}`);
}

export function lackError({ scope, pattern, figure }: Limit, file: string): InputError {
  const owner = pattern === undefined ? "" : ` for the ${scope} "${pattern}"`;
  const remedy = isTime(figure)
    ? "It needs timed spans"
    : figure === "driverSteps"
      ? "It needs a driver's .rra"
      : REMEDIES[FIGURES[figure].source];
  return new InputError(
    `${file} has no "${figure}"${owner}. ${remedy}. Use another file, or remove the limit.`,
  );
}

export function requireSteady({ times }: Subject, { figure, bound }: Limit): void {
  const time = isTime(figure) ? times[figure] : undefined;
  if (time?.after && holdsOverhead(time.after)) {
    throw new InputError(
      `The capture has "${figure}" only with the cost of recording or compiling in it. ${MORE_FRAMES}`,
    );
  }
  if (needsBaseline(bound) && (time?.verdict === "disturbed" || time?.verdict === "too-few-frames")) {
    throw new InputError(
      `To compare "${figure}", each capture needs three frames that record no rays. ${MORE_FRAMES}`,
    );
  }
}
