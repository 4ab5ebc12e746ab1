import type { Agreement, DisagreementKind } from "../../analysis/traversal/agreement.ts";
import type { ReplayReport } from "../../analysis/traversal/report.ts";
import { COUNTERS, DISAGREEMENTS } from "../../library/terms.ts";
import { counted, formatShare } from "../../model/units.ts";
import type { Cost, Counter } from "../../replay/results.ts";
import { type Column, figureColumn, heading, paragraphs, table } from "../terminal/output.ts";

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

function averageColumn<Row>(title: string, parts: (row: Row) => [sum: number, count: number]): Column<Row> {
  return figureColumn(
    title,
    (row) => quotient(...parts(row)),
    (average) => average.toFixed(2),
  );
}

function quotient(part: number, whole: number): number | undefined {
  return whole === 0 ? undefined : part / whole;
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
      figureColumn("Compared", ({ compared }) => compared),
      figureColumn("Agreed", ({ agreed }) => agreed),
      figureColumn(
        "Share",
        ({ agreed, compared }) => quotient(agreed, compared),
        (share) => formatShare(share, 4),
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
      figureColumn("Total", (name) => total[name]),
      averageColumn("Per ray", (name) => [total[name], rayCount]),
      figureColumn("In the TLAS", (name) => (tlas[name] ? tlas[name] / total[name] : undefined), formatShare),
    ]),
  ];
}

function dispatchLines({ dispatches }: ReplayReport): string[] {
  if (dispatches.length < 2) return [];
  const costliest = dispatches.toSorted((a, b) => b.counters.steps - a.counters.steps);
  const columns: Column<(typeof dispatches)[number]>[] = [
    figureColumn("#", ({ dispatch }) => dispatch, String),
    { title: "Label", cell: ({ label }) => label },
    figureColumn("Rays", ({ rayCount }) => rayCount),
    figureColumn("Steps", ({ counters }) => counters.steps),
    averageColumn("Per ray", ({ counters, rayCount }) => [counters.steps, rayCount]),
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
  const ifAny = (name: Counter) => (row: Row) => (total[name] ? row.cost[name] : undefined);
  const columns: Column<Row>[] = [
    ...names,
    figureColumn("Steps", ({ cost }) => quotient(cost.steps, total.steps), formatShare),
    figureColumn("Entered", ifAny("instancesEntered")),
    figureColumn("Gave the hit", ({ cost }) => quotient(cost.finalHits, cost.instancesEntered), formatShare),
    averageColumn("Steps per entry", ({ cost }) => [cost.steps, cost.instancesEntered]),
    figureColumn("Any-hit", ifAny("anyHitCandidates")),
    figureColumn("Procedural", ifAny("proceduralCandidates")),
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
        figureColumn("TLAS build", ({ tlasBuild }) => (hasSeveralTlases ? tlasBuild : undefined), String),
        figureColumn("#", ({ instance }) => instance, String),
        { title: "BLAS", cell: ({ blasName }) => blasName },
      ],
      total,
    ),
  ];
  return paragraphs(sections);
}
