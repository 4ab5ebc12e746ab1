import { RayKind } from "../../../../model/rays.ts";
import { pipelineHints, shaderTitle } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

export const dynamicQueryFlags: Rule = {
  id: "dynamic-query-flags",
  summary: "A ray query's flags are computed at run time",
  needs: ["rays", "shaders"],
  watch(context) {
    const flagsOfDispatch = context.capture.dispatches.map(() => new Set<number>());
    return {
      add({ dispatch, count, kind, flags }) {
        for (let row = 0, latest = -1; row < count; row++) {
          if (kind[row] !== RayKind.query || flags[row] === latest) continue;
          latest = flags[row];
          flagsOfDispatch[dispatch].add(latest);
        }
      },
      finish: () =>
        pipelineHints(
          context,
          "Pass constant flags to rayQueryInitializeEXT, with a call or a specialisation constant for each set of them.",
          ({ stages = [] }, dispatches) => {
            const stage = stages.find(({ traits }) => traits?.hasDynamicQueryFlags);
            const { size } = new Set(dispatches.flatMap((dispatch) => [...flagsOfDispatch[dispatch]]));
            if (!stage || size === 0) return undefined;
            return (
              `computes the flags of a ray query at run time in ${shaderTitle(stage)}, so the driver cannot leave out ` +
              `code for the others. Its captured queries ${size === 1 ? "all have the same flags" : `use ${size} sets of flags`}`
            );
          },
        ),
    };
  },
};
