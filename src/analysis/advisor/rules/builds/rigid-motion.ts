import { groupsOf } from "../../../../model/collections.ts";
import { buildSaving } from "../support/build-cost.ts";
import { movedMeshes } from "../support/motion.ts";
import type { Rule } from "../support/rule.ts";
import { countedBuilds, measured, rewrittenCulprits, titles } from "../support/wording.ts";

export const rigidMotion: Rule = {
  id: "rigid-motion",
  summary: "A BLAS is rewritten only to move rigid parts",
  needs: ["history"],
  async find(context) {
    const byStructure = groupsOf(await movedMeshes(context), ({ after }) => after.structure);
    const builds = byStructure
      .filter((moves) => moves.every(({ isRigid }) => isRigid))
      .flat()
      .map(({ after }) => after);
    if (builds.length === 0) return [];
    const objects = rewrittenCulprits(context, builds);
    return [
      {
        severity: "hint",
        message: `${countedBuilds(builds)} of ${titles(objects)} moved geometries without changing their shape.`,
        objects,
        evidence: [measured("builds and updates", builds.length)],
        fix: "Give each rigid part a static BLAS, and move it by its instance's transform.",
        saving: buildSaving(context, builds),
      },
    ];
  },
};
