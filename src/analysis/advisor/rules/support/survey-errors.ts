import { formatCount } from "../../../../model/units.ts";
import type { Context } from "./context.ts";
import type { Observation } from "./rule.ts";
import { byFix, type Case, structureCulprit } from "./wording.ts";

/** One error for all BLAS versions in which the survey found primitives with a fault. */
export async function surveyErrors(
  context: Context,
  kind: "partlyNan" | "inverted",
  { fault, fix }: Omit<Case, "object">,
): Promise<Observation[]> {
  const cases: Case[] = [];
  for (const blas of context.versions) {
    const isCopy = blas.kind === "copy" || blas.kind === "compact";
    // The fault of a copy is reported on its source, where the capture has that.
    if (blas.type !== "blas" || (isCopy && blas.source !== undefined)) continue;
    const { count, geometry, primitive } = (await context.survey(blas))[kind];
    if (count === 0) continue;
    cases.push({
      object: { ...structureCulprit(context, blas), geometry, primitive },
      fault: `has primitives ${fault}: ${formatCount(count)}, from primitive ${primitive} of geometry ${geometry}`,
      fix,
    });
  }
  return byFix("error", cases);
}
