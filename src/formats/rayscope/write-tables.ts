import { type CaptureTables, withoutSecrets } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import type { ContentHasher } from "../../model/hashes.ts";
import type { TimelineEvents } from "../../model/timeline.ts";
import { formatCount } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import { ChunkKind } from "./chunks.ts";
import { encodedList, recordEncoder } from "./records.ts";
import { packSpans, SPANS_PER_SEGMENT } from "./span-columns.ts";
import { type Commit, layoutOf, MAX_ROWS, segmentKey, type TableName } from "./tables.ts";

/** A segment ends once it is this large, so a change to one row costs little. */
const SEGMENT_BYTES = 1 << 18;

interface Segment {
  firstRow: number;
  endRow: number;
  hash: bigint;
}

type EventTable = Exclude<keyof TimelineEvents, "originNs">;

/** Brings the tables of a file up to date, commit by commit. A write that fails may be tried again. */
export class TableWriter {
  readonly #chunks: ChunkWriter;
  readonly #hash: ContentHasher;
  readonly #encode = recordEncoder();
  readonly #segments = new Map<TableName, Segment[]>();
  readonly #eventCounts: Record<EventTable, number> = { spans: 0, binds: 0, submits: 0 };
  #droppedEventCount = 0;

  constructor(chunks: ChunkWriter, hash: ContentHasher) {
    this.#chunks = chunks;
    this.#hash = hash;
  }

  writeEvents({ originNs, spans, binds, submits }: TimelineEvents): void {
    const keptSpans = this.#within("spans", spans);
    for (let start = 0; start < keptSpans.length; start += SPANS_PER_SEGMENT) {
      const part = keptSpans.slice(start, start + SPANS_PER_SEGMENT);
      this.#chunks.writeRecord(
        ChunkKind.rows,
        segmentKey("spans", this.#eventCounts.spans),
        packSpans(part, originNs),
      );
      this.#eventCounts.spans += part.length;
    }
    const placed = binds.filter(({ beforeSpan = 0 }) => beforeSpan <= MAX_ROWS);
    for (const [name, rows] of [
      ["binds", placed],
      ["submits", submits],
    ] as const) {
      for (const { record, rowCount } of this.#cut(this.#within<unknown>(name, rows), 0)) {
        this.#write(name, this.#eventCounts[name], record);
        this.#eventCounts[name] += rowCount;
      }
    }
  }

  commit(tables: CaptureTables, isFinal: boolean): void {
    const { origin, structures, builds, dispatches, pipelines, pictures, timeline } = tables;
    const { originNs, clock, queues, calibrations } = timeline;
    const warnings = [...tables.warnings, ...this.#limitWarnings()];
    const rowCounts: Commit["rowCounts"] = { ...this.#eventCounts };
    const current = { structures, builds, dispatches, pipelines, pictures, warnings, queues, calibrations };
    for (const [name, rows] of Object.entries(current) as [TableName, unknown[]][]) {
      this.#update(name, rows, isFinal);
      rowCounts[name] = rows.length;
    }
    const commit: Commit = {
      origin: withoutSecrets(origin),
      originNs,
      clock,
      rowCounts,
      isFinal: isFinal || undefined,
    };
    this.#chunks.writeRecord(ChunkKind.commit, 0n, commit, 2);
  }

  #within<Row>(name: EventTable, rows: readonly Row[]): readonly Row[] {
    const room = MAX_ROWS - this.#eventCounts[name];
    this.#droppedEventCount += Math.max(0, rows.length - room);
    return rows.length > room ? rows.slice(0, room) : rows;
  }

  #limitWarnings(): Warning[] {
    const message =
      `The timeline stops short, as a file holds ${formatCount(MAX_ROWS)} spans, binds and submits each. ` +
      "Capture fewer frames, or lower --timing-frames.";
    return this.#droppedEventCount > 0
      ? [{ code: "timeline-full", message, count: this.#droppedEventCount }]
      : [];
  }

  #update(name: TableName, rows: readonly unknown[], isFinal: boolean): void {
    if (rows.length > MAX_ROWS) {
      throw new InputError(
        `A .rayscope file holds ${formatCount(MAX_ROWS)} ${name} at most. Capture fewer frames.`,
      );
    }
    const segments = this.#segments.get(name) ?? [];
    this.#segments.set(name, segments);
    for (const segment of isFinal || !layoutOf(name).onlyGrows ? segments : []) {
      const record = this.#encodeRows(rows.slice(segment.firstRow, segment.endRow));
      const hash = this.#hash([record]);
      if (hash !== segment.hash) this.#write(name, segment.firstRow, record);
      segment.hash = hash;
    }
    for (const { record, firstRow, rowCount } of this.#cut(rows, segments.at(-1)?.endRow ?? 0)) {
      this.#write(name, firstRow, record);
      segments.push({ firstRow, endRow: firstRow + rowCount, hash: this.#hash([record]) });
    }
  }

  #encodeRows(rows: readonly unknown[]): Uint8Array {
    return encodedList(rows.map((row) => this.#encode(row).slice()));
  }

  *#cut(
    rows: readonly unknown[],
    start: number,
  ): Iterable<{ record: Uint8Array; firstRow: number; rowCount: number }> {
    for (let firstRow = start; firstRow < rows.length; ) {
      const encoded: Uint8Array[] = [];
      for (let sizeBytes = 0; sizeBytes < SEGMENT_BYTES && firstRow + encoded.length < rows.length; ) {
        const row = this.#encode(rows[firstRow + encoded.length]).slice();
        encoded.push(row);
        sizeBytes += row.length;
      }
      yield { record: encodedList(encoded), firstRow, rowCount: encoded.length };
      firstRow += encoded.length;
    }
  }

  #write(name: TableName, firstRow: number, record: Uint8Array): void {
    this.#chunks.writeEncoded(
      ChunkKind.rows,
      segmentKey(name, firstRow),
      record,
      layoutOf(name).isVital ? 2 : 1,
    );
  }
}
