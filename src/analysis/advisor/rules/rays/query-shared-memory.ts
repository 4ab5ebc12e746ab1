import { launchCount } from "../../../../model/dispatches.ts";
import { formatBytes, formatCount } from "../../../../model/units.ts";
import { pipelineHints, queryShaderOf } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

/** A round figure, of the order of a short traversal stack. */
const MIN_BYTES_PER_INVOCATION = 32;

export const querySharedMemory: Rule = {
  id: "query-shared-memory",
  summary: "A shader with ray queries takes much shared memory",
  needs: ["rays", "shaders"],
  vendors: ["amd", "nvidia"],
  find: (context) =>
    pipelineHints(
      context,
      "Move the work that needs shared memory to a pass of its own, or use subgroup operations in its place.",
      (pipeline) => {
        const { workgroupSize, sharedMemoryBytes = 0 } = queryShaderOf(pipeline) ?? {};
        const invocations = workgroupSize ? launchCount(workgroupSize) : Infinity;
        if (sharedMemoryBytes < invocations * MIN_BYTES_PER_INVOCATION) return undefined;
        const rival =
          context.vendor === "amd"
            ? "On AMD GPUs the traversal stack lives there too, so fewer waves fit"
            : "On NVIDIA GPUs that comes out of the cache that traversal reads through";
        return `runs ray queries with ${formatBytes(sharedMemoryBytes)} of shared memory for ${formatCount(invocations)} invocations. ${rival}`;
      },
    ),
};
