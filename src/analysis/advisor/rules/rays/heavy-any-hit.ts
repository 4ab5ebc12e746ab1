import { sumOf } from "../../../../model/collections.ts";
import { counted } from "../../../../model/units.ts";
import { anyHitCandidates } from "../support/candidates.ts";
import { pipelineHints } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";

const HEAVY_INSTRUCTIONS = 500;
const MIN_CALLS_PER_RAY = 0.1;

export const heavyAnyHit: Rule = {
  id: "heavy-any-hit",
  summary: "A long any-hit shader runs often",
  needs: ["rays", "shaders", "replay"],
  async find(context) {
    const called = new Set((await anyHitCandidates(context)).flatMap(({ shaders }) => [...shaders]));
    return pipelineHints(
      context,
      "Keep any-hit shaders to an alpha test, and move all else to the closest-hit shader.",
      ({ stages = [] }, indices) => {
        const dispatches = indices.map((index) => context.capture.dispatches[index]);
        const callsPerRay =
          sumOf(dispatches, (one) => one.anyHitCount) / sumOf(dispatches, (one) => one.rayCount);
        // Where the replay tells which shaders rays reach, a long one that they do not reach is no cause.
        const reached = stages.filter((stage) => called.has(stage));
        const longest = (reached.length > 0 ? reached : stages).reduce(
          (most, { kind, traits }) => Math.max(most, (kind === "any-hit" && traits?.instructionCount) || 0),
          0,
        );
        if (longest < HEAVY_INSTRUCTIONS || callsPerRay < MIN_CALLS_PER_RAY) return undefined;
        return `has an any-hit shader of ${counted(longest, "instruction")}, and makes ${callsPerRay.toFixed(2)} any-hit calls per ray during traversal`;
      },
    );
  },
};
