import { type Capture, type CaptureTables, createCapture } from "./capture.ts";
import type { BuildIndex } from "./common.ts";
import type { RayBatch } from "./rays.ts";
import { allocateInstances, type Geometry, type Instances } from "./structures.ts";
import type { Tree } from "./tree.ts";

/** Takes a capture piece by piece: the large parts as they come, the tables last. It may keep what it is given. */
export interface CaptureSink<Result> {
  /** Called once per distinct content, however many builds share it. */
  writeGeometry(contentHash: bigint, geometries: Geometry[]): void;
  writeInstances(build: BuildIndex, instances: Instances): void;
  writeTree(build: BuildIndex, tree: Tree): void;
  /** Returns false where there was no room for the batch. */
  writeRays(batch: RayBatch): boolean;
  finish(tables: CaptureTables): Result;
}

/** Keeps a whole capture in memory. */
export function memorySink(): CaptureSink<Capture> {
  const geometry = new Map<bigint, Geometry[]>();
  const instances = new Map<BuildIndex, Instances>();
  const trees = new Map<BuildIndex, Tree>();
  const rays: RayBatch[][] = [];
  return {
    writeGeometry: (contentHash, geometries) => geometry.set(contentHash, geometries),
    writeInstances: (build, columns) => instances.set(build, columns),
    writeTree: (build, tree) => trees.set(build, tree),
    writeRays(batch) {
      rays[batch.dispatch] ??= [];
      rays[batch.dispatch].push(batch);
      return true;
    },
    finish: (tables) =>
      createCapture("rayscope", {
        ...tables,
        readGeometry: async (build) => geometry.get(tables.builds[build].contentHash) ?? [],
        readInstances: async (build) => instances.get(build) ?? allocateInstances(0),
        readTree: async (build) => trees.get(build),
        async *readRays(dispatch) {
          yield* rays[dispatch] ?? [];
        },
      }),
  };
}
