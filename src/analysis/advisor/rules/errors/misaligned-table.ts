import type { DeviceLimits } from "../../../../model/capture.ts";
import { hex64 } from "../../../../model/common.ts";
import {
  BINDING_TABLE_KINDS,
  type BindingTable,
  type BindingTableKind,
} from "../../../../model/dispatches.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, dispatchCulprit } from "../support/wording.ts";

function faultOf(
  kind: BindingTableKind,
  { address, sizeBytes, strideBytes }: BindingTable,
  limits: DeviceLimits,
): string | undefined {
  const { tableAlignmentBytes, handleAlignmentBytes, maxTableStrideBytes } = limits;
  if (sizeBytes === 0 || !tableAlignmentBytes) return undefined;
  if (address % BigInt(tableAlignmentBytes) !== 0n)
    return `starts at ${hex64(address)}, not on a multiple of ${tableAlignmentBytes}`;
  if (kind === "raygen")
    return sizeBytes === strideBytes
      ? undefined
      : `has a size of ${sizeBytes} but a stride of ${strideBytes}`;
  if (strideBytes % handleAlignmentBytes > 0)
    return `has a stride of ${strideBytes}, not a multiple of ${handleAlignmentBytes}`;
  return strideBytes > maxTableStrideBytes
    ? `has a stride of ${strideBytes}, above the limit of ${maxTableStrideBytes}`
    : undefined;
}

export const misalignedTable: Rule = {
  id: "misaligned-table",
  summary: "A binding table has a bad address, stride or size",
  needs: ["tables", "limits"],
  find(context) {
    const { dispatches, origin } = context.capture;
    const limits = origin.device?.limits;
    const cases = dispatches.flatMap(({ bindingTables }, index) =>
      BINDING_TABLE_KINDS.flatMap((kind) => {
        const table = bindingTables?.[kind];
        const fault = table && limits && faultOf(kind, table, limits);
        if (!fault) return [];
        return {
          object: dispatchCulprit(context, index),
          fault: `has a ${kind} table that ${fault}`,
          fix: "Round each table's address up to shaderGroupBaseAlignment and its stride to shaderGroupHandleAlignment. The raygen table's size must equal its stride.",
        };
      }),
    );
    return byFix("error", cases);
  },
};
