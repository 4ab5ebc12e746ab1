import type {
  Change,
  Diff,
  FigureName,
  ObjectChange,
  PassChange,
  SpreadTime,
  TimeChange,
  TimeName,
  TimeVerdict,
} from "../../analysis/diff/index.ts";
import {
  FIGURES,
  formatValue,
  hasMoved,
  MIN_CHANGE,
  mayHaveMoved,
  SIDES,
  TIMES,
} from "../../library/terms.ts";
import { sumOf } from "../../model/collections.ts";
import { Stage } from "../../model/timeline.ts";
import { counted, formatCount, formatDuration, formatSignedShare } from "../../model/units.ts";
import { ABSENT, type Column, optional, paragraphs, plain, wrapped } from "../terminal/output.ts";
import {
  markdownLines,
  markdownText,
  type SheetTable,
  sheetTable,
  terminalLines,
} from "../terminal/sheet.ts";
import { inputsTable, outcomesTable } from "./diff-rays.ts";

export interface DiffView {
  beforeName: string;
  afterName: string;
  /** Lists every row, also those that did not change. */
  full?: boolean;
}

const ROW_LIMIT = 10;
const STAGES_IN_TOTALS: readonly string[] = [
  Stage.rays,
  Stage.build,
  Stage.commandBuffer,
  Stage.frame,
  Stage.queue,
];

const VERDICTS: Record<TimeVerdict, string> = {
  slower: "slower",
  faster: "faster",
  "within-spread": "within the spread",
  "too-few-frames": "too few frames to tell",
  disturbed: "not steady frames",
};

const JUDGED: readonly TimeVerdict[] = ["slower", "faster", "within-spread"];

function signed(value: number, format: (size: number) => string): string {
  return `${value < 0 ? "-" : "+"}${format(Math.abs(value))}`;
}

function deltaText(name: FigureName, { delta }: Change = {}): string | undefined {
  return optional(delta, (value) =>
    value ? signed(value, (size) => formatValue(size, FIGURES[name].unit)) : "same",
  );
}

function changeText(name: FigureName, change: Change = {}): string | undefined {
  const { before, after, delta, relative } = change;
  if (delta !== undefined)
    return deltaText(name, change) + (relative ? ` (${formatSignedShare(relative)})` : "");
  const [was, is] = [before, after].map((value) =>
    optional(value, (known) => formatValue(known, FIGURES[name].unit)),
  );
  return (was ?? is) && `${was ?? ABSENT} → ${is ?? ABSENT}`;
}

/** Figures that say nothing while they stay the same are shown only with `full`. */
const HEADLINE_FIGURES: readonly FigureName[] = ["work", "rayCount", "structureBytes", "builtPrimitiveCount"];

function totalsTable({ totals }: Diff, { full }: DiffView): SheetTable[] {
  const rows = (Object.entries(totals) as [FigureName, Change][]).filter(
    ([name, { delta }]) => full || delta || HEADLINE_FIGURES.includes(name),
  );
  const side = (title: string, key: "before" | "after"): Column<(typeof rows)[number]> => ({
    title,
    align: "right",
    cell: ([name, change]) =>
      optional(change[key], (value) => formatValue(value, FIGURES[name].unit)) ?? ABSENT,
  });
  return sheetTable({ title: "Totals", remark: "per captured frame" }, rows, [
    { title: "Figure", cell: ([name]) => FIGURES[name].title },
    side("Before", "before"),
    side("After", "after"),
    { title: "Change", align: "right", cell: ([name, change]) => deltaText(name, change) },
    {
      title: "%",
      align: "right",
      cell: ([, { delta, relative }]) => optional(delta, () => (relative ? formatSignedShare(relative) : "")),
    },
    { title: "Source", cell: ([name]) => FIGURES[name].provenance },
  ]);
}

/** A column of changes, which is left out where no row has one. */
function changeColumn<Row extends Pick<PassChange, "figures">>(
  rows: readonly Row[],
  title: string,
  name: FigureName,
): Column<Row> {
  const moved = rows.some(({ figures }) => figures[name] && figures[name].delta !== 0);
  return {
    title,
    align: "right",
    cell: ({ figures }) => (moved ? changeText(name, figures[name]) : undefined),
  };
}

function objectNotes({ name, names, notes, status, matchedBy }: ObjectChange): string {
  const parts = status === "same" ? ["unchanged"] : notes.length > 0 ? [...notes] : ["another size"];
  // An unnamed structure goes by its number, which is another in each file.
  const formerly = `was ${names.before[0]}`;
  if (names.before.length === 1 && names.before[0] !== name && !parts.includes(formerly))
    parts.push(formerly);
  if (matchedBy === "place" || matchedBy === "primitive-count")
    parts.push(`matched by ${matchedBy.replace("-", " ")}`);
  return parts.join(", ");
}

/** One row for the objects whose work moved through no change of their own. */
function bystanders(objects: readonly ObjectChange[], totals: Diff["totals"]): ObjectRow[] {
  const delta = sumOf(objects, ({ figures }) => figures.work?.delta ?? 0);
  if (!(Math.abs(delta) >= MIN_CHANGE * (totals.work?.before ?? Number.NaN))) return [];
  const name = "all else";
  return [{ name, figures: { work: { delta } }, notes: "other rays reach it, or in another order" }];
}

interface ObjectRow extends Pick<ObjectChange, "name" | "figures"> {
  notes: string;
}

function objectsTable({ objects, totals }: Diff, { full }: DiffView): SheetTable[] {
  const listed = objects.filter(({ status, impact }) => full || status !== "same" || impact >= MIN_CHANGE);
  const rows = listed.map(
    (object): ObjectRow => ({
      name:
        object.type === "tlas" && !object.name.startsWith("TLAS ") ? `${object.name} (TLAS)` : object.name,
      figures: full || object.ownsWork ? object.figures : { ...object.figures, work: undefined },
      notes: objectNotes(object),
    }),
  );
  if (!full)
    rows.splice(
      ROW_LIMIT - 1,
      0,
      ...bystanders(
        objects.filter(({ ownsWork }) => !ownsWork),
        totals,
      ),
    );
  return sheetTable(
    { title: "Objects", remark: "largest change first; work is modelled" },
    rows,
    [
      { title: "Object", cell: ({ name }) => name },
      changeColumn(rows, "Work", "work"),
      changeColumn(rows, "Memory", "structureBytes"),
      changeColumn(rows, "Primitives built", "builtPrimitiveCount"),
      { title: "What changed", cell: ({ notes }) => notes },
    ],
    full ? undefined : ROW_LIMIT,
  );
}

function prefixed(kind: string, rows: readonly PassChange[]): PassChange[] {
  return rows.map((row) => ({ ...row, name: `${kind} ${row.name}` }));
}

const PASS_STATUS = {
  added: "added",
  removed: "removed",
  changed: "other shaders or state",
  same: undefined,
};

function passesTables(diff: Diff, { full }: DiffView): SheetTable[] {
  const moved = ({ status, figures }: PassChange): boolean =>
    (status !== undefined && status !== "same") || Object.values(figures).some(({ delta }) => delta);
  const tableOf = (title: string, kind: string, passes: PassChange[]): SheetTable[] => {
    const rows = passes.filter((row) => moved(row) || (full && Object.keys(row.figures).length > 0));
    return sheetTable(
      { title },
      rows,
      [
        { title: kind, cell: ({ name }) => name },
        changeColumn(rows, "Rays", "rayCount"),
        changeColumn(rows, "Work", "work"),
        changeColumn(rows, "Stack", "stackBytes"),
        changeColumn(rows, "Code", "codeBytes"),
        changeColumn(rows, "Registers", "vgprCount"),
        { title: "What changed", cell: ({ status }) => status && PASS_STATUS[status] },
      ],
      full ? undefined : ROW_LIMIT,
    );
  };
  return [...tableOf("Labels", "Label", diff.labels), ...tableOf("Pipelines", "Pipeline", diff.pipelines)];
}

function spreadText({ spread }: SpreadTime): string | undefined {
  return spread && `${formatDuration(spread.lowNs)} to ${formatDuration(spread.highNs)}`;
}

/** Says how many samples the two sides have, for the work that ran most often. */
function medianRemark({ times }: Diff): string {
  const counts = SIDES.map((side) =>
    Math.max(...Object.values(times).map((time) => time?.[side]?.frameCount ?? 0)),
  );
  const [first, second] = [...new Set(counts.filter(Boolean))];
  if (!first) return "the median frame";
  return `the median of ${second ? `${formatCount(first)} and ` : ""}${counted(second ?? first, "frame")}`;
}

function timesTable(diff: Diff, { full }: DiffView): SheetTable[] {
  type Row = { name: string; time: TimeChange };
  const totals = (Object.keys(TIMES) as TimeName[]).map((name) => ({
    name: TIMES[name],
    time: diff.times[name],
  }));
  const stages = diff.stages.filter(({ name }) => full || !STAGES_IN_TOTALS.includes(name));
  const parts = [
    ...prefixed("label", diff.labels),
    ...prefixed("pipeline", diff.pipelines),
    ...prefixed("stage", stages),
  ].filter(
    ({ time, status }) =>
      full || status === "added" || status === "removed" || hasMoved(time) || mayHaveMoved(time),
  );
  const rows = [...totals, ...parts].flatMap(({ name, time }): Row[] => (time ? [{ name, time }] : []));
  const side = (title: string, key: "before" | "after"): Column<Row>[] => [
    { title, align: "right", cell: ({ time }) => optional(time[key]?.medianNs, formatDuration) },
    { title: "Spread", cell: ({ time }) => time[key] && spreadText(time[key]) },
  ];
  const clock = diff.before.clock === diff.after.clock ? `${diff.after.clock.toUpperCase()} time` : "Time";
  return sheetTable(
    { title: clock, remark: `measured; ${medianRemark(diff)}` },
    rows,
    [
      { title: "Of", cell: ({ name }) => name },
      ...side("Before", "before"),
      ...side("After", "after"),
      {
        title: "Change",
        align: "right",
        cell: ({ time }) =>
          time.verdict === "disturbed" ? undefined : optional(time.relative, formatSignedShare),
      },
      { title: "Verdict", cell: ({ time }) => time.verdict && VERDICTS[time.verdict] },
    ],
    full ? undefined : totals.length + ROW_LIMIT,
  );
}

function notesOf({ times, totals }: Diff): string[] {
  const verdicts = Object.values(times).map((time) => time?.verdict);
  if (hasMoved(times.traceTime) && Math.abs(totals.work?.relative ?? 1) < MIN_CHANGE) {
    return [
      "The time of tracing changed, but not its work. Look to the shaders, the clocks or other load on the machine.",
    ];
  }
  // The builds of a program's start have no spread however long it runs, so one judged time is enough.
  const unjudged = verdicts.some(Boolean) && !verdicts.some((verdict) => verdict && JUDGED.includes(verdict));
  return unjudged
    ? ["To compare times, capture runs of several frames: each side needs three that record no rays."]
    : [];
}

function tablesOf(diff: Diff, view: DiffView): SheetTable[] {
  return [
    ...outcomesTable(diff, view.full ? undefined : ROW_LIMIT),
    ...objectsTable(diff, view),
    ...inputsTable(diff, view.full ? undefined : ROW_LIMIT),
    ...[totalsTable, passesTables, timesTable].flatMap((tables) => tables(diff, view)),
  ];
}

export function diffLines(diff: Diff, view: DiffView): string[] {
  return paragraphs([
    [
      plain(`${view.beforeName} → ${view.afterName}`),
      ...diff.summary.flatMap((sentence) => wrapped(plain(sentence), 0)),
    ],
    ...tablesOf(diff, view).map(terminalLines),
    notesOf(diff),
  ]);
}

/** It holds the warnings too, as its readers do not see the terminal. */
export function diffMarkdown(diff: Diff, view: DiffView): string[] {
  return paragraphs([
    [`### ${markdownText(`${view.beforeName} → ${view.afterName}`)}`],
    ...diff.summary.map((sentence) => [markdownText(sentence)]),
    ...diff.warnings.map(({ message }) => [`> **Warning:** ${markdownText(message)}`]),
    ...tablesOf(diff, view).map(markdownLines),
    notesOf(diff),
  ]);
}
