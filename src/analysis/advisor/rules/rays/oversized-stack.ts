import type { ShaderKind, ShaderStage } from "../../../../model/pipelines.ts";
import { formatBytes } from "../../../../model/units.ts";
import { canRecurse, recursionHints } from "../support/recursion.ts";
import type { Rule } from "../support/rule.ts";

// Room for a frame that goes deeper than this one, and for what instrumentation adds to each shader's stack.
const MIN_RATIO = 2;
const MIN_SPARE_BYTES = 256;

/**
 * Vulkan's formula for the default stack. `waiting` are the shaders that may lie under a deeper ray, which for
 * the default is every closest-hit and miss shader. NaN where a size is unknown.
 */
function stackBytesFor(
  stages: readonly ShaderStage[],
  depth: number,
  waiting: readonly ShaderStage[],
): number {
  const largest = (kind: ShaderKind, among = stages): number =>
    among.reduce(
      (most, stage) => Math.max(most, stage.kind === kind ? (stage.stackBytes ?? Number.NaN) : 0),
      0,
    );
  const deepest = Math.max(
    largest("closest-hit"),
    largest("miss"),
    largest("intersection") + largest("any-hit"),
  );
  const between = Math.max(largest("closest-hit", waiting), largest("miss", waiting));
  return (
    largest("raygen") +
    Math.min(depth, 1) * deepest +
    Math.max(depth - 1, 0) * between +
    2 * largest("callable")
  );
}

export const oversizedStack: Rule = {
  id: "oversized-stack",
  summary: "A pipeline's stack is over twice what its rays need",
  needs: ["rays", "stacks"],
  yieldsTo: ["unused-recursion"],
  watch: (context) =>
    recursionHints(
      context,
      "Add up vkGetRayTracingShaderGroupStackSizeKHR along the deepest chain of calls that the shaders can make, and pass that to vkCmdSetRayTracingPipelineStackSizeKHR.",
      ({ stages = [], maxRecursionDepth = 0, instrumented }, depth, dispatches) => {
        const neededBytes = stackBytesFor(stages, depth, stages.filter(canRecurse));
        const setBytes = dispatches.reduce(
          (most, dispatch) => Math.max(most, context.capture.dispatches[dispatch].stackBytes ?? 0),
          0,
        );
        const bytes = setBytes || stackBytesFor(stages, maxRecursionDepth, stages);
        // A driver that answers 0 for every shader manages the stack by itself.
        const isOversized =
          neededBytes > 0 && bytes > neededBytes * MIN_RATIO && bytes - neededBytes >= MIN_SPARE_BYTES;
        if (!isOversized) return false;
        const caveat = instrumented
          ? ". The shaders were measured with rayscope's recording in them, so they need less without it"
          : "";
        return `${setBytes ? "sets a" : "has a default"} stack of ${formatBytes(bytes)} per launch, but its rays reach a depth of ${depth} and need ${formatBytes(neededBytes)}${caveat}`;
      },
    ),
};
