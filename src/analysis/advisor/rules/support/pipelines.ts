import { groupBy } from "../../../../model/collections.ts";
import type { Pipeline, ShaderStage, ShaderTraits } from "../../../../model/pipelines.ts";
import type { Context } from "./context.ts";
import type { Observation } from "./rule.ts";
import { byFix, pipelineCulprit } from "./wording.ts";

/** Each pipeline that has rays in the capture, with the positions of its dispatches. */
function tracingPipelines({ capture }: Context): { pipeline: Pipeline; dispatches: number[] }[] {
  const tracing = [...capture.dispatches.keys()].filter((index) => capture.dispatches[index].rayCount > 0);
  const byHash = groupBy(tracing, (index) => capture.dispatches[index].pipelineHash);
  return capture.pipelines.flatMap((pipeline) => {
    const dispatches = byHash.get(pipeline.apiHash);
    return dispatches ? { pipeline, dispatches } : [];
  });
}

/** One hint for all the tracing pipelines that `judge` finds fault with. */
export function pipelineHints(
  context: Context,
  fix: string,
  judge: (pipeline: Pipeline, dispatches: number[]) => string | false | undefined,
): Observation[] {
  const cases = tracingPipelines(context).flatMap(({ pipeline, dispatches }) => {
    const fault = judge(pipeline, dispatches);
    return fault ? { object: pipelineCulprit(pipeline), fault, fix } : [];
  });
  return byFix("hint", cases);
}

/** The traits of a compute pipeline's shader, if that has ray queries. */
export function queryShaderOf(pipeline: Pipeline | undefined): ShaderTraits | undefined {
  return pipeline?.stages?.find(({ kind, traits }) => kind === "compute" && traits?.usesRayQueries)?.traits;
}

/** `its fragment shader "shadows.frag"`. */
export function shaderTitle({ kind, name }: ShaderStage): string {
  return `its ${kind} shader${name ? ` "${name}"` : ""}`;
}
