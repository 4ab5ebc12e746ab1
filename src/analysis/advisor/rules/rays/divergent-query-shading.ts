import { sumOf } from "../../../../model/collections.ts";
import { NONE, type Size3 } from "../../../../model/common.ts";
import { launchCount } from "../../../../model/dispatches.ts";
import { RayFlag } from "../../../../model/flags.ts";
import { type RayBatch, selectRays } from "../../../../model/rays.ts";
import { scatter } from "../../../../model/scatter.ts";
import { counted, formatSize } from "../../../../model/units.ts";
import type { Context } from "../support/context.ts";
import { queryShaderOf } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit } from "../support/wording.ts";

/** A shorter shader has no room for several kinds of material. */
const MIN_INSTRUCTIONS = 500;
const MIN_GEOMETRIES = 8;
const MIN_SAMPLED_WORKGROUPS = 16;
/** Over all dispatches. The shared sample will not do, as it tears workgroups apart. */
const SAMPLED_RAYS = 65_536;

const FIX =
  "If they have different materials, shade in the hit shaders of a ray tracing pipeline, which this vendor's GPUs can regroup. Or store the hits, sort them by material, and shade in a second pass.";

/** The rays of some whole workgroups of one dispatch. */
class WorkgroupSample {
  readonly workgroupSize: Size3;
  readonly #dispatchSize: Size3;
  /** One workgroup in so many is kept. */
  readonly #stride: number;
  readonly #batches: RayBatch[] = [];

  constructor(dispatchSize: Size3, workgroupSize: Size3, stride: number) {
    this.workgroupSize = workgroupSize;
    this.#dispatchSize = dispatchSize;
    this.#stride = stride;
  }

  add(batch: RayBatch): void {
    const rows: number[] = [];
    for (let row = 0; row < batch.count; row++) {
      if ((scatter(this.#workgroupOf(batch.launch[row])) >>> 0) % this.#stride === 0) rows.push(row);
    }
    this.#batches.push(selectRays(batch, rows));
  }

  /**
   * How many geometries a workgroup hits at once, on average over its hits. The first queries of its invocations
   * are taken to run together, then the second, and so on. Instances of one BLAS count as one.
   */
  async geometriesAtOnce(context: Context): Promise<number> {
    const queriesOfLaunch = new Map<number, number>();
    const turns = new Map<string, { hitCount: number; geometries: Set<string> }>();
    for (const { count, launch, tlas, flags, instance, geometry } of this.#batches) {
      for (let row = 0; row < count; row++) {
        const query = queriesOfLaunch.get(launch[row]) ?? 0;
        queriesOfLaunch.set(launch[row], query + 1);
        if (instance[row] === NONE || tlas[row] === NONE || flags[row] & RayFlag.terminateOnFirstHit)
          continue;
        const key = `${this.#workgroupOf(launch[row])} ${query}`;
        const turn = turns.get(key) ?? { hitCount: 0, geometries: new Set() };
        turns.set(key, turn);
        turn.hitCount++;
        turn.geometries.add(`${(await context.instances(tlas[row])).blas[instance[row]]} ${geometry[row]}`);
      }
    }
    const hitCount = sumOf(turns.values(), (turn) => turn.hitCount);
    return sumOf(turns.values(), (turn) => turn.hitCount * turn.geometries.size) / (hitCount || 1);
  }

  /** A workgroup is known by its first launch. */
  #workgroupOf(launch: number): number {
    const [width, height] = this.#dispatchSize;
    const group = this.workgroupSize;
    const dx = (launch % width) % group[0];
    const dy = (Math.floor(launch / width) % height) % group[1];
    const dz = Math.floor(launch / (width * height)) % group[2];
    return launch - dx - width * (dy + height * dz);
  }
}

export const divergentQueryShading: Rule = {
  id: "divergent-query-shading",
  summary: "The ray queries of a workgroup hit many different geometries, and a long shader shades them",
  needs: ["rays", "scene", "shaders"],
  // AMD advises ray queries in compute shaders regardless.
  vendors: ["intel", "nvidia"],
  watch(context) {
    const { dispatches } = context.capture;
    const rayCount = sumOf(dispatches, (dispatch) => (dispatch.kind === "compute" ? dispatch.rayCount : 0));
    const samples = dispatches.map((dispatch) => {
      const { workgroupSize, instructionCount = 0 } = queryShaderOf(context.pipelineOf(dispatch)) ?? {};
      if (!workgroupSize || instructionCount < MIN_INSTRUCTIONS) return undefined;
      const workgroupCount = launchCount(dispatch.size) / launchCount(workgroupSize);
      const stride = Math.min(rayCount / SAMPLED_RAYS, workgroupCount / MIN_SAMPLED_WORKGROUPS);
      return new WorkgroupSample(dispatch.size, workgroupSize, Math.ceil(stride) || 1);
    });
    return {
      add: (batch) => samples[batch.dispatch]?.add(batch),
      async finish() {
        const cases: Case[] = [];
        for (const [dispatch, sample] of samples.entries()) {
          const geometries = (await sample?.geometriesAtOnce(context)) ?? 0;
          if (!sample || geometries < MIN_GEOMETRIES) continue;
          cases.push({
            object: dispatchCulprit(context, dispatch),
            fault: `has workgroups of ${formatSize(sample.workgroupSize)} whose ray queries hit about ${counted(Math.round(geometries), "different geometry", "different geometries")} at once. Its shader runs the code for each in turn`,
            fix: FIX,
          });
        }
        return byFix("hint", cases);
      },
    };
  },
};
