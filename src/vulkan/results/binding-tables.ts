import { type BindingTable, type Dispatch, FOREIGN_RECORD, NULL_RECORD } from "../../model/dispatches.ts";
import { RayFlag } from "../../model/flags.ts";
import { Outcome } from "../../model/rays.ts";
import { bytesKey } from "../protocol/fields.ts";
import type { Readback } from "../protocol/readback.ts";
import type { TableSource } from "../state/operations.ts";
import type { LivePipeline } from "../state/pipelines.ts";

export function recordCount({ address, sizeBytes, strideBytes }: Omit<BindingTable, "groups">): number {
  if (address === 0n || sizeBytes === 0) return 0;
  return strideBytes === 0 ? 1 : Math.ceil(sizeBytes / strideBytes);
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
  const count = recordCount(table);
  if (!pipeline || (count > 0 && bytes.length < (count - 1) * strideBytes + handleBytes)) return table;
  const data = new Set<string>();
  const groups = Array.from({ length: count }, (_, record) => {
    const start = record * strideBytes;
    const handle = bytes.subarray(start, start + handleBytes);
    if (handle.every((byte) => byte === 0)) return NULL_RECORD;
    data.add(bytesKey(bytes.subarray(start + handleBytes, start + strideBytes)));
    return pipeline.groupByHandle.get(bytesKey(handle)) ?? FOREIGN_RECORD;
  });
  return { ...table, groups, distinctDataCount: data.size };
}

export type SilentOutcome = (rayFlags: number, missIndex: number) => number;

/**
 * The outcome of a traced ray for which no shader reported. If only a miss would have reported it was a hit,
 * as with shadow rays; if only a hit would have, it was a miss.
 */
export function silentOutcome(
  tables: Dispatch["bindingTables"],
  pipeline: LivePipeline | undefined,
): SilentOutcome {
  const { miss, hit } = tables ?? {};
  if (!pipeline?.instrumented || !miss?.groups) return () => Outcome.unknown;
  const records = (stage: number | undefined): boolean =>
    stage !== undefined && pipeline.stages[stage].records;
  const missReports = miss.groups.map((group) => group >= 0 && records(pipeline.groups[group].general));
  // A hit group without a closest-hit shader was given one that records.
  const reportsHit = (index: number): boolean => {
    const group = pipeline.groups[index];
    return (
      group !== undefined &&
      group.type !== "general" &&
      (group.closestHit === undefined || records(group.closestHit))
    );
  };
  const everyHitReports = hit?.groups !== undefined && hit.groups.length > 0 && hit.groups.every(reportsHit);
  return (rayFlags, missIndex) => {
    if (missReports[miss.strideBytes === 0 ? 0 : missIndex]) return Outcome.hit;
    return everyHitReports && !(rayFlags & RayFlag.skipClosestHit) ? Outcome.miss : Outcome.unknown;
  };
}
