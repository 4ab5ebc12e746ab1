import { type ByteSource, viewOf } from "../../model/bytes.ts";
import { type Capture, type CaptureTables, createCapture } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import type { BuildIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { structureName, typeOfBuild } from "../../model/scene.ts";
import { allocateInstances, type Geometry, type Instances } from "../../model/structures.ts";
import type { Tree } from "../../model/tree.ts";
import { WarningLog } from "../../model/warnings.ts";
import { ChunkStore } from "./chunk-store.ts";
import { ChunkKind, FILE_HEADER_BYTES, FORMAT_VERSION } from "./chunks.ts";
import { parseGeometry, parseInstances, parseTree } from "./contents.ts";
import { cutBrokenLinks } from "./links.ts";
import { parsePicture } from "./pictures.ts";
import { readRays, settleRayCount } from "./read-rays.ts";
import { readTables } from "./read-tables.ts";
import { readVersion1Tables } from "./version-1.ts";

// What a record spends at least on each. A triangle may be three indices and no more.
const MIN_PRIMITIVE_BYTES = 12;
const MIN_INSTANCE_BYTES = 70;

async function readVersion(source: ByteSource): Promise<number> {
  const header = await source.read(0, FILE_HEADER_BYTES);
  if (header.length < FILE_HEADER_BYTES)
    throw new InputError("the file ends inside its header. Copy it again.");
  const version = viewOf(header).getUint32(8, true);
  if (version === 0) throw new InputError("its header is damaged. Copy the file again.");
  if (version > FORMAT_VERSION) {
    throw new InputError(
      `its format version is ${version}, and this rayscope reads up to ${FORMAT_VERSION}. Update rayscope.`,
    );
  }
  return version;
}

/** Reads what builds hold. What is damaged comes back empty, with a warning. */
class BuildReader {
  readonly #store: ChunkStore;
  readonly #tables: CaptureTables;
  readonly #soundBuilds = new Set<BuildIndex>();

  constructor(store: ChunkStore, tables: CaptureTables) {
    this.#store = store;
    this.#tables = tables;
  }

  /** Empties the builds that claim more than the file has room for, as callers size their work by the claims. */
  settleCounts(log: WarningLog): void {
    for (const [index, build] of this.#tables.builds.entries()) {
      const { geometries, instanceCount, contentHash } = build;
      const primitiveBytes = sumOf(geometries, (info) => info.primitiveCount * MIN_PRIMITIVE_BYTES);
      const fits =
        typeOfBuild(this.#tables, index) === "blas"
          ? instanceCount === 0 && primitiveBytes <= this.#store.plainBytes(ChunkKind.geometry, contentHash)
          : geometries.length === 0 &&
            instanceCount * MIN_INSTANCE_BYTES <= this.#store.plainBytes(ChunkKind.instances, BigInt(index));
      if (fits) continue;
      Object.assign(build, { geometries: [], instanceCount: 0 });
      log.add(
        "file-damaged",
        `The file lacks what a build put in ${this.#nameOf(index)}, so that counts as empty.`,
      );
    }
  }

  async geometry(index: BuildIndex): Promise<Geometry[]> {
    const build = this.#tables.builds[index];
    if (build.geometries.length === 0) return [];
    const what = `the geometry of ${this.#nameOf(index)}`;
    const geometries = await this.#store.record(ChunkKind.geometry, build.contentHash, what, (record) =>
      parseGeometry(record, build),
    );
    if (geometries) this.#soundBuilds.add(index);
    return geometries ?? [];
  }

  async instances(index: BuildIndex): Promise<Instances> {
    const { builds, structures } = this.#tables;
    if (builds[index].instanceCount === 0) return allocateInstances(0);
    const what = `the instances of ${this.#nameOf(index)}`;
    const instances = await this.#store.record(ChunkKind.instances, BigInt(index), what, (record) =>
      parseInstances(record, builds[index], structures.length),
    );
    if (instances) this.#soundBuilds.add(index);
    return instances ?? allocateInstances(0);
  }

  async tree(index: BuildIndex): Promise<Tree | undefined> {
    const build = this.#tables.builds[index];
    if (!build.hasTree || !(await this.#hasSoundInputs(index))) return undefined;
    const what = `the tree of ${this.#nameOf(index)}`;
    return this.#store.record(ChunkKind.tree, BigInt(index), what, (record) => parseTree(record, build));
  }

  /** A tree is of no use without the things that its leaves name. */
  async #hasSoundInputs(index: BuildIndex): Promise<boolean> {
    const { geometries, instanceCount } = this.#tables.builds[index];
    if (this.#soundBuilds.has(index) || geometries.length + instanceCount === 0) return true;
    await (instanceCount > 0 ? this.instances(index) : this.geometry(index));
    return this.#soundBuilds.has(index);
  }

  #nameOf(index: BuildIndex): string {
    return structureName(this.#tables, this.#tables.builds[index].structure);
  }
}

export async function readRayscope(source: ByteSource): Promise<Capture> {
  const version = await readVersion(source);
  const log = new WarningLog();
  const store = await ChunkStore.open(source, log);
  const tables = await (version === 1 ? readVersion1Tables : readTables)(store, log);
  cutBrokenLinks(tables, log);
  for (const warning of tables.warnings.concat(log.list.splice(0))) log.list.push(warning);
  const builds = new BuildReader(store, tables);
  builds.settleCounts(log);
  for (const [index, dispatch] of tables.dispatches.entries())
    await settleRayCount(store, index, dispatch, log);
  return createCapture("rayscope", {
    ...tables,
    warnings: log.list,
    readGeometry: (build) => builds.geometry(build),
    readInstances: (build) => builds.instances(build),
    readTree: (build) => builds.tree(build),
    async readPicture(position) {
      const info = tables.pictures[position];
      return (
        info &&
        store.record(ChunkKind.picture, BigInt(position), `the picture of frame ${info.frame}`, (record) =>
          parsePicture(record, info),
        )
      );
    },
    readRays: (dispatch) => readRays(store, dispatch, tables.dispatches[dispatch], log),
  });
}
