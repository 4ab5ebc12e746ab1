import type { JSX } from "preact";
import type { FigureName, TimeName } from "../../analysis/diff/figures.ts";
import type {
  Change,
  Diff,
  ObjectChange,
  SpreadTime,
  TimeChange,
  TimeVerdict,
} from "../../analysis/diff/index.ts";
import { FIGURES, formatValue, TIMES } from "../../library/summary.ts";
import { formatDuration, formatShare } from "../../model/units.ts";
import { showFile, shownSlot, swapped } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { currentDispatch, showObject } from "../state/selection.ts";
import { navigate } from "../state/url.ts";
import { FileButton, Link } from "../ui/controls.tsx";
import { optional, signed } from "../ui/format.ts";
import { Empty, Figure, Pending, RelativeChange, Section, Warnings } from "../ui/layout.tsx";
import { Name } from "../ui/name.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { HeatmapComparison } from "./heatmaps.tsx";
import { OutcomeChanges } from "./outcomes.tsx";
import { currentSides, type Sides } from "./sides.ts";

/** Less than this share of the frame is the noise of rays that graze an edge. */
const MIN_IMPACT = 0.001;

const VERDICTS: Record<TimeVerdict, [text: string, tone: string]> = {
  slower: ["slower", "error"],
  faster: ["faster", "good"],
  "within-spread": ["within the spread", "faint"],
  "too-few-frames": ["too few frames", "faint"],
  disturbed: ["disturbed", "faint"],
};

function figure(name: FigureName, value: number | undefined, isChange = false): JSX.Element | undefined {
  const { unit, provenance } = FIGURES[name];
  const format = (size: number): string => formatValue(size, unit);
  return optional(value, (it) => (
    <Figure provenance={provenance}>{isChange ? signed(it, format) : format(it)}</Figure>
  ));
}

function relative(name: FigureName, change: Change): JSX.Element | undefined {
  const { provenance } = FIGURES[name];
  return optional(change.relative, (share) => (
    <RelativeChange share={share} noise={MIN_IMPACT} provenance={provenance} />
  ));
}

function Totals({ diff }: { diff: Diff }): JSX.Element {
  const rows = (Object.entries(diff.totals) as [FigureName, Change][]).filter(
    ([, it]) => it.before || it.after,
  );
  return (
    <Section title="Totals per frame" class="card">
      <Table<[FigureName, Change]>
        rows={rows}
        columns={[
          { title: "Figure", kind: "wide", cell: ([name]) => FIGURES[name].title },
          { title: "Before", kind: "number", cell: ([name, it]) => figure(name, it.before) },
          { title: "After", kind: "number", cell: ([name, it]) => figure(name, it.after) },
          { title: "Change", kind: "number", cell: ([name, it]) => relative(name, it) },
        ]}
      />
    </Section>
  );
}

function Objects({ sides, diff }: { sides: Sides; diff: Diff }): JSX.Element {
  const rows = diff.objects.filter(({ impact, notes }) => impact >= MIN_IMPACT || notes.length > 0);
  const nameOf = ({ name, structures }: ObjectChange): JSX.Element => {
    // In the file that the views show, unless only the other one has it.
    const shown = sides.before.slot === shownSlot.value ? "before" : "after";
    const side = structures[shown].length > 0 ? shown : shown === "before" ? "after" : "before";
    const { slot, capture } = sides[side];
    const build = capture.builds.findLastIndex(({ structure }) => structure === structures[side][0]);
    const text = <Name text={name} />;
    return build < 0 ? text : <Link to={{ ...showFile(slot), ...showObject({ build }) }}>{text}</Link>;
  };
  const delta = (title: string, name: FigureName): Column<ObjectChange> => ({
    title,
    kind: "number",
    cell: ({ figures }) => figure(name, figures[name]?.delta, true),
  });
  return (
    <Section title="Objects, largest change first" class="card">
      {rows.length === 0 && <p class="faint">No structure changed.</p>}
      <Table<ObjectChange>
        rows={rows}
        pageSize={8}
        columns={[
          { title: "Object", kind: "name", cell: nameOf },
          delta("Traversal work", "work"),
          delta("Memory", "structureBytes"),
          delta("Triangles", "triangleCount"),
          {
            title: "What differs",
            kind: "wide",
            cell: ({ notes }) => (
              <span title={notes.join("; ")}>{notes.join("; ") || "nothing in its inputs"}</span>
            ),
          },
        ]}
      />
    </Section>
  );
}

function timeOf(time: SpreadTime | undefined): JSX.Element | undefined {
  return optional(time, ({ medianNs, spread }) => (
    <>
      {formatDuration(medianNs)}
      {spread && (
        <span class="faint spread">
          {formatDuration(spread.lowNs)} to {formatDuration(spread.highNs)}
        </span>
      )}
    </>
  ));
}

function Times({ diff }: { diff: Diff }): JSX.Element | null {
  const rows = [
    ...(Object.keys(TIMES) as TimeName[]).map((name) => ({ name: TIMES[name], time: diff.times[name] })),
    ...diff.pipelines.map(({ name, time }) => ({ name: `Pipeline ${name}`, time })),
    ...diff.labels.map(({ name, time }) => ({ name: `Label ${name}`, time })),
  ].flatMap(({ name, time }) => (time ? { name, ...time } : []));
  if (rows.length === 0) return null;
  return (
    <Section title="Median time per frame" provenance="measured" class="card">
      <Table<TimeChange & { name: string }>
        rows={rows}
        pageSize={8}
        columns={[
          { title: "Work", kind: "wide", cell: ({ name }) => name },
          { title: "Before", kind: "number", cell: ({ before }) => timeOf(before) },
          { title: "After", kind: "number", cell: ({ after }) => timeOf(after) },
          {
            title: "Change",
            kind: "number",
            cell: (it) => optional(it.relative, (share) => signed(share, formatShare)),
          },
          {
            title: "Verdict",
            cell: ({ verdict }) =>
              verdict && <span class={VERDICTS[verdict][1]}>{VERDICTS[verdict][0]}</span>,
          },
        ]}
      />
    </Section>
  );
}

export function CompareView(): JSX.Element {
  const sides = currentSides();
  const query = useQuery(
    "diff",
    sides && {
      slots: [sides.before.slot, sides.after.slot],
      names: [sides.before.capture.fileName, sides.after.capture.fileName],
    },
  );
  const diff = query.value;
  const dispatch = currentDispatch.value;
  if (!sides) {
    return (
      <Empty title="Compare with a later capture">
        <p>
          Drop a second file here, or start the viewer with{" "}
          <code>rayscope view before.rayscope after.rayscope</code>.
        </p>
        <FileButton slot="second">Choose a file…</FileButton>
      </Empty>
    );
  }
  return (
    <div class="workspace">
      <div class="toolbar">
        <span class="field">
          <span>Before</span>
          <Name text={sides.before.capture.fileName} />
        </span>
        <span class="field">
          <span>After</span>
          <Name text={sides.after.capture.fileName} />
        </span>
        <button type="button" onClick={() => navigate({ swap: !swapped.value || undefined })}>
          Swap
        </button>
        <FileButton slot={sides.after.slot}>Choose another…</FileButton>
      </div>
      <div class="page">
        {diff && <Warnings warnings={diff.warnings} />}
        {diff?.outcomes && <OutcomeChanges outcomes={diff.outcomes} sides={sides} />}
        {dispatch !== undefined && <HeatmapComparison sides={sides} dispatch={dispatch} />}
        {!diff && <Pending query={query} />}
        {diff && (
          <div class="columns">
            <div>
              {diff.objects.length > 0 && <Objects sides={sides} diff={diff} />}
              <Times diff={diff} />
            </div>
            <div>{Object.keys(diff.totals).length > 0 && <Totals diff={diff} />}</div>
          </div>
        )}
      </div>
    </div>
  );
}
