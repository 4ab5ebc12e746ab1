import { sumOf } from "../../../../model/collections.ts";
import type { Size3 } from "../../../../model/common.ts";
import { stagesOf } from "../../../../model/sites.ts";
import { formatShare, formatSize } from "../../../../model/units.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { passTitle, splitsIn, sureShare, timeShare, weightsIn } from "../support/shader-times.ts";
import { TileSample } from "../support/tile-sample.ts";
import { dispatchCulprit, measured } from "../support/wording.ts";

/** The launches that most GPUs give to one subgroup. */
const TILE: Size3 = [8, 4, 1];
const MIN_GEOMETRIES = 6;
const MIN_IDLE_SHARE = 0.05;
const SHADING_KINDS = new Set(["raygen", "closest-hit", "miss", "callable"]);

export const divergentShading: Rule = {
  id: "divergent-shading",
  summary: "Neighbouring launches shade different geometries, and many lanes are idle",
  needs: ["clocks", "rays", "scene"],
  watch(context) {
    const { capture } = context;
    const samples = capture.dispatches.map((dispatch) => {
      const reorders = stagesOf(capture, dispatch).some(({ traits }) => traits?.reordersInvocations);
      return dispatch.kind === "ray-tracing" && dispatch.clock && !reorders
        ? new TileSample(capture, dispatch, TILE)
        : undefined;
    });
    return {
      add: (batch) => samples[batch.dispatch]?.add(batch),
      async finish() {
        const observations: Observation[] = [];
        for (const [dispatch, sample] of samples.entries()) {
          if (!sample) continue;
          const { first, later } = await sample.geometriesAtOnce(context);
          const weight = weightsIn(context)[dispatch];
          const shading = splitsIn(context)[dispatch].parts.filter(({ kind }) => SHADING_KINDS.has(kind));
          const idleOf = (shareOf: (part: (typeof shading)[number]) => number): number =>
            weight * sumOf(shading, (part) => Math.max(0, shareOf(part)) * (1 - (part.activeLaneShare ?? 1)));
          if (Math.max(first, later) < MIN_GEOMETRIES || idleOf(sureShare) < MIN_IDLE_SHARE) continue;
          const idle = idleOf(({ share }) => share);
          const share = weight * sumOf(shading, (part) => part.share);
          const object = dispatchCulprit(context, dispatch);
          const afterwards = later > 0 ? `, and ${later.toFixed(1)} after a bounce` : "";
          observations.push({
            severity: "hint",
            message: `In ${passTitle(context, dispatch)}, a tile of ${formatSize(TILE)} launches hits ${first.toFixed(1)} different geometries or shaders at once with its first rays${afterwards}. Shading keeps ${formatShare(1 - idle / share, 0)} of its lanes at work. Full subgroups would win up to ${formatShare(idle, 0)} of the ray tracing time.`,
            objects: [object],
            subject: object,
            evidence: [measured("time in shading", share, "share")],
            fix: "Trace into a hit object, and reorder invocations before shading (VK_EXT_ray_tracing_invocation_reorder). Without it, store the hits, sort them by material, and shade in a second pass. Either has a cost of its own, so measure again.",
            cost: timeShare(idle),
          });
        }
        return observations;
      },
    };
  },
};
