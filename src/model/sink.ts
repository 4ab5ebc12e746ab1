import { type Capture, type CaptureTables, createCapture } from "./capture.ts";
import type { BuildIndex, DispatchIndex } from "./common.ts";
import type { Picture } from "./pictures.ts";
import type { RayBatch } from "./rays.ts";
import { allocateInstances, type Geometry, type Instances } from "./structures.ts";
import type { TimelineEvents } from "./timeline.ts";
import type { Tree } from "./tree.ts";

/** Data in the form that a sink stores, made on whatever thread. */
export interface Compressed {
  bytes: Uint8Array;
  plainBytes: number;
  checksum: bigint;
}

/** What a sink offers if it stores a capture as it grows. Its `finish` is then given no events that it has had. */
export interface Journal {
  /** Takes the next part of the timeline. `beforeSpan` counts from the start of the capture. */
  writeEvents(events: TimelineEvents): void;
  /** As `writeRays`, for what `loadRayCompressor` makes of a batch. */
  writeCompressedRays(dispatch: DispatchIndex, rays: Compressed): boolean;
  /**
   * Makes the capture readable as it stands, whatever happens later. Returns false where there was no room.
   * Changes to the builds and dispatches of an earlier commit wait for `finish`.
   */
  commit(tables: CaptureTables): boolean;
}

/** Takes a capture piece by piece: the large parts as they come, the tables last. It may keep what it is given. */
export interface CaptureSink<Result> {
  /** Called once per distinct content, however many builds share it. */
  writeGeometry(contentHash: bigint, geometries: Geometry[]): void;
  writeInstances(build: BuildIndex, instances: Instances): void;
  writeTree(build: BuildIndex, tree: Tree): void;
  /** A sink without it keeps no pictures. `position` is that in `CaptureTables.pictures`. */
  writePicture?(position: number, picture: Picture): void;
  /** Returns false where there was no room for the batch. */
  writeRays(batch: RayBatch): boolean;
  finish(tables: CaptureTables): Result;
  journal?: Journal;
}

/** Keeps a whole capture in memory. */
export function memorySink(): CaptureSink<Capture> {
  const geometry = new Map<bigint, Geometry[]>();
  const instances = new Map<BuildIndex, Instances>();
  const trees = new Map<BuildIndex, Tree>();
  const pictures = new Map<number, Picture>();
  const rays: RayBatch[][] = [];
  return {
    writeGeometry: (contentHash, geometries) => geometry.set(contentHash, geometries),
    writeInstances: (build, columns) => instances.set(build, columns),
    writeTree: (build, tree) => trees.set(build, tree),
    writePicture: (position, picture) => pictures.set(position, picture),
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
        readPicture: async (position) => pictures.get(position),
        async *readRays(dispatch) {
          yield* rays[dispatch] ?? [];
        },
      }),
  };
}
