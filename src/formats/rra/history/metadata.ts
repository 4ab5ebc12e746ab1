// A dispatch's metadata is a list of records: a kind, padding, a 64-bit length, then the body.

import { bytesOf, viewOf } from "../../../model/bytes.ts";
import { NONE } from "../../../model/common.ts";
import type { Dispatch, HistorySettings } from "../../../model/dispatches.ts";
import type { MarkerPlace } from "../labels.ts";

const RECORD_HEADER_BYTES = 16;
const RecordKind = { counters: 1, traversalFlags: 3, marker: 4 } as const;
const PIPELINE_KINDS = ["ray-tracing", "compute", "graphics"] as const;
const MIN_COUNTER_WORDS = 16;

const DEFAULT_HISTORY: HistorySettings = {
  mode: 1,
  tokenMask: 0,
  strideBytes: 4,
  firstLaunch: 0,
  endLaunch: NONE,
  traversalFlags: 0,
};

export interface Metadata
  extends Pick<Dispatch, "kind" | "size" | "pipelineHash" | "shaderCounts" | "indirect" | "history"> {
  lostBytes: number;
  marker?: MarkerPlace;
}

function splitRecords(bytes: Uint8Array): Map<number, number[]> {
  const view = viewOf(bytes);
  const records = new Map<number, number[]>();
  for (let at = 0; at + RECORD_HEADER_BYTES <= bytes.length; ) {
    const bodyAt = at + RECORD_HEADER_BYTES;
    const endAt = Math.min(bytes.length, bodyAt + Number(view.getBigUint64(at + 8, true)));
    const length = Math.min(32, (endAt - bodyAt) >> 2);
    records.set(
      view.getUint32(at, true),
      Array.from({ length }, (_, word) => view.getUint32(bodyAt + word * 4, true)),
    );
    at = endAt;
  }
  return records;
}

/** Absent where the record of counters is missing or cut. */
export function decodeMetadata(bytes: Uint8Array): Metadata | undefined {
  const records = splitRecords(bytes);
  const counters = records.get(RecordKind.counters) ?? [];
  if (counters.length < MIN_COUNTER_WORDS) return undefined;
  const [width, height, depth, hitRecords, missRecords, shaders, hashLow, hashHigh] = counters;
  const [mode, tokenMask, strideBytes, , lostBytes, firstLaunch, endLaunch, kind, indirect = 0] =
    counters.slice(8);
  const [traversalFlags = 0] = records.get(RecordKind.traversalFlags) ?? [];
  const [operationCount, commandBuffer] = records.get(RecordKind.marker) ?? [];
  return {
    kind: PIPELINE_KINDS[kind] ?? "ray-tracing",
    size: [width, height, depth],
    pipelineHash: (BigInt(hashHigh) << 32n) | BigInt(hashLow) || undefined,
    shaderCounts: hitRecords + missRecords + shaders > 0 ? { hitRecords, missRecords, shaders } : undefined,
    indirect: indirect & 1 ? true : undefined,
    history: { mode, tokenMask, strideBytes, firstLaunch, endLaunch, traversalFlags },
    lostBytes,
    marker: commandBuffer === undefined ? undefined : { commandBuffer, operationCount },
  };
}

/** Always of one length, as RRA sizes its buffer by the first. Lost bytes are 0, or RRA drops the dispatch. */
export function encodeMetadata(metadata: Omit<Metadata, "lostBytes">, tokenBytes: number): Uint8Array {
  const { size, pipelineHash = 0n, shaderCounts, history = DEFAULT_HISTORY, marker } = metadata;
  const record = (kind: number, ...body: number[]): number[] => [kind, 0, body.length * 4, 0, ...body];
  const counters = [
    size,
    [shaderCounts?.hitRecords ?? 0, shaderCounts?.missRecords ?? 0, shaderCounts?.shaders ?? 0],
    [Number(BigInt.asUintN(32, pipelineHash)), Number(pipelineHash >> 32n)],
    [history.mode, history.tokenMask, history.strideBytes, Math.min(tokenBytes, NONE), 0],
    [
      history.firstLaunch,
      history.endLaunch,
      PIPELINE_KINDS.indexOf(metadata.kind),
      Number(metadata.indirect ?? 0),
    ],
  ];
  return bytesOf(
    Uint32Array.from([
      ...record(RecordKind.counters, ...counters.flat()),
      ...record(RecordKind.traversalFlags, history.traversalFlags),
      ...record(RecordKind.marker, marker?.operationCount ?? 0, marker?.commandBuffer ?? 0),
    ]),
  );
}
