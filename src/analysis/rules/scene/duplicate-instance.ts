import { transformAt } from "../../what-if/space.ts";
import { placements } from "../support/placements.ts";
import { gravity, mayBeWorthPricing } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { groupBy, instanceCulprit, measured, sumOf, titles } from "../support/wording.ts";

export const duplicateInstance: Rule = {
  id: "duplicate-instance",
  summary: "A BLAS is placed twice in the same spot",
  needs: ["scene"],
  async find(context) {
    const { workload } = context;
    const observations: Observation[] = [];
    for (const { tlas, scene, placed } of await placements(context)) {
      const { transform, mask, flags } = scene.instances;
      const visible = placed.filter(({ instance, area }) => mask[instance] !== 0 && area > 0);
      const repeats = groupBy(visible, ({ blas, box }) => blas.index + box[0] + 3 * box[1] + 7 * box[2])
        .filter(({ length }) => length > 1)
        .flatMap((near) =>
          groupBy(
            near,
            ({ instance, blas }) =>
              `${blas.index} ${mask[instance]} ${flags[instance]} ${transformAt(transform, instance)}`,
          ),
        )
        .flatMap((equal) => equal.sort((a, b) => a.instance - b.instance).slice(1));
      if (repeats.length === 0) continue;
      const instances = repeats.map(({ instance }) => instance);
      const objects = instances.map((instance) => instanceCulprit(context, scene, instance));
      const cost = workload.shareOf(sumOf(repeats, ({ work }) => work));
      const saving = mayBeWorthPricing(cost)
        ? await workload.price({ kind: "drop", instances, tlas }, 0)
        : undefined;
      observations.push({
        severity: gravity(saving, 0) ?? "hint",
        message: `An earlier instance has the same BLAS, transform and mask as ${titles(objects)}. Rays search both, and may hit either.`,
        objects,
        evidence: [measured("repeated instances", repeats.length)],
        fix: "Add each object to the TLAS once.",
        cost,
        saving,
      });
    }
    return observations;
  },
};
