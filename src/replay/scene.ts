import { sumOf } from "../model/collections.ts";
import { NONE } from "../model/common.ts";
import { RAYS_PER_BATCH, type RayBatch } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type { Scene, Tally, TraceOptions } from "./api.ts";
import type { BuiltBlas } from "./blas.ts";
import { type RayInputs, selectInputs } from "./chunks.ts";
import { sumTallies } from "./cost.ts";
import type { SceneDescription } from "./description.ts";
import { buffersOf, type Lane } from "./lanes.ts";
import {
  DECIDE_ACCEPT_ALL,
  DECIDE_BY_FILTER,
  DECIDE_BY_RECORDED_DISTANCE,
  DECIDE_BY_RECORDED_IDS,
} from "./layout.ts";
import {
  allocateResults,
  type CandidateFilter,
  type RayResults,
  type Rays,
  resultColumns,
  type Visit,
} from "./results.ts";
import type { TraceJob } from "./runner.ts";
import type { ThreadPool } from "./thread-pool.ts";
import type { BuiltTlas } from "./tlas.ts";
import { treeSizeBytes } from "./tree-size.ts";
import { nameVisits } from "./visits.ts";
import { checkFits } from "./wasm.ts";

export type NumberedBlas = BuiltBlas & { id: number };

// Every worker holds a copy of the scene, so a large one gets fewer workers.
const MAX_BYTES_IN_WORKERS = 4 * 2 ** 30;

export class LoadedScene implements Scene {
  readonly description: SceneDescription;
  readonly tlasTree: Tree;
  readonly blasTrees: readonly Tree[];
  readonly sizeBytes: number;
  readonly #threads: ThreadPool;
  readonly #id: number;
  readonly #tlas: BuiltTlas;
  readonly #blases: readonly NumberedBlas[];
  readonly #maxWorkers: number;
  readonly #tallies = new Map<Tally, { job: NonNullable<TraceJob["tally"]>; rayCount: number }>();
  readonly #loads = new Map<Lane, Promise<void>>();
  /** All that this scene keeps in the memory of the threads. Empty once released. */
  #held: number[];

  constructor(
    threads: ThreadPool,
    description: SceneDescription,
    tlas: BuiltTlas,
    blases: readonly NumberedBlas[],
  ) {
    const distinct = [...new Set(blases)];
    const imageBytes = sumOf([tlas, ...distinct], ({ image }) => image.words.byteLength);
    checkFits(imageBytes);
    this.description = description;
    this.tlasTree = tlas.tree;
    this.blasTrees = blases.map(({ tree }) => tree);
    this.sizeBytes =
      treeSizeBytes(tlas.tree, "tlas") + sumOf(distinct, ({ tree }) => treeSizeBytes(tree, "blas"));
    this.#threads = threads;
    this.#id = threads.newId();
    this.#tlas = tlas;
    this.#blases = blases;
    this.#maxWorkers = Math.floor(MAX_BYTES_IN_WORKERS / imageBytes);
    this.#held = [this.#id, ...distinct.map(({ id }) => id)];
    threads.retain(this.#held);
  }

  replay(rays: RayBatch, options: TraceOptions = {}): Promise<RayResults> {
    return this.#spread(rays, this.#recordDecider(), options);
  }

  trace(rays: Rays, options: TraceOptions & { accept?: CandidateFilter } = {}): Promise<RayResults> {
    if (!options.accept) return this.#spread(rays, DECIDE_ACCEPT_ALL, options);
    return this.#traceOn(this.#threads.local, rays, 0, rays.count, DECIDE_BY_FILTER, options);
  }

  async visits(rays: Rays | RayBatch, row: number, { extraFlags = 0 }: TraceOptions = {}): Promise<Visit[]> {
    if (!(row >= 0 && row < rays.count)) throw new RangeError(`There is no ray in row ${row}`);
    const lane = this.#threads.pick(this.#maxWorkers);
    const withRecord = "outcome" in rays;
    const job = {
      scene: this.#id,
      rays: selectInputs(rays, row, row + 1, { withRecord, copy: true }),
      decider: withRecord ? this.#recordDecider() : DECIDE_ACCEPT_ALL,
      extraFlags,
    };
    const [, steps] = await Promise.all([this.#loadOn(lane), lane.call("visits", [job])]);
    const { blas } = this.description.instances;
    return nameVisits(steps, (instance) => (instance === NONE ? this.#tlas : this.#blases[blas[instance]]));
  }

  createTally({ perPrimitive = false }: { perPrimitive?: boolean } = {}): Tally {
    const { instances } = this.description;
    const { firstGeometry, firstPrimitive } = this.#tlas;
    const job = {
      id: this.#threads.newId(),
      instances: instances.count,
      geometries: firstGeometry[this.#blases.length],
      primitives: perPrimitive ? firstPrimitive[this.#blases.length] : 0,
    };
    const state = { job, rayCount: 0 };
    const tally: Tally = {
      finish: async () => {
        if (!this.#tallies.delete(tally)) throw new Error("The tally is finished, or its scene released");
        const lanes = this.#threads.lanes.filter((lane) => lane.loaded.delete(job.id));
        const parts = await Promise.all(lanes.map((lane) => lane.call("takeTally", [job.id])));
        const found = parts.filter((part) => part !== undefined);
        return {
          rayCount: state.rayCount,
          ...sumTallies(found, { ...job, perPrimitive }, instances, this.#tlas),
        };
      },
    };
    this.#tallies.set(tally, state);
    this.#held.push(job.id);
    this.#threads.retain([job.id]);
    return tally;
  }

  release(): void {
    this.#threads.release(this.#held);
    this.#held = [];
    this.#tallies.clear();
  }

  #recordDecider(): number {
    return this.description.renumbered ? DECIDE_BY_RECORDED_DISTANCE : DECIDE_BY_RECORDED_IDS;
  }

  /** Sends a lane the images that it lacks. Calls keep their order, so a job may follow at once. */
  #loadOn(lane: Lane): Promise<void> {
    if (this.#held.length === 0) throw new Error("The scene was released");
    let load = this.#loads.get(lane);
    if (!load) {
      const blases = this.#blases.map(({ id, image }) => {
        const isHeld = lane.loaded.has(id);
        lane.loaded.add(id);
        return isHeld ? { id } : { id, image };
      });
      lane.loaded.add(this.#id);
      load = lane.call("load", [this.#id, this.#tlas.image, blases]);
      this.#loads.set(lane, load);
    }
    return load;
  }

  async #traceOn(
    lane: Lane,
    all: RayInputs,
    start: number,
    end: number,
    decider: number,
    { tally, extraFlags = 0, childOrder, accept }: TraceOptions & { accept?: CandidateFilter },
  ): Promise<RayResults> {
    const state = tally && this.#tallies.get(tally);
    if (tally && !state) throw new Error("The tally is finished, or belongs to another scene");
    if (state) {
      state.rayCount += end - start;
      lane.loaded.add(state.job.id);
    }
    const withRecord = decider === DECIDE_BY_RECORDED_IDS || decider === DECIDE_BY_RECORDED_DISTANCE;
    const rays = selectInputs(all, start, end, { withRecord, copy: lane.isRemote });
    const job = { scene: this.#id, rays, decider, extraFlags, childOrder, tally: state?.job, accept };
    const [, results] = await Promise.all([this.#loadOn(lane), lane.call("trace", [job], buffersOf(rays))]);
    return results;
  }

  /** Gives a usual batch to one thread, and shares a larger one out. */
  async #spread(rays: RayInputs, decider: number, options: TraceOptions): Promise<RayResults> {
    const tracePart = (start: number, end: number): Promise<RayResults> =>
      this.#traceOn(this.#threads.pick(this.#maxWorkers), rays, start, end, decider, options);
    if (this.#threads.size === 1 || rays.count <= RAYS_PER_BATCH) return tracePart(0, rays.count);
    const results = allocateResults(rays.count);
    const partSize = RAYS_PER_BATCH / 2;
    await Promise.all(
      Array.from({ length: Math.ceil(rays.count / partSize) }, async (_, index) => {
        const start = index * partSize;
        const part = await tracePart(start, Math.min(start + partSize, rays.count));
        for (const name of resultColumns(part)) results[name].set(part[name], start);
      }),
    );
    return results;
  }
}
