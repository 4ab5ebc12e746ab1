// The size of a dispatch in launches.

import type { Size3 } from "../../model/common.ts";
import { BINDING_TABLE_KINDS } from "../../model/dispatches.ts";
import { Launch } from "../protocol/commands.ts";
import { NOWHERE, type Readback } from "../protocol/readback.ts";
import type { DispatchOperation, TableSource } from "../state/operations.ts";

/** The command's own numbers (workgroups for compute) and its tables. Nothing for an indirect one that was not copied. */
export function commandArguments(
  operation: DispatchOperation,
  readback: Readback,
): { size: Size3; tables: TableSource[] } | undefined {
  const { launch, size, tracing } = operation;
  if (launch === Launch.direct) return { size, tables: tracing?.tables ?? [] };
  if (!tracing || tracing.indirectArguments.sizeBytes === 0) return undefined;
  const view = readback.view(tracing.indirectArguments);
  let at = 0;
  const wide = (): bigint => {
    at += 8;
    return view.getBigUint64(at - 8, true);
  };
  // A VkTraceRaysIndirectCommand2KHR starts with the tables, of which the first has no stride.
  const tables =
    launch === Launch.indirectWithTables
      ? BINDING_TABLE_KINDS.map((kind) => {
          const [address, sizeBytes] = [wide(), Number(wide())];
          const strideBytes = kind === "raygen" ? sizeBytes : Number(wide());
          return { kind, address, sizeBytes, strideBytes, records: NOWHERE };
        })
      : tracing.tables;
  const along = (axis: number): number => view.getUint32(at + axis * 4, true);
  return { size: [along(0), along(1), along(2)], tables };
}

/** The extent of the launch ids that shaders see. */
export function launchSize({ kind, first, pipeline }: DispatchOperation, size: Size3): Size3 {
  const group = (kind === "compute" && pipeline?.stages[0].stage.traits?.workgroupSize) || [1, 1, 1];
  const along = (axis: number): number => (first[axis] + size[axis]) * group[axis];
  return [along(0), along(1), along(2)];
}
