import type {
  FrameTime,
  FrameTimes,
  Named,
  StageTotal,
  TimeBasis,
  TimeTotals,
  TotalTime,
} from "../../../analysis/timing/index.ts";
import type { Info } from "../../../library/info.ts";
import { Stage, Tracepoint } from "../../../model/timeline.ts";
import { counted, formatCount, formatDuration } from "../../../model/units.ts";
import { type Column, figureColumn, heading, paragraphs, table } from "../../terminal/output.ts";

const KINDS = [
  ["Stage", "stages"],
  ["Pipeline", "pipelines"],
  ["Label", "labels"],
] as const;

const BASIS_NOTES: Record<TimeBasis, string | undefined> = {
  clean: undefined,
  disturbed: "ran only beside recording or first use",
  recording: "includes recording",
  "first-use": "may include compilation",
  "recording-and-first-use": "includes recording, perhaps compilation",
};

function overheadNote({ recording, firstUse }: TotalTime): string | undefined {
  if (recording) return BASIS_NOTES[firstUse ? "recording-and-first-use" : "recording"];
  return firstUse ? BASIS_NOTES["first-use"] : undefined;
}

const TOTAL_COLUMNS: Column<TotalTime>[] = [
  figureColumn("Count", (row) => row.spanCount),
  figureColumn("Total", (row) => row.totalNs, formatDuration),
  figureColumn("Mean", (row) => row.totalNs / row.spanCount, formatDuration),
  { title: "Note", cell: overheadNote },
];

function range(fromNs: number, toNs: number): string {
  return `${formatDuration(fromNs)} to ${formatDuration(toNs)}`;
}

function spreadColumns({ unit }: FrameTimes): Column<FrameTime>[] {
  return [
    figureColumn(unit === "frame" ? "Frames" : "Repeats", (row) => row.frameCount),
    figureColumn("Median", (row) => row.medianNs, formatDuration),
    {
      title: "Interquartile",
      cell: (row) => (row.frameCount > 3 ? range(row.lowerQuartileNs, row.upperQuartileNs) : undefined),
    },
    { title: "Range", cell: (row) => (row.frameCount > 1 ? range(row.minNs, row.maxNs) : undefined) },
    { title: "Note", cell: (row) => BASIS_NOTES[row.basis] },
  ];
}

/** The tables that have rows, with an empty line between them. */
function tables<Time>(
  groups: [title: string, rows: (Named & Time)[]][],
  columns: Column<Time>[],
  rowLimit: number,
): string[] {
  return paragraphs(
    groups
      .filter(([, rows]) => rows.length > 0)
      .map(([title, rows]) =>
        table<Named & Time>(rows, [{ title, cell: (row) => row.name }, ...columns], rowLimit),
      ),
  );
}

function buildPhases(stages: StageTotal[]): (Named & TotalTime)[] {
  const builds = stages.find(({ name }) => name === Stage.build);
  return builds?.tracepoints?.filter(({ name }) => name !== Tracepoint.build) ?? [];
}

function totalLines(totals: TimeTotals, scope: string, rowLimit: number): string[] {
  if (totals.stages.length === 0) return [];
  const groups = KINDS.map(([title, kind]): [string, (Named & TotalTime)[]] => [title, totals[kind]]);
  groups.splice(1, 0, [`Part of ${Stage.build}`, buildPhases(totals.stages)]);
  return [
    heading(
      `${totals.clock.toUpperCase()} time`,
      `measured, ${scope}; stages overlap, so they do not add up`,
    ),
    ...tables(groups, TOTAL_COLUMNS, rowLimit),
  ];
}

function spreadLines(times: FrameTimes, rowLimit: number): string[] {
  const { clock, unit, frameCount, cleanFrameCount } = times;
  const source =
    cleanFrameCount === frameCount
      ? `over ${counted(frameCount, unit)}`
      : `${formatCount(cleanFrameCount)} of ${counted(frameCount, unit)} free of recording and first use`;
  const title = `${clock.toUpperCase()} time per ${unit === "frame" ? unit : "repeat of the same dispatches"}`;
  const groups = KINDS.map(([name, kind]): [string, (Named & FrameTime)[]] => [name, times[kind]]);
  return [heading(title, `measured, ${source}`), ...tables(groups, spreadColumns(times), rowLimit)];
}

export function timingLines({ stages, timing, origin: { frames } }: Info, rowLimit: number): string[] {
  if (!timing) return [];
  const { perFrame } = timing;
  const scope = frames ? `in ${counted(frames.length, "captured frame")}` : "in all";
  const total = totalLines({ ...timing, stages }, scope, rowLimit);
  // The time per frame of a single frame would only repeat the totals.
  const spread = perFrame.frameCount > 1 || total.length === 0 ? spreadLines(perFrame, rowLimit) : [];
  return paragraphs([total, spread]);
}
