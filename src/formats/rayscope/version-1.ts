// Format version 1 has no commits. It holds each table whole, in one record at the end of the file.
import { type CaptureTables, emptyTables } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import type { SceneTables } from "../../model/scene.ts";
import type { Timeline } from "../../model/timeline.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { ChunkStore } from "./chunk-store.ts";
import { ChunkKind } from "./chunks.ts";
import { warnOfSearch } from "./read-tables.ts";
import { decodeRecord, decodeValues } from "./records.ts";
import { RowParser, requirePositions } from "./row-parser.ts";
import { MAX_ROWS } from "./tables.ts";
import { endOfValue, openContainer } from "./value-counts.ts";

const TableKey = { origin: 0n, scene: 1n, pipelines: 2n, timeline: 3n, warnings: 4n } as const;

/** Decodes a map whose lists may together pass the limit on a record. Their rows are decoded as they are asked for. */
function decodeLists(bytes: Uint8Array): Record<string, unknown> {
  const map = openContainer(bytes, 0, "pair");
  if (!map) throw new Error("it is no map");
  const fields = new Map<unknown, unknown>();
  for (let field = 0, { at } = map; field < map.length; field++) {
    const start = endOfValue(bytes, at);
    const key = decodeRecord(bytes.subarray(at, start));
    const list = openContainer(bytes, start, "item");
    if (list && list.length > MAX_ROWS) throw new Error("it holds more rows than the limit");
    at = list ? list.at : endOfValue(bytes, start);
    for (let row = 0; list && row < list.length; row++) at = endOfValue(bytes, at);
    fields.set(
      key,
      list ? decodeValues(bytes.subarray(list.at, at)) : decodeRecord(bytes.subarray(start, at)),
    );
  }
  return Object.fromEntries(fields);
}

function parseScene(record: unknown, rows: RowParser): SceneTables {
  const { structures, builds, dispatches } = Object(record);
  const scene = {
    structures: rows.list("structure", structures),
    builds: rows.list("build", builds),
    dispatches: rows.list("dispatch", dispatches),
  };
  requirePositions(scene.builds, "structure", scene.structures.length);
  return scene;
}

function parseTimeline(record: unknown, rows: RowParser): Timeline {
  const { queues, spans, binds, submits, calibrations } = Object(record);
  const timeline = {
    ...rows.one("clock", record),
    queues: rows.list("queue", queues),
    spans: rows.list("span", spans),
    binds: rows.list("bind", binds),
    submits: rows.list("submit", submits),
    calibrations: rows.list("calibration", calibrations),
  };
  requirePositions(timeline.spans, "queue", timeline.queues.length);
  requirePositions(timeline.submits, "queue", timeline.queues.length);
  return timeline;
}

export async function readVersion1Tables(store: ChunkStore, log: WarningLog): Promise<CaptureTables> {
  if (store.lacksIndex) warnOfSearch(log);
  const rows = new RowParser(log);
  const table = <Value>(
    name: keyof typeof TableKey,
    interpret: (record: unknown) => Value,
  ): Promise<Value | undefined> => {
    const decode = name === "scene" || name === "timeline" ? decodeLists : decodeRecord;
    return store.record(ChunkKind.table, TableKey[name], `the ${name} table`, interpret, decode);
  };

  const scene = await table("scene", (record) => parseScene(record, rows));
  if (!scene) {
    const cause =
      store.placesOf(ChunkKind.table, TableKey.scene).length === 0
        ? "the tables at the end of the file are missing; it was probably cut short."
        : `the tables at the end of the file are damaged. ${log.list.at(-1)?.message}`;
    throw new InputError(`${cause} Copy or capture it again.`);
  }
  const empty = emptyTables();
  return {
    ...scene,
    origin: (await table("origin", (record) => rows.one("origin", record))) ?? empty.origin,
    pipelines: (await table("pipelines", (record) => rows.list("pipeline", record))) ?? empty.pipelines,
    pictures: [],
    timeline: (await table("timeline", (record) => parseTimeline(record, rows))) ?? empty.timeline,
    warnings: (await table("warnings", (record) => rows.list("warning", record))) ?? empty.warnings,
  };
}
