import { describeChange, measuredSaving } from "../../library/measure.ts";
import type { CaptureComparison, Compared, RunComparison } from "../../measure/compare.ts";
import type { Costs, DispatchTime, MeasureReport, Quartiles, TimeChange } from "../../measure/types.ts";
import type { CaptureTables } from "../../model/capture.ts";
import {
  counted,
  formatBytes,
  formatDuration,
  formatShare,
  formatSignedShare,
  formatSize,
} from "../../model/units.ts";
import {
  type Column,
  figureColumn,
  heading,
  optional,
  paragraphs,
  plain,
  table,
  wrapped,
} from "../terminal/output.ts";

const ROW_LIMIT = 20;

function changeText({ ns, verdict }: TimeChange, beforeNs: number): string {
  return verdict === "none" ? "none" : formatSignedShare(ns / beforeNs);
}

function bytesChangeText(before: number, after: number): string {
  return before === after ? "none" : formatSignedShare(after / before - 1);
}

function rangeText({ lowerNs, upperNs }: Quartiles): string {
  return `${formatDuration(lowerNs)} to ${formatDuration(upperNs)}`;
}

function sentences(...texts: (string | false | undefined)[]): string[] {
  return texts.flatMap((text) => (text ? wrapped(text, 2).map((line) => `  ${line}`) : []));
}

function costLines({ before, after, change }: MeasureReport): string[] {
  const timeRow = (name: string, kind: "trace" | "build") => {
    const [ns, own] = [(costs: Costs) => costs[`${kind}Ns`], change?.[kind]];
    return {
      name,
      before: formatDuration(ns(before)),
      spread: rangeText(before[`${kind}Quartiles`]),
      after: after && formatDuration(ns(after)),
      change: own && changeText(own, ns(before)),
      noise:
        own &&
        `${formatSignedShare(own.lowNs / ns(before))} to ${formatSignedShare(own.highNs / ns(before))}`,
    };
  };
  const memory = {
    name: "Structure memory",
    before: formatBytes(before.structureBytes),
    after: after && formatBytes(after.structureBytes),
    change: after && bytesChangeText(before.structureBytes, after.structureBytes),
  };
  const rows: Partial<ReturnType<typeof timeRow>>[] = [
    timeRow("Trace time", "trace"),
    timeRow("Build time", "build"),
    memory,
  ];
  return table(rows, [
    { title: "", cell: ({ name }) => name },
    { title: after ? "Before" : "Median", align: "right", cell: (row) => row.before },
    { title: "Interquartile range", align: "right", cell: ({ spread }) => spread },
    { title: "After", align: "right", cell: (row) => row.after },
    { title: "Change", align: "right", cell: (row) => row.change },
    { title: "95% interval", align: "right", cell: ({ noise }) => noise },
  ]);
}

function dispatchLines({ dispatches, after }: MeasureReport): string[] {
  const slowest = dispatches.toSorted((a, b) => b.before.traceNs - a.before.traceNs);
  const columns: Column<DispatchTime>[] = [
    figureColumn("#", ({ dispatch }) => dispatch, String),
    { title: "Label", cell: ({ label }) => label },
    { title: "Size", cell: ({ size }) => formatSize(size) },
    figureColumn("Rays", ({ rayCount }) => rayCount),
    { title: "With", cell: ({ method }) => method },
    figureColumn("In program", ({ programNs }) => programNs, formatDuration),
    figureColumn(after ? "Before" : "Traced", ({ before }) => before.traceNs, formatDuration),
    figureColumn("After", (row) => row.after?.traceNs, formatDuration),
    {
      title: "Change",
      align: "right",
      cell: ({ change, before }) => change && changeText(change, before.traceNs),
    },
  ];
  return [heading("Dispatches", "slowest first"), ...table(slowest, columns, ROW_LIMIT)];
}

function siteLines({ dispatches }: MeasureReport): string[] {
  const rows = dispatches.flatMap(({ dispatch, sites = [] }) => sites.map((site) => ({ dispatch, ...site })));
  if (rows.length === 0) return [];
  const columns: Column<(typeof rows)[number]>[] = [
    figureColumn("Dispatch", ({ dispatch }) => dispatch, String),
    figureColumn("Site", ({ site }) => site, String),
    { title: "Source", cell: ({ source }) => source },
    figureColumn("Rays", ({ rayCount }) => rayCount),
    figureColumn("Traced", ({ traceNs }) => traceNs, formatDuration),
    { title: "Interquartile range", align: "right", cell: ({ traceQuartiles }) => rangeText(traceQuartiles) },
  ];
  const slowest = rows.toSorted((a, b) => b.traceNs - a.traceNs);
  return [heading("Sites", "the rays of each, traced alone"), ...table(slowest, columns, ROW_LIMIT)];
}

function conclusionLines(report: MeasureReport): string[] {
  const { agreement, change, rayCount, dispatches } = report;
  const { compared, agreed } = agreement;
  const verdict = change?.trace.verdict;
  const changed = change?.changedRayCount;
  const { ns = 0, share, totalNs } = measuredSaving(report);
  const ofProgram = totalNs
    ? `, which is ${formatShare(Math.abs(share))} of the ${formatDuration(totalNs)} that the program took`
    : "";
  return sentences(
    verdict === "none" && "The change makes no difference to tracing beyond the noise.",
    verdict &&
      verdict !== "none" &&
      `The change ${ns > 0 ? "saves" : "costs"} ${formatDuration(Math.abs(ns))} of tracing${ofProgram}.`,
    optional(changed, (count) =>
      count > 0
        ? `With it ${counted(count, "ray")} (${formatShare(count / rayCount)}) end elsewhere. Later rays are kept as recorded.`
        : "Every ray ends where it did.",
    ),
    compared > 0 &&
      `The driver agrees with ${formatShare(agreed / compared, 2)} of ${counted(compared, "recorded outcome")}.`,
    dispatches.some(({ scaledBy }) => scaledBy) &&
      "The capture kept only some rays, and times are scaled up to all.",
  );
}

export function measureLines(tables: CaptureTables, report: MeasureReport, title = "Measured"): string[] {
  const { device, rayCount, whatIfs = [] } = report;
  return paragraphs([
    [
      heading(plain(title), plain(`${counted(rayCount, "ray")} on ${device.name}, ${device.driver}`)),
      ...whatIfs.map((change) => `  - ${plain(describeChange(tables, change))}`),
    ],
    costLines(report),
    conclusionLines(report),
    dispatchLines(report),
    siteLines(report),
  ]);
}

export function comparisonLines({ devices, captures, traceRatio, unmatched }: RunComparison): string[] {
  const timeChange = ({ change, baseline }: Compared & { change: TimeChange }): string =>
    changeText(change, baseline);
  const disagree = captures.some(({ disagreedCount }) => disagreedCount.baseline !== disagreedCount.current);
  const rows = table<CaptureComparison>(captures, [
    { title: "Capture", cell: ({ file, workload }) => file ?? workload },
    figureColumn("Baseline", ({ traceNs }) => traceNs.baseline, formatDuration),
    figureColumn("Current", ({ traceNs }) => traceNs.current, formatDuration),
    { title: "Trace", align: "right", cell: ({ traceNs }) => timeChange(traceNs) },
    { title: "Build", align: "right", cell: ({ buildNs }) => timeChange(buildNs) },
    {
      title: "Memory",
      align: "right",
      cell: ({ structureBytes }) => bytesChangeText(structureBytes.baseline, structureBytes.current),
    },
    {
      title: "Disagreeing rays",
      align: "right",
      cell: ({ disagreedCount }) =>
        disagree ? `${disagreedCount.baseline} → ${disagreedCount.current}` : undefined,
    },
  ]);
  const count = (verdict: TimeChange["verdict"]): number =>
    captures.filter(({ traceNs }) => traceNs.change.verdict === verdict).length;
  const only = (run: "baseline" | "current"): string | false =>
    unmatched[run].length > 0 &&
    plain(`Only in the ${run} run, or there with other rays or what-ifs: ${unmatched[run].join(", ")}.`);
  return paragraphs([
    [
      `${heading("Baseline")}  ${plain(devices.baseline.join("; "))}`,
      `${heading("Current")}   ${plain(devices.current.join("; "))}`,
    ],
    captures.length > 0 ? rows : [],
    sentences(
      optional(
        traceRatio,
        (ratio) =>
          `Tracing: ${count("faster")} faster, ${count("slower")} slower, ${count("none")} within the noise. The geometric mean is ${formatSignedShare(ratio - 1)}.`,
      ),
      only("baseline"),
      only("current"),
    ),
  ]);
}
