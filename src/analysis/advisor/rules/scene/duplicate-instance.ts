import { sumOf } from "../../../../model/collections.ts";
import { capitalised } from "../../../../model/names.ts";
import { exactRepeats, placements } from "../support/placements.ts";
import { mayBeWorthPricing, severityOf } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { agreeing, instanceCulprit, measured, structureCulprit, titles } from "../support/wording.ts";

export const duplicateInstance: Rule = {
  id: "duplicate-instance",
  summary: "A BLAS is placed twice in the same spot",
  needs: ["scene"],
  yieldsTo: ["instance-overlap"],
  async find(context) {
    const { workload } = context;
    const observations: Observation[] = [];
    for (const { tlas, scene, placed } of await placements(context)) {
      const visible = placed.filter(({ instance, area }) => scene.instances.mask[instance] !== 0 && area > 0);
      const repeats = exactRepeats(scene, visible);
      if (repeats.length === 0) continue;
      const instances = repeats.map(({ instance }) => instance);
      const objects = instances.map((instance) => instanceCulprit(context, scene, instance));
      const cost = workload.shareOf(sumOf(repeats, ({ work }) => work));
      const saving = mayBeWorthPricing(cost)
        ? await workload.price({ kind: "drop", instances, tlas }, 0)
        : undefined;
      observations.push({
        severity: severityOf(saving, 0) ?? "hint",
        message: `${capitalised(titles(objects))} ${agreeing(objects, "has", "each have")} the BLAS, transform and mask of an earlier instance. Rays search both, and may hit either.`,
        subject: structureCulprit(context, context.versions[scene.tlasBuild]),
        objects,
        evidence: [measured("repeated instances", repeats.length)],
        fix: "Add each object to the TLAS once.",
        assetFix: "Delete the copy that lies on top of another.",
        cost,
        saving,
      });
    }
    return observations;
  },
};
