import { sumOf, sumValues } from "../model/collections.ts";
import { primitiveCount } from "../model/structures.ts";
import type { Engine, WorkerPool } from "./api.ts";
import type { BlasDescription } from "./description.ts";
import { RecentCache } from "./recent-cache.ts";
import { LoadedScene, type NumberedBlas } from "./scene.ts";
import { ThreadPool } from "./thread-pool.ts";
import { buildTlas } from "./tlas.ts";
import { checkFits } from "./wasm.ts";

// A smaller BLAS is built sooner than it is sent to a worker and back.
const MIN_PRIMITIVES_FOR_WORKER = 2000;
// What a builder needs, which is more than the finished tree does.
const BUILD_BYTES_PER_PRIMITIVE = 160;
// Trees are kept for this many primitives beyond the largest scene, which bounds a long animation.
const SPARE_PRIMITIVES = 8_000_000;

export function countBlasPrimitives(blas: BlasDescription): number {
  return sumOf(blas.geometries, primitiveCount);
}

/** For scenes of your own. In Node, `threadPool` of `node/replay.ts` gives a pool. */
export function createEngine(pool?: WorkerPool): Engine {
  const threads = new ThreadPool(pool);
  // Both hold a description weakly, so that a what-if's trees go when it does.
  const built = new WeakMap<
    BlasDescription,
    { handle: WeakRef<BlasDescription>; result: Promise<NumberedBlas> }
  >();
  const recent = new RecentCache<WeakRef<BlasDescription>, WeakRef<BlasDescription>>(
    SPARE_PRIMITIVES,
    (handle) => {
      const old = handle.deref();
      if (old) built.delete(old);
    },
  );

  async function build(blas: BlasDescription): Promise<NumberedBlas> {
    const count = countBlasPrimitives(blas);
    checkFits(count * BUILD_BYTES_PER_PRIMITIVE);
    const lane = count < MIN_PRIMITIVES_FOR_WORKER ? threads.local : threads.pick();
    // A caller's description may carry more, which need not survive the way to a worker.
    const { geometries, flags, shape, base, tree } = blas;
    const result = await lane.call("build", [{ geometries, flags, shape, base, tree }]);
    return { ...result, tree: tree ?? result.tree, id: threads.newId() };
  }

  function buildAll(blases: readonly BlasDescription[]): Promise<NumberedBlas[]> {
    const weights = blases.map((blas) => countBlasPrimitives(blas) + 1);
    recent.limit = Math.max(recent.limit, sumValues(weights) + SPARE_PRIMITIVES);
    const results = blases.map((blas, position) => {
      const entry = built.get(blas) ?? { handle: new WeakRef(blas), result: build(blas) };
      built.set(blas, entry);
      recent.get(entry.handle, weights[position], () => entry.handle);
      return entry.result;
    });
    return Promise.all(results);
  }

  return {
    async load(description) {
      const blases = await buildAll(description.blases);
      return new LoadedScene(
        threads,
        description,
        buildTlas(threads.local.kernel, description, blases),
        blases,
      );
    },
    blasTree: async (blas) => blas.tree ?? (await buildAll([blas]))[0].tree,
    close: () => threads.close(),
  };
}
