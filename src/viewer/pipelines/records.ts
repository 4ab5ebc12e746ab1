import type { CaptureTables } from "../../model/capture.ts";
import { type BindingTableKind, type Dispatch, FOREIGN_RECORD, NULL_RECORD } from "../../model/dispatches.ts";
import { findPipeline } from "../../model/pipelines.ts";

/** The shaders that a record of a binding table runs. Absent where the capture does not say. */
export function describeRecord(
  { pipelines }: CaptureTables,
  dispatch: Dispatch,
  kind: BindingTableKind,
  record: number,
): string | undefined {
  const table = dispatch.bindingTables?.[kind];
  if (!table?.groups) return undefined;
  const position = table.groups[table.strideBytes === 0 ? 0 : record];
  if (position === undefined) return `${kind} record ${record}, past the end of the table`;
  if (position === NULL_RECORD) return "no shader (null record)";
  if (position === FOREIGN_RECORD) return "a handle of no group of this pipeline";
  const { groups, stages } = findPipeline(pipelines, dispatch.pipelineHash) ?? {};
  const group = groups?.[position];
  if (!group || !stages) return undefined;
  const names = [group.general, group.closestHit, group.anyHit, group.intersection].flatMap((at) =>
    at === undefined || !stages[at] ? [] : stages[at].name || `${stages[at].kind} ${at}`,
  );
  return names.join(", ") || "no shader (empty group)";
}
