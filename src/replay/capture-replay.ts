import type { Capture } from "../model/capture.ts";
import { groupBy, sumOf } from "../model/collections.ts";
import type { BuildIndex, DispatchIndex, Sequence } from "../model/common.ts";
import { type RayBatch, selectRays } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type {
  CapturedScene,
  CaptureReplay,
  CaptureRun,
  Engine,
  LazyScene,
  Occluders,
  RaySample,
  ReplayedRays,
  ReplayOptions,
  RunOptions,
  SceneRun,
  Tally,
} from "./api.ts";
import { addedRayFlags, allEnded, type BatchPart, mapAhead, splitBatch } from "./batches.ts";
import { CapturedScenes } from "./captured-scenes.ts";
import type { SceneDescription } from "./description.ts";
import { createEngine } from "./engine.ts";
import { copyOccluders, findOccluders, noOccluders, rowsWithUnseenHits } from "./occluders.ts";
import { RecentCache } from "./recent-cache.ts";
import { addCost, emptyCost, missedResults, type RayResults, RESULT_COLUMNS, type Visit } from "./results.ts";
import { sampleRays } from "./sample.ts";
import { MAX_WORKERS } from "./thread-pool.ts";
import { treeSizeBytes } from "./tree-size.ts";

// Scenes that stay loaded between calls, so that a what-if finds the unchanged trees on the threads.
const KEPT_SCENES = 2;
// Each worker has a batch, and so many more wait their turn.
const SPARE_BATCHES = 2;

/** A loaded scene that is released when its last user is done. */
class SharedScene {
  readonly scene: Promise<LazyScene>;
  #users = 1;

  constructor(scene: Promise<LazyScene>) {
    this.scene = scene;
  }

  retain(): this {
    this.#users++;
    return this;
  }

  release(): void {
    // A scene that failed to load holds nothing, and its users have heard of the failure.
    if (--this.#users === 0) this.scene.then((scene) => scene.release()).catch(() => {});
  }
}

/** A scene during a run. */
interface OpenScene {
  captured: CapturedScene;
  shared: SharedScene;
  scene: LazyScene;
  tally: Tally;
  dispatches: Set<DispatchIndex>;
}

class Replay implements CaptureReplay {
  readonly engine: Engine;
  readonly #capture: Capture;
  readonly #scenes: CapturedScenes;
  readonly #ahead: number;
  readonly #loaded = new RecentCache<SceneDescription, SharedScene>(KEPT_SCENES, (shared) =>
    shared.release(),
  );

  constructor(capture: Capture, { pool, shape }: ReplayOptions) {
    this.engine = createEngine(pool);
    this.#capture = capture;
    this.#scenes = new CapturedScenes(capture, shape);
    this.#ahead = pool ? Math.min(pool.size, MAX_WORKERS) + SPARE_BATCHES : 1;
  }

  describe(tlas: BuildIndex, sequence?: Sequence): Promise<CapturedScene> {
    return this.#scenes.describe(tlas, sequence);
  }

  async tree(build: BuildIndex): Promise<Tree> {
    this.#scenes.checkSize(build);
    if (!this.#scenes.isTlas(build)) return this.engine.blasTree(await this.#scenes.blas(build));
    return (
      (await this.#scenes.driverTree(build)) ?? this.#withScene(build, undefined, (scene) => scene.tlasTree)
    );
  }

  replayDispatch(
    dispatch: DispatchIndex,
    batches = this.#capture.readRays(dispatch),
  ): AsyncIterable<{ rays: RayBatch; results: RayResults }> {
    return mapAhead(batches, this.#ahead, async (rays) => ({
      rays,
      results: await this.#replayBatch(rays),
    }));
  }

  async *countedRays(dispatch: DispatchIndex): AsyncIterable<RayBatch> {
    if (this.#capture.dispatches[dispatch].hasDriverCounters) {
      yield* this.#capture.readRays(dispatch);
      return;
    }
    for await (const { rays, results } of this.replayDispatch(dispatch)) {
      yield { ...rays, iterations: results.steps, instancesEntered: results.instancesEntered };
    }
  }

  async occluders(batch: RayBatch): Promise<Occluders> {
    const occluders = noOccluders(batch.count);
    const unseen = rowsWithUnseenHits(batch);
    for (const { tlas, extraFlags, rays, rows } of splitBatch(this.#capture, selectRays(batch, unseen))) {
      if (!this.#scenes.isTlas(tlas)) continue;
      const found = await this.#withScene(tlas, batch.dispatch, (scene) =>
        findOccluders(scene, rays, extraFlags),
      );
      copyOccluders(found, occluders, rows?.map((row) => unseen[row]) ?? unseen);
    }
    return occluders;
  }

  async visits(rays: RayBatch, row: number): Promise<Visit[]> {
    if (!this.#scenes.isTlas(rays.tlas[row])) return [];
    const extraFlags = addedRayFlags(this.#capture, rays, row);
    return this.#withScene(rays.tlas[row], rays.dispatch, (scene) => scene.visits(rays, row, { extraFlags }));
  }

  sample(rayCount: number): Promise<RaySample> {
    return sampleRays(this.#capture, rayCount);
  }

  async run(options: RunOptions = {}): Promise<CaptureRun> {
    const { sample, onRays, onProgress } = options;
    const { dispatches } = this.#capture;
    const chosen = options.dispatches ?? [...dispatches.keys()];
    const batchesOf = groupBy(sample?.batches ?? [], (batch) => batch.dispatch);
    const sampled = (dispatch: DispatchIndex): RayBatch[] => batchesOf.get(dispatch) ?? [];
    const totalRays = sample
      ? sumOf(chosen.flatMap(sampled), ({ count }) => count)
      : sumOf(chosen, (dispatch) => dispatches[dispatch].rayCount);
    const lastUse = await this.#lastUses(chosen);

    const run: CaptureRun = { rayCount: 0, total: emptyCost(), scenes: [] };
    const open = new Map<string, { place: number; opened: Promise<OpenScene> }>();
    // A scene can outlive the run, and would keep the tables of the batches that a cancelled run had ahead.
    const lent = new Map<RayResults, LazyScene>();
    const recycle = (results: RayResults): void => {
      lent.get(results)?.recycle(results);
      lent.delete(results);
    };
    const replayPart = async ({ tlas, extraFlags, rays }: BatchPart): Promise<ReplayedRays> => {
      if (!this.#scenes.isTlas(tlas)) return { rays, results: missedResults(rays.count), extraFlags };
      const { sequence } = dispatches[rays.dispatch];
      const { key } = await this.#scenes.contents(tlas, sequence);
      // Scenes finish in any order, so each reserves its place in the result.
      const entry = open.get(key) ?? {
        place: run.scenes.length++,
        opened: this.#open(tlas, sequence, options),
      };
      open.set(key, entry);
      const { captured, scene, tally, dispatches: users } = await entry.opened;
      users.add(rays.dispatch);
      const results = await scene.replay(rays, { tally, extraFlags, willRecycle: true });
      lent.set(results, scene);
      return { rays, results, scene, captured, extraFlags };
    };

    try {
      for (const [position, dispatch] of chosen.entries()) {
        const batches = mapAhead(
          sample ? sampled(dispatch) : this.#capture.readRays(dispatch),
          this.#ahead,
          (batch) => allEnded(splitBatch(this.#capture, batch).map(replayPart)),
        );
        for await (const parts of batches) {
          for (const part of parts) {
            await onRays?.(part);
            recycle(part.results);
            run.rayCount += part.rays.count;
          }
          onProgress?.(run.rayCount, Math.max(totalRays, run.rayCount));
        }
        for (const [key, { place, opened }] of open) {
          if (position < (lastUse.get(key) ?? chosen.length - 1)) continue;
          run.scenes[place] = await finishScene(await opened);
          addCost(run.total, run.scenes[place].cost.total);
          open.delete(key);
        }
      }
    } finally {
      for (const results of lent.keys()) recycle(results);
      await Promise.allSettled([...open.values()].map(async ({ opened }) => finishScene(await opened)));
    }
    return run;
  }

  close(): void {
    this.engine.close();
  }

  /** Per scene, the position of the last dispatch that lists it. After that one it can be freed. */
  async #lastUses(chosen: readonly DispatchIndex[]): Promise<Map<string, number>> {
    const lastUse = new Map<string, number>();
    for (const [position, dispatch] of chosen.entries()) {
      const { tlasBuilds, sequence } = this.#capture.dispatches[dispatch];
      for (const tlas of tlasBuilds) {
        if (this.#scenes.isTlas(tlas)) lastUse.set(await this.#scenes.checkedKey(tlas, sequence), position);
      }
    }
    return lastUse;
  }

  async #open(
    tlas: BuildIndex,
    sequence: Sequence,
    { change, perPrimitive }: RunOptions,
  ): Promise<OpenScene> {
    const captured = await this.describe(tlas, sequence);
    const changed = change?.(captured) ?? captured;
    const shared = changed === captured ? this.#share(captured) : new SharedScene(this.engine.open(changed));
    const scene = await shared.scene;
    return { captured, shared, scene, tally: scene.createTally({ perPrimitive }), dispatches: new Set() };
  }

  #share(captured: CapturedScene): SharedScene {
    return this.#loaded.get(captured, 1, () => new SharedScene(this.engine.open(captured))).retain();
  }

  async #withScene<Result>(
    tlas: BuildIndex,
    dispatch: DispatchIndex | undefined,
    use: (scene: LazyScene) => Result | Promise<Result>,
  ): Promise<Result> {
    const sequence = dispatch === undefined ? undefined : this.#capture.dispatches[dispatch].sequence;
    await this.#scenes.checkedKey(tlas, sequence);
    const shared = this.#share(await this.describe(tlas, sequence));
    try {
      return await use(await shared.scene);
    } finally {
      shared.release();
    }
  }

  async #replayBatch(batch: RayBatch): Promise<RayResults> {
    let merged: RayResults | undefined;
    for (const { tlas, extraFlags, rays, rows } of splitBatch(this.#capture, batch)) {
      if (!this.#scenes.isTlas(tlas)) continue;
      const results = await this.#withScene(tlas, batch.dispatch, (scene) =>
        scene.replay(rays, { extraFlags }),
      );
      if (!rows) return results;
      merged ??= missedResults(batch.count);
      for (const name of RESULT_COLUMNS) {
        for (let row = 0; row < rows.length; row++) merged[name][rows[row]] = results[name][row];
      }
    }
    return merged ?? missedResults(batch.count);
  }
}

async function finishScene({ captured, shared, scene, tally, dispatches }: OpenScene): Promise<SceneRun> {
  const cost = await tally.finish();
  shared.release();
  return {
    captured,
    description: scene.description,
    dispatches: [...dispatches],
    cost,
    tlasBytes: treeSizeBytes("tlas", scene.tlasTree.nodeCount, scene.tlasTree.itemPrimitive.length),
  };
}

/** In Node, `openReplay` of `node/replay.ts` calls this with a pool that suits the capture. */
export function createReplay(capture: Capture, options: ReplayOptions = {}): CaptureReplay {
  return new Replay(capture, options);
}
