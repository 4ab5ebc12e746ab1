import { launchCount } from "../../../model/dispatches.ts";
import { formatSize } from "../../../model/units.ts";
import type { Vendor } from "../../findings.ts";
import { pipelineHints } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

/** The invocations that each vendor advises for a compute shader with ray queries. */
const ADVICE: Partial<Record<Vendor, { least: number; most: number; fix: string }>> = {
  amd: { least: 32, most: 64, fix: "On AMD GPUs, start from workgroups of 8×4, and measure." },
  nvidia: { least: 64, most: 128, fix: "On NVIDIA GPUs, start from workgroups of 8×8 or 16×8, and measure." },
};

export const queryWorkgroupSize: Rule = {
  id: "query-workgroup-size",
  summary: "Ray queries run in workgroups of a size that the vendor advises against",
  needs: ["shaders", "vendor"],
  find(context) {
    const advice = context.vendor && ADVICE[context.vendor];
    if (!advice) return [];
    return pipelineHints(context, advice.fix, ({ stages = [] }) => {
      const size = stages.find(({ traits }) => traits?.usesRayQueries)?.traits?.workgroupSize;
      if (!size || (launchCount(size) >= advice.least && launchCount(size) <= advice.most)) return undefined;
      const why =
        launchCount(size) < advice.least
          ? "too few to fill the hardware"
          : "which hold their resources until their slowest ray is done";
      return `runs ray queries in workgroups of ${formatSize(size)}, ${why}`;
    });
  },
};
