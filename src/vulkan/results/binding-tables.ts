import {
  type BindingTable,
  type Dispatch,
  FOREIGN_RECORD,
  isWholeTable,
  NULL_RECORD,
} from "../../model/dispatches.ts";
import { isHitGroup } from "../../model/pipelines.ts";
import { bytesKey, type Readback } from "../protocol/readback.ts";
import type { TableSource } from "../state/operations.ts";
import type { LivePipeline } from "../state/pipelines.ts";
import type { SilentOutcomes } from "./token-context.ts";

const MAX_DATA_BYTES = 64 << 20;

/** Padding at the end, which has no room for a handle, is no record. */
export function recordCount({ address, sizeBytes, strideBytes }: BindingTable, handleBytes: number): number {
  if (address === 0n || sizeBytes < handleBytes) return 0;
  return strideBytes === 0 ? 1 : Math.floor((sizeBytes - handleBytes) / strideBytes) + 1;
}

/** Tells which shader group each record of a table names. */
export function decodeTable(
  source: TableSource,
  readback: Readback,
  pipeline: LivePipeline | undefined,
  handleBytes: number,
): BindingTable {
  const { address, sizeBytes, strideBytes } = source;
  const table = { address, sizeBytes, strideBytes };
  const bytes = readback.bytes(source.records);
  const count = recordCount({ ...table, sizeBytes: bytes.length }, handleBytes);
  if (!pipeline || (count === 0 && recordCount(table, handleBytes) > 0)) return table;
  const distinct = new Set<string>();
  const dataBytes = Math.max(0, (strideBytes || bytes.length) - handleBytes);
  const data = count * dataBytes <= MAX_DATA_BYTES ? new Uint8Array(count * dataBytes) : undefined;
  const groups = Array.from({ length: count }, (_, record) => {
    const start = record * strideBytes;
    const handle = bytes.subarray(start, start + handleBytes);
    if (handle.every((byte) => byte === 0)) return NULL_RECORD;
    const own = bytes.subarray(start + handleBytes, start + handleBytes + dataBytes);
    distinct.add(bytesKey(own));
    data?.set(own, record * dataBytes);
    return pipeline.groupByHandle.get(bytesKey(handle)) ?? FOREIGN_RECORD;
  });
  return { ...table, groups, distinctDataCount: distinct.size, data };
}

export function silentOutcomes(
  tables: Dispatch["bindingTables"],
  pipeline: LivePipeline | undefined,
): SilentOutcomes {
  const { miss, hit } = tables ?? {};
  if (!pipeline?.instrumented || !miss?.groups)
    return { missReports: [], hasOneMiss: false, everyHitReports: false };
  const records = (stage: number | undefined): boolean =>
    stage !== undefined && pipeline.stages[stage].records;
  const missReports = miss.groups.map((group) => group >= 0 && records(pipeline.groups[group].general));
  // A hit group without a closest-hit shader was given one that records.
  const reportsHit = (index: number): boolean => {
    const group = pipeline.groups[index];
    return (
      group !== undefined &&
      isHitGroup(group) &&
      (group.closestHit === undefined ? !pipeline.lacksCode : records(group.closestHit))
    );
  };
  const everyHitReports =
    hit?.groups !== undefined && hit.groups.length > 0 && isWholeTable(hit) && hit.groups.every(reportsHit);
  return { missReports, hasOneMiss: miss.strideBytes === 0, everyHitReports };
}
