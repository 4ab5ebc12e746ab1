import type { ByteSink } from "../../model/bytes.ts";
import { type Capture, type CaptureTables, tablesOf } from "../../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import type { Picture, PictureInfo } from "../../model/pictures.ts";
import { RAYS_PER_BATCH, type RayBatch, sliceRays } from "../../model/rays.ts";
import { typeOfBuild } from "../../model/scene.ts";
import type { CaptureSink, Compressed, Journal } from "../../model/sink.ts";
import type { Geometry, Instances } from "../../model/structures.ts";
import type { Tree } from "../../model/tree.ts";
import { ChunkWriter } from "./chunk-writer.ts";
import { ChunkKind, type Codecs, loadCodecs } from "./chunks.ts";
import { packPicture } from "./pictures.ts";
import { rayCompressor } from "./ray-columns.ts";
import { TableWriter } from "./write-tables.ts";

/** Streams a capture into a .rayscope file. */
export class RayscopeWriter implements CaptureSink<CaptureTables> {
  readonly journal: Journal;
  readonly #chunks: ChunkWriter;
  readonly #tables: TableWriter;
  readonly #compressRays: (batch: RayBatch) => Compressed;
  readonly #batchCounts: number[] = [];

  static async create(sink: ByteSink): Promise<RayscopeWriter> {
    return new RayscopeWriter(sink, await loadCodecs());
  }

  private constructor(sink: ByteSink, codecs: Codecs) {
    this.#chunks = new ChunkWriter(sink, codecs);
    this.#tables = new TableWriter(this.#chunks, codecs.hash);
    this.#compressRays = rayCompressor(codecs);
    this.journal = {
      writeEvents: (events) => this.#tables.writeEvents(events),
      writeCompressedRays: (dispatch, rays) => this.#writeCompressedRays(dispatch, rays),
      commit: (tables) => {
        this.#tables.commit(tables, false);
        return true;
      },
    };
  }

  writeGeometry(contentHash: bigint, geometries: Geometry[]): void {
    this.#chunks.writeRecord(ChunkKind.geometry, contentHash, geometries);
  }

  writeInstances(build: BuildIndex, instances: Instances): void {
    this.#chunks.writeRecord(ChunkKind.instances, BigInt(build), instances);
  }

  writeTree(build: BuildIndex, tree: Tree): void {
    this.#chunks.writeRecord(ChunkKind.tree, BigInt(build), tree);
  }

  writePicture(position: number, picture: Picture): void {
    this.#chunks.writeRecord(ChunkKind.picture, BigInt(position), packPicture(picture));
  }

  writeRays(batch: RayBatch): boolean {
    for (let start = 0; start < batch.count; start += RAYS_PER_BATCH) {
      const part = sliceRays(batch, start, Math.min(batch.count, start + RAYS_PER_BATCH));
      this.#writeCompressedRays(batch.dispatch, this.#compressRays(part));
    }
    return true;
  }

  finish(tables: CaptureTables): CaptureTables {
    this.#tables.writeEvents(tables.timeline);
    this.#tables.commit(tables, true);
    this.#chunks.writeIndex();
    return tables;
  }

  #writeCompressedRays(dispatch: DispatchIndex, rays: Compressed): boolean {
    const part = this.#batchCounts[dispatch] ?? 0;
    this.#chunks.writeChunk({ kind: ChunkKind.rays, key: BigInt(dispatch), part, partCount: 0 }, rays);
    this.#batchCounts[dispatch] = part + 1;
    return true;
  }
}

/** Stores any capture, whole. */
export async function writeRayscope(capture: Capture, sink: ByteSink): Promise<void> {
  const writer = await RayscopeWriter.create(sink);
  const written = new Set<bigint>();
  for (const [index, { contentHash, hasTree }] of capture.builds.entries()) {
    const type = typeOfBuild(capture, index);
    if (type === "tlas") {
      writer.writeInstances(index, await capture.readInstances(index));
    } else if (type === "blas" && !written.has(contentHash)) {
      written.add(contentHash);
      writer.writeGeometry(contentHash, await capture.readGeometry(index));
    }
    const tree = hasTree ? await capture.readTree(index) : undefined;
    if (tree) writer.writeTree(index, tree);
  }
  for (const index of capture.dispatches.keys()) {
    for await (const batch of capture.readRays(index)) writer.writeRays(batch);
  }
  const pictures: PictureInfo[] = [];
  for (const position of capture.pictures.keys()) {
    const picture = await capture.readPicture(position);
    if (picture) writer.writePicture(pictures.push(capture.pictures[position]) - 1, picture);
  }
  writer.finish({ ...tablesOf(capture), pictures });
}
