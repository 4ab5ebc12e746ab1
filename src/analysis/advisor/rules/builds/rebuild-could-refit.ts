import { sumOf } from "../../../../model/collections.ts";
import { formatShare } from "../../../../model/units.ts";
import { buildSaving, buildWork } from "../support/build-cost.ts";
import { movedMeshes } from "../support/motion.ts";
import type { Rule } from "../support/rule.ts";
import { measured, rewrittenCulprits, titles } from "../support/wording.ts";

const SLIGHT_MOTION = 0.05;
const MIN_BUILDS = 3;

export const rebuildCouldRefit: Rule = {
  id: "rebuild-could-refit",
  summary: "A mesh that deforms a little is rebuilt each time",
  needs: ["history"],
  yieldsTo: ["rigid-motion"],
  async find(context) {
    const slight = (await movedMeshes(context)).filter(({ after, distanceShare }) => {
      const { builds, updates } = context.writesTo(after.structure);
      return distanceShare <= SLIGHT_MOTION && builds >= MIN_BUILDS && updates === 0;
    });
    if (slight.length === 0) return [];
    const builds = slight.map(({ after }) => after);
    const objects = rewrittenCulprits(context, builds);
    const furthest = slight.reduce((most, { distanceShare }) => Math.max(most, distanceShare), 0);
    const refitWork = sumOf(builds, (build) => buildWork({ ...build, kind: "update" }));
    return [
      {
        severity: "hint",
        message: `Each change to ${titles(objects)} is a full build, though the triangles stay and no vertex moves further than ${formatShare(furthest)} of the mesh's size.`,
        objects,
        evidence: [measured("furthest move", furthest, "share")],
        fix: "Allow updates and refit it, with a full build now and then.",
        saving: buildSaving(context, builds, 1 - refitWork / sumOf(builds, buildWork)),
      },
    ];
  },
};
