import { primitiveCount } from "../model/structures.ts";
import type { Engine, WorkerPool } from "./api.ts";
import { Crew } from "./crew.ts";
import type { BlasDescription } from "./description.ts";
import { LoadedScene, type NumberedBlas } from "./scene.ts";
import { buildTlas } from "./tlas.ts";
import { checkFits } from "./wasm.ts";

// A smaller BLAS is built sooner than it is sent to a worker and back.
const LEAST_PRIMITIVES_FOR_WORKER = 2000;
// What a builder needs, which is more than the finished tree does.
const BUILD_BYTES_PER_PRIMITIVE = 160;

export function countBlasPrimitives(blas: BlasDescription): number {
  return blas.geometries.reduce((sum, geometry) => sum + primitiveCount(geometry), 0);
}

/** For scenes of your own. In Node, `threadPool` of `node/replay.ts` gives a pool. */
export function createEngine(pool?: WorkerPool): Engine {
  const crew = new Crew(pool);
  const built = new WeakMap<BlasDescription, Promise<NumberedBlas>>();

  async function build(blas: BlasDescription): Promise<NumberedBlas> {
    const count = countBlasPrimitives(blas);
    checkFits(count * BUILD_BYTES_PER_PRIMITIVE);
    const lane = count < LEAST_PRIMITIVES_FOR_WORKER ? crew.local : crew.pick();
    // A caller's description may carry more, which need not survive the way to a worker.
    const { geometries, flags, shape, base, tree } = blas;
    const result = await lane.call("build", [{ geometries, flags, shape, base, tree }]);
    return { ...result, tree: tree ?? result.tree, id: crew.newId() };
  }

  function buildOnce(blas: BlasDescription): Promise<NumberedBlas> {
    const result = built.get(blas) ?? build(blas);
    built.set(blas, result);
    return result;
  }

  return {
    async load(description) {
      const blases = await Promise.all(description.blases.map(buildOnce));
      return new LoadedScene(
        crew,
        description,
        buildTlas(await crew.local.kernel, description, blases),
        blases,
      );
    },
    blasTree: async (blas) => blas.tree ?? (await buildOnce(blas)).tree,
    close: () => crew.close(),
  };
}
