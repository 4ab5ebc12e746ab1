import { sumOf } from "../../../../model/collections.ts";
import { launchCount } from "../../../../model/dispatches.ts";
import { Memory } from "../support/memory.ts";
import type { Rule } from "../support/rule.ts";
import { measured, structureCulprit, titles } from "../support/wording.ts";
import { tracedRayCount } from "../support/workload.ts";

const MIN_PRIMITIVES = 10_000;
/** A mesh is too fine for its place where it has this many primitives for each ray that enters it. */
const PRIMITIVES_PER_ENTRY = 20;
const MIN_MEMORY = 0.1;
// A thumbnail of a scene leaves every mesh too fine.
const MIN_LAUNCHES = 256 * 256;

export const unseenDetail: Rule = {
  id: "unseen-detail",
  summary: "A dense mesh takes much memory, and few rays reach it",
  needs: ["scene", "rays", "replay"],
  find(context) {
    const { workload, capture } = context;
    if (!workload.experiment || !capture.dispatches.some(({ size }) => launchCount(size) >= MIN_LAUNCHES))
      return [];
    const raysPerSampled = tracedRayCount(capture) / workload.experiment.sample.rayCount;
    const unseen = context.blases.filter(({ structure, primitiveCount }) => {
      const sampled = workload.loadOf(structure)?.cost.instancesEntered;
      // Where a sample shows none of something, it may still have missed about three.
      const entries = sampled === undefined ? Infinity : (sampled + 3) * raysPerSampled;
      return primitiveCount >= Math.max(MIN_PRIMITIVES, entries * PRIMITIVES_PER_ENTRY);
    });
    const cost = new Memory(context).costOf(unseen);
    if (cost.share < MIN_MEMORY) return [];
    const objects = unseen
      .sort((a, b) => b.primitiveCount - a.primitiveCount)
      .map((blas) => structureCulprit(context, blas));
    return [
      {
        severity: "hint",
        message: `There are over ${PRIMITIVES_PER_ENTRY} primitives in ${titles(objects)} for each ray that enters.`,
        objects,
        evidence: [
          measured(
            "primitives",
            sumOf(unseen, (blas) => blas.primitiveCount),
          ),
        ],
        fix: "Use a coarser level of detail from this viewpoint, or cull the instance by distance and size.",
        assetFix: "Add a level of detail with fewer triangles.",
        cost,
      },
    ];
  },
};
