import { pipelineHints, shaderTitle } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

export const severalQueryObjects: Rule = {
  id: "several-query-objects",
  summary: "A shader declares more than one ray query object",
  needs: ["rays", "shaders"],
  find: (context) =>
    pipelineHints(
      context,
      "Finish each query before starting the next, and use one object for all of them.",
      ({ stages = [] }) => {
        const stage = stages.find(({ traits }) => (traits?.queryObjectCount ?? 0) > 1);
        return (
          stage &&
          `declares ${stage.traits?.queryObjectCount} ray query objects in ${shaderTitle(stage)}. Each that is live at the same time as another takes its own registers and traversal stack`
        );
      },
    ),
};
