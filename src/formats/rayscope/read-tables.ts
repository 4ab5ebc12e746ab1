// Reads the tables as the last commit left them. They are trusted no further than they have been checked.
import * as v from "valibot";
import type { CaptureTables } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { formatCount } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { parse, whole } from "../schema.ts";
import type { ChunkStore } from "./chunk-store.ts";
import { ChunkKind } from "./chunks.ts";
import { type Row, RowParser, requirePositions } from "./row-parser.ts";
import { unpackSpans } from "./span-columns.ts";
import { type Commit, layoutOf, MAX_ROWS, segmentKey, TABLES, type TableName } from "./tables.ts";

type RowOf<Name extends TableName> = Row<(typeof TABLES)[Name]["row"]>;

const commitFields = v.object({
  origin: v.unknown(),
  rowCounts: v.record(v.string(), v.pipe(whole, v.maxValue(MAX_ROWS))),
  isFinal: v.optional(v.boolean()),
});

/** Also hides from the store whatever was written after it. */
async function readLastCommit(store: ChunkStore, rows: RowParser, log: WarningLog): Promise<Commit> {
  const copies = store.copiesOf(ChunkKind.commit, 0n);
  for (const copy of copies) {
    const commit = await store.decode(copy, "a commit", (record) => {
      const { origin, ...fields } = parse(commitFields, record);
      return { ...fields, ...rows.one("clock", record), origin: rows.one("origin", origin) };
    });
    if (!commit) continue;
    store.endAt(copy[0].offset);
    return commit;
  }
  const cause =
    copies.length === 0
      ? "the tables at the end of the file are missing; it was probably cut short."
      : `the tables at the end of the file are damaged. ${log.list.at(-1)?.message}`;
  throw new InputError(`${cause} Copy or capture it again.`);
}

export function warnOfSearch(log: WarningLog): void {
  log.add("file-damaged", "The file's index is missing or damaged, so its chunks were found by searching.");
}

export async function readTables(store: ChunkStore, log: WarningLog): Promise<CaptureTables> {
  const rows = new RowParser(log);
  const { origin, originNs, clock, rowCounts, isFinal } = await readLastCommit(store, rows, log);
  if (!isFinal) {
    const cause = "rayscope is still recording, was killed or ran out of disk, or the file was cut short";
    log.add("capture-unfinished", `The capture has no end: ${cause}. The frames that it lists are whole.`);
  } else if (store.lacksIndex) warnOfSearch(log);

  /** A damaged segment ends its table, as the rows after it would have other positions. */
  async function table<Name extends TableName>(
    name: Name,
    check?: (segment: RowOf<Name>[]) => void,
  ): Promise<RowOf<Name>[]> {
    const count = rowCounts[name] ?? 0;
    const list: RowOf<Name>[] = [];
    while (list.length < count) {
      const what = `the ${name} from row ${formatCount(list.length)} on`;
      const segment = await store.record(ChunkKind.rows, segmentKey(name, list.length), what, (record) => {
        const parsed = (
          name === "spans"
            ? unpackSpans(record, originNs, rows)
            : rows.list(TABLES[name].row, record, list.length)
        ) as RowOf<Name>[];
        if (parsed.length === 0) throw new Error("it is empty");
        check?.(parsed);
        return parsed;
      });
      if (!segment && layoutOf(name).isVital) {
        throw new InputError(`its tables are damaged. ${log.list.at(-1)?.message} Copy or capture it again.`);
      }
      if (!segment) break;
      for (const row of segment.slice(0, count - list.length)) list.push(row);
    }
    return list;
  }

  const structures = await table("structures");
  const queues = await table("queues");
  const onQueues = (events: { queue: number }[]): void => requirePositions(events, "queue", queues.length);
  return {
    origin,
    structures,
    builds: await table("builds", (builds) => requirePositions(builds, "structure", structures.length)),
    dispatches: await table("dispatches"),
    pipelines: await table("pipelines"),
    pictures: await table("pictures"),
    timeline: {
      originNs,
      ...(clock && { clock }),
      queues,
      spans: await table("spans", onQueues),
      binds: await table("binds"),
      submits: await table("submits", onQueues),
      calibrations: await table("calibrations"),
    },
    warnings: await table("warnings"),
  };
}
