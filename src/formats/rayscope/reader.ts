import { type ByteSource, viewOf } from "../../model/bytes.ts";
import { type Capture, type CaptureTables, createCapture, emptyTables } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { structureName } from "../../model/scene.ts";
import { allocateInstances, type Geometry, type Instances } from "../../model/structures.ts";
import type { Tree } from "../../model/tree.ts";
import { WarningLog } from "../../model/warnings.ts";
import { ChunkStore } from "./chunk-store.ts";
import { ChunkKind, FILE_HEADER_BYTES, FORMAT_VERSION, loadCodecs, TableKey } from "./chunks.ts";
import { type PackedRays, unpackRays } from "./ray-columns.ts";

type SceneTables = Pick<CaptureTables, "structures" | "builds" | "dispatches">;

async function checkVersion(source: ByteSource): Promise<void> {
  const header = await source.read(0, FILE_HEADER_BYTES);
  if (header.length < FILE_HEADER_BYTES)
    throw new InputError("the file ends inside its header. Copy it again.");
  const version = viewOf(header).getUint32(8, true);
  if (version !== FORMAT_VERSION) {
    throw new InputError(
      `its format version is ${version}, and this rayscope reads ${FORMAT_VERSION}. Update rayscope.`,
    );
  }
}

async function readTables(store: ChunkStore, log: WarningLog): Promise<CaptureTables> {
  const scene = await store.record<SceneTables>(ChunkKind.table, TableKey.scene, "the tables of the scene");
  if (!scene) {
    throw new InputError(
      "the tables at the end of the file are missing or damaged; it was probably cut short. Copy or capture it again.",
    );
  }
  const table = async <Name extends Exclude<keyof typeof TableKey, "scene">>(
    name: Name,
  ): Promise<CaptureTables[Name]> =>
    (await store.record<CaptureTables[Name]>(ChunkKind.table, TableKey[name], `the ${name} table`)) ??
    emptyTables()[name];
  const tables = {
    ...scene,
    origin: await table("origin"),
    pipelines: await table("pipelines"),
    timeline: await table("timeline"),
  };
  log.list.unshift(...(await table("warnings")));
  return { ...tables, warnings: log.list };
}

export async function readRayscope(source: ByteSource): Promise<Capture> {
  await checkVersion(source);
  const log = new WarningLog();
  const store = await ChunkStore.open(source, await loadCodecs(), log);
  const tables = await readTables(store, log);
  const nameOf = (build: number): string => structureName(tables, tables.builds[build].structure);
  const isTlas = (build: number): boolean =>
    tables.structures[tables.builds[build].structure].type === "tlas";

  return createCapture("rayscope", {
    ...tables,
    async readGeometry(build) {
      if (isTlas(build)) return [];
      const { contentHash } = tables.builds[build];
      return (
        (await store.record<Geometry[]>(
          ChunkKind.geometry,
          contentHash,
          `the geometry of ${nameOf(build)}`,
        )) ?? []
      );
    },
    async readInstances(build) {
      const what = `the instances of ${nameOf(build)}`;
      const instances =
        isTlas(build) && (await store.record<Instances>(ChunkKind.instances, BigInt(build), what));
      return instances || allocateInstances(0);
    },
    async readTree(build) {
      if (!tables.builds[build].hasTree) return undefined;
      return store.record<Tree>(ChunkKind.tree, BigInt(build), `the tree of ${nameOf(build)}`);
    },
    async *readRays(dispatch) {
      let readCount = 0;
      for (const place of store.placesOf(ChunkKind.rays, BigInt(dispatch))) {
        const what = `rays of dispatch ${dispatch}`;
        const batch = await store.decode([place], what, (record) =>
          unpackRays(record as PackedRays, dispatch),
        );
        readCount += batch?.count ?? 0;
        if (batch) yield batch;
      }
      const missing = tables.dispatches[dispatch].rayCount - readCount;
      if (missing > 0) log.add("file-damaged", `Dispatch ${dispatch} lacks ${missing} of its rays.`);
    },
  });
}
