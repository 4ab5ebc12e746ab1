import { type DispatchIndex, NONE } from "../../../../model/common.ts";
import type { Pipeline, ShaderStage } from "../../../../model/pipelines.ts";
import { type RayBatch, RayKind } from "../../../../model/rays.ts";
import { RayDepths } from "../../../statistics/ray-depths.ts";
import type { Context } from "./context.ts";
import { pipelineHints } from "./pipelines.ts";
import type { RayWatcher } from "./rule.ts";

/** Follows how deeply trace calls nest. Batches must come in order. */
export class Recursion {
  readonly #depths = new RayDepths();
  readonly #deepest: Uint32Array;

  constructor({ capture }: Context) {
    this.#deepest = new Uint32Array(capture.dispatches.length);
  }

  /** Gives the level of each ray: 1 for a trace call of the raygen shader, and 0 for a query or where it is unknown. */
  add(batch: RayBatch): Uint32Array {
    const levels = this.#depths.of(batch);
    let deepest = this.#deepest[batch.dispatch];
    for (let row = 0; row < batch.count; row++) {
      levels[row] = batch.kind[row] === RayKind.trace && levels[row] !== NONE ? levels[row] + 1 : 0;
      deepest = Math.max(deepest, levels[row]);
    }
    this.#deepest[batch.dispatch] = deepest;
    return levels;
  }

  /** At least 1. */
  deepestIn(dispatches: readonly DispatchIndex[]): number {
    return dispatches.reduce((most, dispatch) => Math.max(most, this.#deepest[dispatch]), 1);
  }
}

export function canRecurse({ kind, traits }: ShaderStage): boolean {
  return (kind === "closest-hit" || kind === "miss") && traits?.tracesRays !== false;
}

/** As `pipelineHints`, for a judge that needs the deepest level that the pipeline's rays reached. */
export function recursionHints(
  context: Context,
  fix: string,
  judge: (pipeline: Pipeline, depth: number, dispatches: DispatchIndex[]) => string | false,
): RayWatcher {
  const recursion = new Recursion(context);
  return {
    add: (batch) => recursion.add(batch),
    finish: () =>
      pipelineHints(context, fix, (pipeline, dispatches) =>
        judge(pipeline, recursion.deepestIn(dispatches), dispatches),
      ),
  };
}
