import type { Change, WhatIfReport } from "../../analysis/what-if/index.ts";
import { rangeText } from "../../library/savings.ts";
import { COUNTERS } from "../../library/terms.ts";
import { describeWhatIf } from "../../library/what-if.ts";
import type { CaptureTables } from "../../model/capture.ts";
import { counted, formatBytes, formatCount, formatShare } from "../../model/units.ts";
import { heading, plain, table } from "../terminal/output.ts";
import { COUNTER_TITLES } from "./replay.ts";

function changeText({ before, after }: Change): string | undefined {
  if (before === 0) return undefined;
  const size = formatShare(Math.abs(after / before - 1));
  return after === before || size.startsWith("<") ? size : `${after > before ? "+" : "-"}${size}`;
}

export function whatIfLines(tables: CaptureTables, report: WhatIfReport): string[] {
  const { whatIfs, rayCount, sampleShare, work, counters, structureBytes, changedRayCount, estimate } =
    report;
  const rays =
    sampleShare !== undefined
      ? `scaled up from a sample of ${counted(rayCount, "ray")}`
      : counted(rayCount, "ray");
  const trees = tables.builds.some(({ hasTree }) => hasTree) ? " on rayscope's trees, not the driver's" : "";
  const rows = [
    { name: "Work", ...work, format: formatCount },
    ...COUNTERS.map((name) => ({ name: COUNTER_TITLES[name], ...counters[name], format: formatCount })),
    { name: "Tree memory", ...structureBytes, format: formatBytes },
  ].filter(({ before, after }) => before + after > 0);
  return [
    heading("What if", `modelled${trees}: ${rays}`),
    ...whatIfs.map((change) => `  - ${plain(describeWhatIf(tables, change))}`),
    "",
    ...table<(typeof rows)[number]>(rows, [
      { title: "Counter", cell: ({ name }) => name },
      { title: "Before", align: "right", cell: ({ before, format }) => format(before) },
      { title: "After", align: "right", cell: ({ after, format }) => format(after) },
      { title: "Change", align: "right", cell: changeText },
      {
        title: "95% interval",
        align: "right",
        cell: ({ before, margin }) =>
          margin === undefined || before === 0 ? undefined : `± ${formatShare(margin / before)}`,
      },
    ]),
    "",
    ...(estimate
      ? [
          `  On a GPU that should save ${rangeText(estimate.range)} of traversal time. \`rayscope measure\` tries it on one.`,
        ]
      : []),
    changedRayCount > 0
      ? `  ${counted(changedRayCount, "replayed ray")} (${formatShare(changedRayCount / rayCount)}) would end elsewhere. Later rays are kept as recorded.`
      : "  Every replayed ray ends where it did.",
  ];
}
