import type { BuildIndex, QueueIndex } from "../../../../model/common.ts";
import type { PipelineKind } from "../../../../model/pipelines.ts";
import type { Culprit } from "../../findings.ts";
import type { Context } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit, structureCulprit, titles } from "../support/wording.ts";

const BUILD_STAGE = "VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR";
const TRACING_STAGES: Record<PipelineKind, string> = {
  "ray-tracing": "VK_PIPELINE_STAGE_RAY_TRACING_SHADER_BIT_KHR",
  compute: "VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT",
  graphics: "VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT",
};

/** A build or a dispatch. */
interface Reader {
  queue?: QueueIndex;
  missingBarrierAfter?: BuildIndex[];
}

function raceOf(context: Context, reader: Reader, object: Culprit, stage: string): Case {
  const writes = (reader.missingBarrierAfter ?? []).map((build) => context.versions[build]);
  const written = titles(writes.map((write) => structureCulprit(context, write)));
  const crossesQueues = writes.some(({ queue }) => queue !== reader.queue);
  return {
    object,
    subject: crossesQueues ? "semaphore" : stage === BUILD_STAGE ? "build" : "trace",
    fault:
      `reads ${written} without waiting for ${writes.length > 1 ? "their builds" : "its build"}. ` +
      "The race may not show under capture, which adds barriers of its own",
    fix: crossesQueues
      ? `Signal a semaphore after the build, and make the reading queue wait for it at ${stage}.`
      : `Between the two, place a memory barrier from ${BUILD_STAGE} with VK_ACCESS_ACCELERATION_STRUCTURE_WRITE_BIT_KHR ` +
        `to ${stage === BUILD_STAGE ? "the same stage" : stage} with VK_ACCESS_ACCELERATION_STRUCTURE_READ_BIT_KHR.`,
  };
}

export const missingBarrier: Rule = {
  id: "missing-barrier",
  summary: "A build or dispatch reads a structure without waiting for its build",
  needs: ["calls"],
  find(context) {
    const races = ({ missingBarrierAfter = [] }: Reader): boolean => missingBarrierAfter.length > 0;
    const builds = context.versions
      .filter(races)
      .map((build) => raceOf(context, build, structureCulprit(context, build), BUILD_STAGE));
    const dispatches = context.capture.dispatches.flatMap((dispatch, index) =>
      races(dispatch)
        ? raceOf(context, dispatch, dispatchCulprit(context, index), TRACING_STAGES[dispatch.kind])
        : [],
    );
    return byFix("error", [...builds, ...dispatches]);
  },
};
