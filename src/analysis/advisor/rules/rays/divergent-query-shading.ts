import { counted, formatSize } from "../../../../model/units.ts";
import { queryShaderOf } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";
import { TileSample } from "../support/tile-sample.ts";
import { byFix, type Case, dispatchCulprit } from "../support/wording.ts";

/** A shorter shader has no room for several kinds of material. */
const MIN_INSTRUCTIONS = 500;
const MIN_GEOMETRIES = 8;

const FIX =
  "If they have different materials, shade in the hit shaders of a ray tracing pipeline, which this vendor's GPUs can regroup. Or store the hits, sort them by material, and shade in a second pass.";

export const divergentQueryShading: Rule = {
  id: "divergent-query-shading",
  summary: "The ray queries of a workgroup hit many different geometries, and a long shader shades them",
  needs: ["rays", "scene", "shaders"],
  // AMD advises ray queries in compute shaders regardless.
  vendors: ["intel", "nvidia"],
  watch(context) {
    const { dispatches } = context.capture;
    const samples = dispatches.map((dispatch) => {
      const { workgroupSize, instructionCount = 0 } = queryShaderOf(context.pipelineOf(dispatch)) ?? {};
      if (!workgroupSize || instructionCount < MIN_INSTRUCTIONS) return undefined;
      return new TileSample(context.capture, dispatch, workgroupSize);
    });
    return {
      add: (batch) => samples[batch.dispatch]?.add(batch),
      async finish() {
        const cases: Case[] = [];
        for (const [dispatch, sample] of samples.entries()) {
          const geometries = (await sample?.geometriesAtOnce(context))?.all ?? 0;
          if (!sample || geometries < MIN_GEOMETRIES) continue;
          cases.push({
            object: dispatchCulprit(context, dispatch),
            fault: `has workgroups of ${formatSize(sample.tileSize)} whose ray queries hit about ${counted(Math.round(geometries), "different geometry", "different geometries")} at once. Its shader runs the code for each in turn`,
            fix: FIX,
          });
        }
        return byFix("hint", cases);
      },
    };
  },
};
