import { sumOf, sumValues } from "../../../../model/collections.ts";
import { transformAt } from "../../../../model/space.ts";
import { formatShare } from "../../../../model/units.ts";
import { mostTurned, previewSplit } from "../../../what-if/split.ts";
import type { Context, Version } from "../support/context.ts";
import { placements } from "../support/placements.ts";
import { costliestBlases, priceBlases, weightOf } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { agreeing, modelled, spanOf, titles } from "../support/wording.ts";

const MAX_AREA_LEFT = 0.5;
/** A box this empty counts by all that it touches, and not only by what a split saves. */
const NEARLY_EMPTY = 0.25;
/** Where more of the rays that enter a box end in it, they do not cross its empty part. */
const MAX_HIT_RATE = 0.5;

/** Absent where no ray enters them. */
function hitRateOf({ workload }: Context, blases: readonly Version[]): number | undefined {
  const costs = blases.flatMap(({ structure }) => workload.loadOf(structure)?.cost ?? []);
  const entries = sumOf(costs, (cost) => cost.instancesEntered);
  return entries > 0 ? sumOf(costs, (cost) => cost.finalHits) / entries : undefined;
}

export const emptyInstanceBox: Rule = {
  id: "empty-instance-box",
  summary: "An instance's box is mostly empty: its parts lie far apart, or it is long and turned",
  needs: ["scene"],
  yieldsTo: ["instance-overlap"],
  async find(context) {
    const layouts = await placements(context);
    const suspects = [];
    for (const blas of costliestBlases(context)) {
      if ((hitRateOf(context, [blas]) ?? 0) > MAX_HIT_RATE) continue;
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
      const partCounts = group.map(({ partCount }) => partCount);
      const areas = spanOf(
        group.map(({ areaShare }) => areaShare),
        (share) => formatShare(share, 0),
      );
      const hitRate = hitRateOf(context, group);
      const waste =
        hitRate === undefined ? "" : ` Only ${formatShare(hitRate)} of the rays that enter end there.`;
      return {
        message:
          `${agreeing(objects, "The box", "Each box")} of ${titles(objects)} is mostly empty: ${spanOf(partCounts)} boxes around ` +
          `its parts have ${areas} of its area.${waste}`,
        evidence: [
          modelled("parts", sumValues(partCounts)),
          ...(hitRate === undefined ? [] : [modelled("entries that end in its hit", hitRate, "share")]),
        ],
        fix: "Give each part a BLAS and an instance of its own. Parts that are alike can share one BLAS.",
        assetFix: "Separate the pieces that lie apart into meshes of their own.",
        touched: weightOf(
          context,
          group.filter((blas) => blas.areaShare <= NEARLY_EMPTY),
        ),
      };
    });
  },
};
