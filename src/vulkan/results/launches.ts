// The size of a dispatch in launches.

import type { Size3 } from "../../model/common.ts";
import { BINDING_TABLE_KINDS } from "../../model/dispatches.ts";
import { Launch } from "../protocol/commands.ts";
import { bytesKey, NOWHERE, type Readback } from "../protocol/readback.ts";
import type { DispatchOperation, TableSource } from "../state/operations.ts";

export interface CommandArguments {
  /** The command's own numbers, so workgroups for compute. */
  size: Size3;
  tables: TableSource[];
  /** Of generated commands, those that launched anything. The size is then one that holds them all. */
  sequenceCount?: number;
}

const SIZE_BYTES = 12;
const TABLES_BYTES = 88;

/** A VkTraceRaysIndirectCommand2KHR starts with the tables, of which the first has no stride. */
function tablesAt(view: DataView, start: number, copies: TableSource[]): TableSource[] {
  let at = start;
  const wide = (): bigint => {
    at += 8;
    return view.getBigUint64(at - 8, true);
  };
  return BINDING_TABLE_KINDS.map((kind, index) => {
    const [address, sizeBytes] = [wide(), Number(wide())];
    const strideBytes = kind === "raygen" ? sizeBytes : Number(wide());
    const room = copies[index]?.records ?? NOWHERE;
    const records = { offset: room.offset, sizeBytes: Math.min(room.sizeBytes, sizeBytes) };
    return { kind, address, sizeBytes, strideBytes, records };
  });
}

/** Nothing for an indirect command whose arguments were not copied. */
export function commandArguments(
  { launch, size, tracing }: DispatchOperation,
  readback: Readback,
): CommandArguments | undefined {
  if (launch === Launch.direct) return { size, tables: tracing?.tables ?? [] };
  const sizeAt = launch === Launch.indirectWithTables ? TABLES_BYTES : 0;
  const view = readback.view(tracing?.indirectArguments ?? NOWHERE);
  if (!tracing || view.byteLength < sizeAt + SIZE_BYTES) return undefined;

  const stride = tracing.sequenceStrideBytes;
  const copiedCount = stride ? Math.floor((view.byteLength - sizeAt - SIZE_BYTES) / stride) + 1 : 1;
  const counted = readback.view(tracing.sequenceCount);
  const count = counted.byteLength >= 4 ? Math.min(counted.getUint32(0, true), copiedCount) : copiedCount;
  const sizeOf = (start: number): number[] =>
    [0, 1, 2].map((axis) => view.getUint32(start + sizeAt + axis * 4, true));
  const starts = Array.from({ length: count }, (_, sequence) => sequence * stride).filter(
    (start) => !sizeOf(start).includes(0),
  );
  const sizes = (starts.length > 0 || count === 0 ? starts : [0]).map(sizeOf);
  const along = (axis: number): number => Math.max(0, ...sizes.map((it) => it[axis]));
  const found = { size: [along(0), along(1), along(2)] satisfies Size3, sequenceCount: starts.length };
  if (launch !== Launch.indirectWithTables) return { ...found, tables: tracing.tables };

  // The tables that were copied are those of the first sequence.
  const tablesKey = (start: number): string =>
    bytesKey(new Uint8Array(view.buffer, view.byteOffset + start, TABLES_BYTES));
  const areShared = starts[0] === 0 && starts.every((start) => tablesKey(start) === tablesKey(0));
  return { ...found, tables: tablesAt(view, starts[0] ?? 0, areShared ? tracing.tables : []) };
}

/** The extent of the launch ids that shaders see. */
export function launchSize({ kind, first, pipeline }: DispatchOperation, size: Size3): Size3 {
  const group = (kind === "compute" && pipeline?.stages[0].stage.traits?.workgroupSize) || [1, 1, 1];
  const along = (axis: number): number => (first[axis] + size[axis]) * group[axis];
  return [along(0), along(1), along(2)];
}
