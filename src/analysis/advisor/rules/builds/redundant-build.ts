import { groupsOf, lastAtOrBelow, sumOf } from "../../../../model/collections.ts";
import { buildSaving, buildWork, rewrites } from "../support/build-cost.ts";
import type { Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { countedBuilds, measured, structureCulprit, titles } from "../support/wording.ts";

const WARNING_SHARE_OF_BUILDS = 0.1;
const WARNING_SHARE_OF_PRIMITIVES = 0.05;

function repeatsInput(before: Version, after: Version): boolean {
  // A full build after updates renews the tree, though the input is the same.
  const renews = after.kind === "build" && (before.updateCount ?? 0) > 0;
  return after.contentHash === before.contentHash && after.flags === before.flags && !renews;
}

export const redundantBuild: Rule = {
  id: "redundant-build",
  summary: "A structure is built or updated again from unchanged input",
  needs: ["history"],
  find(context) {
    const blasWrites = context.versions
      .flatMap(({ type, sequence }) => (type === "blas" ? sequence : []))
      .sort((a, b) => a - b);
    const nextBlasWrite = ({ sequence }: Version): number =>
      blasWrites[lastAtOrBelow(blasWrites, sequence, (write) => write) + 1] ?? Infinity;
    const repeats = rewrites(context)
      .filter(({ before, after }) => repeatsInput(before, after))
      .filter(({ before, after }) => after.type === "blas" || nextBlasWrite(before) >= after.sequence)
      .map(({ after }) => after);
    return groupsOf(repeats, ({ type }) => type).map((builds) => {
      const structures = groupsOf(builds, ({ structure }) => structure).sort(
        (a, b) => sumOf(b, buildWork) - sumOf(a, buildWork),
      );
      const objects = structures.map(([first]) => structureCulprit(context, first));
      const primitives = sumOf(builds, (build) => build.primitiveCount);
      const saving = buildSaving(context, builds);
      // Building the TLAS in every frame is sound practice, even if some frames move nothing.
      const isLarge =
        builds[0].type === "blas" &&
        saving.share >= WARNING_SHARE_OF_BUILDS &&
        primitives >= context.primitiveCount * WARNING_SHARE_OF_PRIMITIVES;
      return {
        severity: isLarge ? "warning" : "hint",
        message: `${countedBuilds(builds)} of ${titles(objects)} had the same input as the one before, and so changed nothing.`,
        subject: builds[0].type,
        objects,
        evidence: [
          measured("needless builds", builds.length),
          measured("primitives built in them", primitives),
        ],
        fix: "Keep a flag that says when its input has changed, and build only then.",
        saving,
      };
    });
  },
};
