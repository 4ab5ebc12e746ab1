import { launchCount } from "../../../../model/dispatches.ts";
import { formatSize } from "../../../../model/units.ts";
import { pipelineHints, queryShaderOf } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

// The invocations that each vendor advises for a compute shader with ray queries.
const AMD = { least: 32, most: 64, fix: "On AMD GPUs, start from workgroups of 8×4, and measure." };
const NVIDIA = {
  least: 64,
  most: 128,
  fix: "On NVIDIA GPUs, start from workgroups of 8×8 or 16×8, and measure.",
};

export const queryWorkgroupSize: Rule = {
  id: "query-workgroup-size",
  summary: "Ray queries run in workgroups of a size that the vendor advises against",
  needs: ["rays", "shaders"],
  vendors: ["amd", "nvidia"],
  find(context) {
    const { least, most, fix } = context.vendor === "amd" ? AMD : NVIDIA;
    return pipelineHints(context, fix, (pipeline) => {
      const size = queryShaderOf(pipeline)?.workgroupSize;
      if (!size || (launchCount(size) >= least && launchCount(size) <= most)) return undefined;
      const why =
        launchCount(size) < least
          ? "too few to fill the hardware"
          : "which hold their resources until their slowest ray is done";
      return `runs ray queries in workgroups of ${formatSize(size)}, ${why}`;
    });
  },
};
