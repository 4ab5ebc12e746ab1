import { NONE } from "../model/common.ts";
import { RayFlag } from "../model/flags.ts";
import { RAYS_PER_BATCH, type RayBatch } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type { LazyScene, Tally, TraceOptions } from "./api.ts";
import { mapAhead } from "./batches.ts";
import type { StoredBlas } from "./blas-store.ts";
import { sumTallies } from "./cost.ts";
import { isAllOpaque, type SceneDescription } from "./description.ts";
import { combinedFlags, selectInputs } from "./inputs.ts";
import type { TraceSettings } from "./jobs.ts";
import {
  DECIDE_ACCEPT_ALL,
  DECIDE_BY_FILTER,
  DECIDE_BY_RECORDED_DISTANCE,
  DECIDE_BY_RECORDED_IDS,
} from "./layout.ts";
import {
  allocateResults,
  type CandidateFilter,
  copyResults,
  type RayResults,
  type Rays,
  type Visit,
} from "./results.ts";
import type { RayInputs } from "./table.ts";
import { TallyParts } from "./tally.ts";
import type { BuiltTlas } from "./tlas.ts";
import { type EngineParts, Tracing } from "./tracing.ts";
import { nameVisits } from "./visits.ts";

export class LoadedScene implements LazyScene {
  readonly description: SceneDescription;
  readonly tlasTree: Tree;
  readonly #engine: EngineParts;
  readonly #tlas: BuiltTlas;
  readonly #blases: readonly StoredBlas[];
  readonly #isAllOpaque: boolean;
  readonly #tracing: Tracing;
  readonly #tallies = new Map<Tally, TallyParts>();
  /** Its owner, and each call that is under way. Memory is freed after the last. */
  #users = 1;
  #isReleased = false;

  /** Takes over the retained `blases`. */
  constructor(
    engine: EngineParts,
    description: SceneDescription,
    tlas: BuiltTlas,
    blases: readonly StoredBlas[],
  ) {
    this.description = description;
    this.tlasTree = tlas.tree;
    this.#engine = engine;
    this.#tlas = tlas;
    this.#blases = blases;
    this.#tracing = new Tracing(engine, tlas, blases);
    this.#isAllOpaque = isAllOpaque(description);
  }

  /** Builds every BLAS, and copies their trees out. */
  buildTrees(): Promise<Tree[]> {
    return this.#whileLoaded(async () => {
      await Promise.all(this.#blases.map((blas) => this.#engine.store.build(blas)));
      return this.#blases.map(({ tree }) => tree);
    });
  }

  replay(rays: RayBatch, options: TraceOptions = {}): Promise<RayResults> {
    return this.#spread(rays, this.#recordDecider(), options);
  }

  trace(rays: Rays, options: TraceOptions & { accept?: CandidateFilter } = {}): Promise<RayResults> {
    return this.#spread(rays, options.accept ? DECIDE_BY_FILTER : DECIDE_ACCEPT_ALL, options);
  }

  recycle(results: RayResults): void {
    this.#tracing.recycle(results);
  }

  async visits(rays: Rays | RayBatch, row: number, { extraFlags = 0 }: TraceOptions = {}): Promise<Visit[]> {
    if (!(row >= 0 && row < rays.count)) throw new RangeError(`There is no ray in row ${row}`);
    const decider = "outcome" in rays ? this.#recordDecider() : DECIDE_ACCEPT_ALL;
    const { blas } = this.description.instances;
    return this.#whileLoaded(async () => {
      const settings = { decider, extraFlags };
      const visits = await this.#tracing.follow(settings, this.#select(rays, settings, row, row + 1));
      return nameVisits(visits, (instance) =>
        instance === NONE ? this.#tlas.map : this.#blases[blas[instance]].map,
      );
    });
  }

  createTally({ perPrimitive = false }: { perPrimitive?: boolean } = {}): Tally {
    const { instances } = this.description;
    const { firstGeometry, firstPrimitive } = this.#tlas;
    const parts = new TallyParts({
      instances: instances.count,
      geometries: firstGeometry[this.#blases.length],
      primitives: perPrimitive ? firstPrimitive[this.#blases.length] : 0,
    });
    const tally: Tally = {
      finish: () =>
        this.#whileLoaded(async () => {
          if (!this.#tallies.delete(tally)) throw new Error("The tally is finished");
          try {
            const cost = await parts.read(
              (lane) => this.#engine.banks.areSharedWith(lane),
              (raw) => sumTallies(raw, { ...parts.size, perPrimitive }, instances, this.#tlas),
            );
            return { rayCount: parts.rayCount, ...cost };
          } finally {
            parts.free();
          }
        }),
    };
    this.#tallies.set(tally, parts);
    return tally;
  }

  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.#leave();
  }

  #leave(): void {
    if (--this.#users > 0) return;
    this.#tracing.free();
    for (const parts of this.#tallies.values()) parts.free();
    this.#engine.store.release(this.#blases);
  }

  async #whileLoaded<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.#isReleased) throw new Error("The scene was released");
    this.#users++;
    try {
      return await task();
    } finally {
      this.#leave();
    }
  }

  #recordDecider(): number {
    return this.description.renumbered ? DECIDE_BY_RECORDED_DISTANCE : DECIDE_BY_RECORDED_IDS;
  }

  /** Traces a usual batch in one piece, and a larger one in several. */
  #spread(
    rays: RayInputs,
    decider: number,
    options: TraceOptions & { accept?: CandidateFilter },
  ): Promise<RayResults> {
    return this.#whileLoaded(async () => {
      const { extraFlags = 0, childOrder, accept } = options;
      const tally = options.tally && this.#tallies.get(options.tally);
      if (options.tally && !tally) throw new Error("The tally is finished, or belongs to another scene");
      if (tally) tally.rayCount += rays.count;
      const settings = { decider, extraFlags, childOrder };
      const tracePart = (start: number, end: number, willRecycle = true): Promise<RayResults> =>
        this.#tracing.trace(
          { ...settings, accept, rays: this.#select(rays, settings, start, end) },
          { tally, willRecycle },
        );
      if (accept || !this.#engine.threads.hasWorkers || rays.count <= RAYS_PER_BATCH)
        return tracePart(0, rays.count, Boolean(options.willRecycle));
      const results = allocateResults(rays.count);
      const partSize = RAYS_PER_BATCH / 2;
      const starts = Array.from({ length: Math.ceil(rays.count / partSize) }, (_, index) => index * partSize);
      const parts = mapAhead(starts, 2 * this.#engine.threads.size, (start) =>
        tracePart(start, Math.min(start + partSize, rays.count)),
      );
      let row = 0;
      for await (const part of parts) {
        copyResults(part, results, row);
        row += part.count;
        this.recycle(part);
      }
      return results;
    });
  }

  /** The recorded outcomes are two fifths of what is copied of a ray, so they are left out where they cannot matter. */
  #select(rays: RayInputs, { decider, extraFlags }: TraceSettings, start: number, end: number): RayInputs {
    const withRecord =
      (decider === DECIDE_BY_RECORDED_IDS || decider === DECIDE_BY_RECORDED_DISTANCE) &&
      (!this.#isAllOpaque || ((extraFlags | combinedFlags(rays, start, end)) & RayFlag.noOpaque) !== 0);
    return selectInputs(rays, start, end, withRecord);
  }
}
