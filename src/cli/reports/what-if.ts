import { chooseInstances, chooseStructures } from "../../analysis/what-if/choose.ts";
import { type Change, describeWhatIf, type WhatIf, type WhatIfReport } from "../../analysis/what-if/index.ts";
import type { CaptureTables } from "../../model/capture.ts";
import { counted, formatBytes, formatCount, formatShare } from "../../model/units.ts";
import { COUNTERS } from "../../replay/results.ts";
import { heading, plain, table } from "../terminal/output.ts";
import { namingFile } from "../terminal/paths.ts";
import { COUNTER_TITLES } from "./replay.ts";

/** Each option with its what-if, in the order in which they apply: what repairs a mesh, then what regroups meshes. */
const KINDS = {
  drop: "drop",
  opaque: "opaque",
  rebuild: "rebuild",
  fastTrace: "fast-trace",
  dropDegenerate: "drop-degenerate",
  align: "align",
  splitTriangles: "split-triangles",
  split: "split",
  merge: "merge",
} as const;

export type WhatIfOptions = Partial<Record<keyof typeof KINDS, string[]>> & { firstHit?: boolean };

export function whatIfsOf(file: string, tables: CaptureTables, options: WhatIfOptions): WhatIf[] {
  try {
    const changes = (Object.keys(KINDS) as (keyof typeof KINDS)[]).flatMap((option) =>
      (options[option] ?? []).map((text): WhatIf => {
        const kind = KINDS[option];
        if (kind === "drop" || kind === "merge") return { kind, ...chooseInstances(tables, text) };
        const takesTlas = kind === "rebuild" || kind === "fast-trace";
        return { kind, structures: chooseStructures(tables, text, takesTlas ? ["blas", "tlas"] : ["blas"]) };
      }),
    );
    return options.firstHit ? [...changes, { kind: "first-hit" }] : changes;
  } catch (error) {
    throw namingFile(file, error);
  }
}

function changeText({ before, after }: Change): string | undefined {
  if (before === 0) return undefined;
  const size = formatShare(Math.abs(after / before - 1));
  return after === before || size.startsWith("<") ? size : `${after > before ? "+" : "-"}${size}`;
}

export function whatIfLines(tables: CaptureTables, report: WhatIfReport): string[] {
  const { whatIfs, rayCount, sampleShare, work, counters, structureBytes, changedRayCount } = report;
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
    changedRayCount > 0
      ? `  ${counted(changedRayCount, "replayed ray")} (${formatShare(changedRayCount / rayCount)}) would end elsewhere. Later rays are kept as recorded.`
      : "  Every replayed ray ends where it did.",
  ];
}
