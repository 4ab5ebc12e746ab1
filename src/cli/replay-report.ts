import { type Agreement, DISAGREEMENTS, type DisagreementKind } from "../analysis/agreement.ts";
import type { ReplayReport } from "../analysis/replay-report.ts";
import { counted, formatCount, formatShare } from "../model/units.ts";
import { COUNTERS, type Cost, type Counter } from "../replay/results.ts";
import { type Column, heading, table } from "./output.ts";

const LISTED_ROWS = 10;

export const COUNTER_TITLES: Record<Counter, string> = {
  steps: "Steps",
  boxTests: "Box tests",
  boxHits: "Box hits",
  triangleTests: "Triangle tests",
  triangleHits: "Triangle hits",
  instancesEntered: "Instances entered",
  anyHitCandidates: "Any-hit candidates",
  proceduralCandidates: "Procedural candidates",
};

function figure<Row>(title: string, cell: (row: Row) => string | undefined): Column<Row> {
  return { title, align: "right", cell };
}

function average(sum: number, count: number): string | undefined {
  return count === 0 ? undefined : (sum / count).toFixed(2);
}

function agreementLines(agreement: Agreement): string[] {
  const title = heading("Agreement with the driver's hits");
  if (agreement.compared === 0)
    return [title, "  No ray has a known outcome, so there is nothing to compare."];
  const rows = [
    { name: "All with a known outcome", ...agreement },
    { name: "Not guided by that outcome", ...agreement.independent },
  ];
  const kinds = Object.entries(agreement.disagreements) as [DisagreementKind, number][];
  return [
    title,
    ...table(rows, [
      { title: "Rays", cell: ({ name }) => name },
      figure("Compared", ({ compared }) => formatCount(compared)),
      figure("Agreed", ({ agreed }) => formatCount(agreed)),
      figure("Share", ({ agreed, compared }) =>
        compared === 0 ? undefined : formatShare(agreed / compared, 4),
      ),
    ]),
    ...kinds.flatMap(([kind, count]) => (count ? `  ${counted(count, "ray")}: ${DISAGREEMENTS[kind]}` : [])),
    ...(agreement.notCompared ? [`  ${counted(agreement.notCompared, "ray")}: the outcome is unknown`] : []),
  ];
}

function workLines({ rayCount, sampleShare, trees, total, tlas }: ReplayReport): string[] {
  const rays = sampleShare
    ? `a ${formatShare(sampleShare)} sample of ${counted(rayCount, "ray")}`
    : counted(rayCount, "ray");
  const through = [
    trees.modelled && `${counted(trees.modelled, "tree")} that rayscope built`,
    trees.measured && `${counted(trees.measured, "tree")} of the driver's`,
  ];
  return [
    heading("Traversal", `modelled: ${rays} through ${through.filter(Boolean).join(" and ") || "no trees"}`),
    ...table(COUNTERS, [
      { title: "Counter", cell: (name) => COUNTER_TITLES[name] },
      figure("Total", (name) => formatCount(total[name])),
      figure("Per ray", (name) => average(total[name], rayCount)),
      figure("In the TLAS", (name) => (tlas[name] ? formatShare(tlas[name] / total[name]) : undefined)),
    ]),
  ];
}

function dispatchLines({ dispatches }: ReplayReport): string[] {
  if (dispatches.length < 2) return [];
  const costliest = dispatches.toSorted((a, b) => b.counters.steps - a.counters.steps);
  const columns: Column<(typeof dispatches)[number]>[] = [
    figure("#", ({ dispatch }) => String(dispatch)),
    { title: "Label", cell: ({ label }) => label },
    figure("Rays", ({ rayCount }) => formatCount(rayCount)),
    figure("Steps", ({ counters }) => formatCount(counters.steps)),
    figure("Per ray", ({ counters, rayCount }) => average(counters.steps, rayCount)),
  ];
  return [heading("Dispatches by steps", "modelled"), ...table(costliest, columns, LISTED_ROWS)];
}

function costLines<Row extends { cost: Cost }>(
  title: string,
  rows: Row[],
  names: Column<Row>[],
  total: Cost,
): string[] {
  if (rows.length === 0) return [];
  const ifAny = (name: Counter) => (row: Row) => (total[name] ? formatCount(row.cost[name]) : undefined);
  const columns: Column<Row>[] = [
    ...names,
    figure("Steps", ({ cost }) => formatShare(cost.steps / total.steps)),
    figure("Entered", ifAny("instancesEntered")),
    figure("Gave the hit", ({ cost }) => formatShare(cost.finalHits / cost.instancesEntered)),
    figure("Steps per entry", ({ cost }) => average(cost.steps, cost.instancesEntered)),
    figure("Any-hit", ifAny("anyHitCandidates")),
    figure("Procedural", ifAny("proceduralCandidates")),
  ];
  return [heading(title, "modelled"), ...table(rows, columns, LISTED_ROWS)];
}

export function replayReportLines(report: ReplayReport): string[] {
  const { blases, total } = report;
  const instances = report.instances.slice(0, LISTED_ROWS);
  const hasSeveralTlases = new Set(instances.map(({ tlasBuild }) => tlasBuild)).size > 1;
  const sections = [
    agreementLines(report.agreement),
    workLines(report),
    dispatchLines(report),
    costLines("BLASes by steps", blases, [{ title: "BLAS", cell: ({ name }) => name }], total),
    costLines(
      "Costliest instances",
      instances,
      [
        figure("TLAS build", ({ tlasBuild }) => (hasSeveralTlases ? String(tlasBuild) : undefined)),
        figure("#", ({ instance }) => String(instance)),
        { title: "BLAS", cell: ({ blasName }) => blasName },
      ],
      total,
    ),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index ? ["", ...lines] : lines));
}
