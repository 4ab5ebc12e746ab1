import type { Engine, WorkerPool } from "./api.ts";
import { Banks } from "./banks.ts";
import { BlasStore } from "./blas-store.ts";
import type { SceneDescription } from "./description.ts";
import { checkTlasSize } from "./limits.ts";
import { LoadedScene } from "./scene.ts";
import { SpareBuffers } from "./spare-buffers.ts";
import { ThreadPool } from "./thread-pool.ts";
import { buildTlas } from "./tlas.ts";
import { treeSizeBytes } from "./tree-size.ts";

/** For scenes of your own. In Node, `threadPool` of `node/threads.ts` gives a pool. */
export function createEngine(pool?: WorkerPool): Engine {
  const threads = new ThreadPool(pool);
  const banks = new Banks(pool?.sharesMemory ?? false);
  const store = new BlasStore(threads, banks);
  const spare = new SpareBuffers();

  async function open(description: SceneDescription): Promise<LoadedScene> {
    checkTlasSize(description.instances.count);
    const blases = store.retain(description.blases);
    try {
      // A rebraided TLAS points into its BLASes, so they must be laid out first.
      if (description.tree?.itemEntry) await Promise.all(blases.map((blas) => store.build(blas)));
      return new LoadedScene(
        { threads, banks, store, spare },
        description,
        buildTlas(description, blases),
        blases,
      );
    } catch (error) {
      store.release(blases);
      throw error;
    }
  }

  return {
    open,
    async load(description) {
      const scene = await open(description);
      try {
        return Object.assign(scene, { blasTrees: await scene.buildTrees() });
      } catch (error) {
        scene.release();
        throw error;
      }
    },
    blasTree: async (blas) => blas.tree ?? store.use(blas, ({ tree }) => tree),
    blasBytes: (blas) =>
      store.use(blas, (_, { nodeCount, itemCount }) => treeSizeBytes("blas", nodeCount, itemCount)),
    close() {
      banks.close({ areIdle: threads.isIdle });
      threads.close();
      spare.clear();
    },
  };
}
