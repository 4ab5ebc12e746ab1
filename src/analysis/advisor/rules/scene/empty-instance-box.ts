import { transformAt } from "../../../../model/space.ts";
import { formatShare } from "../../../../model/units.ts";
import { mostTurned, previewSplit } from "../../../what-if/split.ts";
import { placements } from "../support/placements.ts";
import { costliestBlases, priceBlases, weightOf } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { modelled, titles } from "../support/wording.ts";

const MAX_AREA_LEFT = 0.5;
/** A box this empty counts by all that it touches, and not only by what a split saves. */
const NEARLY_EMPTY = 0.25;

export const emptyInstanceBox: Rule = {
  id: "empty-instance-box",
  summary: "An instance's box is mostly empty: its parts lie far apart, or it is long and turned",
  needs: ["scene"],
  yieldsTo: ["instance-overlap"],
  async find(context) {
    const layouts = await placements(context);
    const suspects = [];
    for (const blas of costliestBlases(context)) {
      const transforms = layouts.flatMap(({ scene, placed }) =>
        placed
          .filter((one) => one.blas.structure === blas.structure)
          .map(({ instance }) => transformAt(scene.instances.transform, instance)),
      );
      if (transforms.length === 0) continue;
      const preview = previewSplit(await context.capture.readGeometry(blas.index), mostTurned(transforms));
      if (preview.areaShare <= MAX_AREA_LEFT) suspects.push({ ...blas, ...preview });
    }
    return priceBlases(context, "split", suspects, (group, objects) => {
      const [{ partCount, areaShare, structure }] = group;
      const cost = context.workload.loadOf(structure)?.cost;
      const hitRate = cost?.instancesEntered
        ? [modelled("entries that end in its hit", cost.finalHits / cost.instancesEntered, "share")]
        : [];
      return {
        message:
          `The box of ${titles(objects)} is mostly empty: ${partCount} boxes around its parts have ` +
          `${formatShare(areaShare, 0)} of its area. Many rays enter it for nothing.`,
        evidence: [modelled("parts", partCount), modelled("their box area", areaShare, "share"), ...hitRate],
        fix: "Give each part a BLAS and an instance of its own. Parts that are alike can share one BLAS.",
        touched: weightOf(
          context,
          group.filter((blas) => blas.areaShare <= NEARLY_EMPTY),
        ),
      };
    });
  },
};
