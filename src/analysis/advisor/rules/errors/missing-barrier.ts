import type { BuildIndex, QueueIndex } from "../../../../model/common.ts";
import type { PipelineKind } from "../../../../model/pipelines.ts";
import type { MemoryRace } from "../../../../model/structures.ts";
import type { Culprit } from "../../findings.ts";
import type { Context, Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit, structureCulprit, titles } from "../support/wording.ts";

const BUILD_STAGE = "VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR";
const HIDDEN = "The race may not show under capture, which adds barriers of its own";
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
    fault: `reads ${written} without waiting for ${writes.length > 1 ? "their builds" : "its build"}. ${HIDDEN}`,
    fix: crossesQueues
      ? `Signal a semaphore after the build, and make the reading queue wait for it at ${stage}.`
      : `Between the two, place a memory barrier from ${BUILD_STAGE} with VK_ACCESS_ACCELERATION_STRUCTURE_WRITE_BIT_KHR ` +
        `to ${stage === BUILD_STAGE ? "the same stage" : stage} with VK_ACCESS_ACCELERATION_STRUCTURE_READ_BIT_KHR.`,
  };
}

const MEMORY_NAMES = { scratch: "scratch memory", storage: "storage", inputs: "inputs" };

function memoryRaceOf(context: Context, build: Version, { memory, writer, build: other }: MemoryRace): Case {
  const first =
    other === undefined
      ? `a ${writer}`
      : `the build of ${titles([structureCulprit(context, context.versions[other])])}`;
  const [stage, access] =
    writer === "transfer"
      ? ["VK_PIPELINE_STAGE_TRANSFER_BIT", "VK_ACCESS_TRANSFER_WRITE_BIT"]
      : [BUILD_STAGE, "VK_ACCESS_ACCELERATION_STRUCTURE_WRITE_BIT_KHR"];
  const use =
    memory === "inputs" ? "VK_ACCESS_SHADER_READ_BIT" : "both VK_ACCESS_ACCELERATION_STRUCTURE bits";
  return {
    object: structureCulprit(context, build),
    subject: `${memory} after ${writer}`,
    fault: `is written while ${first} may still be writing its ${MEMORY_NAMES[memory]}. ${HIDDEN}`,
    fix:
      `Between the two, place a memory barrier from ${stage} with ${access} to ${BUILD_STAGE} with ${use}.` +
      (memory === "scratch" ? " Or give each build its own scratch range." : ""),
  };
}

export const missingBarrier: Rule = {
  id: "missing-barrier",
  summary: "A build or dispatch does not wait for the work that writes its memory",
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
    const inMemory = context.versions.flatMap((build) =>
      (build.memoryRaces ?? []).map((race) => memoryRaceOf(context, build, race)),
    );
    return byFix("error", [...builds, ...dispatches, ...inMemory]);
  },
};
