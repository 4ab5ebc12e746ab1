import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DispatchProfile, FramePart, PassSplit } from "../../analysis/profile/index.ts";
import { coordinatesOf, heatmapScale, isClipped, launchOf } from "../../library/painting.ts";
import { frameParts, splitsOf } from "../../library/summary.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { siteName } from "../../model/sites.ts";
import { formatFineDuration } from "../../model/units.ts";
import { DispatchSelect } from "../rays/dispatch.tsx";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { currentDispatch, showLaunch } from "../state/selection.ts";
import { navigate, numberParameter } from "../state/url.ts";
import { Link, NumberField } from "../ui/controls.tsx";
import { HeatmapCanvas } from "../ui/heatmap.tsx";
import { useKeys } from "../ui/hooks.ts";
import { Badge, Bar, Empty, Pending, Section } from "../ui/layout.tsx";
import { Legend, RampSelect, ramp } from "../ui/legend.tsx";
import { Table } from "../ui/table.tsx";
import { FlameChart } from "./flame.tsx";
import { currentFocus, focusOn } from "./focus.ts";
import { ObjectTable, PartName, PartTable, SiteTable, shareColumns } from "./tables.tsx";

const top = numberParameter("time-top");

function Notes({ notes }: Pick<PassSplit, "notes">): JSX.Element {
  return (
    <>
      {notes.map((note) => (
        <p key={note} class="faint">
          {note}
        </p>
      ))}
    </>
  );
}

function focusTitle({ sites, parts, objects }: DispatchProfile): string {
  const { site, part, structure, geometry } = currentFocus();
  const chosenSite = sites.find((it) => it.site === site);
  const names = [
    chosenSite && siteName(chosenSite),
    parts.find(({ stage }) => part === (stage ?? "traversal"))?.name,
    objects.find((it) => it.structure === structure && it.geometry === geometry)?.name,
  ];
  return names.filter(Boolean).join(" › ") || "The whole pass";
}

function TimeHeatmap({
  capture,
  index,
  pass,
}: ViewProps & { index: DispatchIndex; pass: DispatchProfile }): JSX.Element {
  const query = useQuery("heatmap", { dispatch: index, metric: "time", focus: currentFocus() });
  const heatmap = query.latest;
  if (!heatmap) return <Pending query={query} />;
  const scale = heatmapScale(heatmap, ramp.value, top.value);
  const timeAt = (cell: number): string =>
    Number.isNaN(heatmap.values[cell]) ? "no rays" : formatFineDuration(heatmap.values[cell]);
  return (
    <>
      <div class={query.value ? "heatmap-pane" : "heatmap-pane stale"}>
        <HeatmapCanvas
          label="Time heatmap"
          grid={heatmap}
          scale={scale}
          onSelect={(cell) =>
            navigate(showLaunch(index, launchOf(heatmap, capture.dispatches[index].size, cell)))
          }
          describe={(cell) => `${coordinatesOf(heatmap, cell).join(", ")}: ${timeAt(cell)}`}
        />
      </div>
      <div class="time-key">
        <p>
          <strong>{focusTitle(pass)}</strong>
          <br />
          <span class="faint">What each launch adds. Click one for its rays.</span>
        </p>
        <Legend scale={scale} format={formatFineDuration} clipped={isClipped(heatmap, scale)} />
        <RampSelect />
        <NumberField label="Top" state={top} />
      </div>
    </>
  );
}

function PassView({
  capture,
  index,
  among,
}: ViewProps & { index: DispatchIndex; among: DispatchIndex[] }): JSX.Element {
  const query = useQuery("profile", { dispatch: index });
  const pass = query.value;
  useKeys({ Escape: () => navigate(focusOn({})) });
  return (
    <div class="workspace">
      <div class="toolbar">
        <DispatchSelect capture={capture} current={index} among={among} />
        <Badge provenance="measured" />
        <span class="faint">Click a bar or a row to light up its pixels.</span>
      </div>
      {pass?.flame && (
        <FlameChart root={pass.flame} timeNs={pass.parts[0].timeNs === undefined ? undefined : pass.timeNs} />
      )}
      {pass ? (
        <div class="panes">
          <aside class="side profile-side">
            <Section title="Traversal and shaders">
              <PartTable parts={pass.parts} isSelectable />
              <Notes notes={pass.notes} />
            </Section>
            <Section title="Sites">
              <SiteTable sites={pass.sites} />
            </Section>
            {pass.objects.length > 0 && (
              <Section title="Objects">
                <ObjectTable objects={pass.objects} />
              </Section>
            )}
          </aside>
          <div class="stage">
            <TimeHeatmap capture={capture} index={index} pass={pass} />
          </div>
        </div>
      ) : (
        <Pending query={query} />
      )}
    </div>
  );
}

export function ProfileView({ capture }: ViewProps): JSX.Element {
  const splits = useMemo(() => splitsOf(capture).filter(({ parts }) => parts.length > 0), [capture]);
  const timed = splits.flatMap(({ dispatch = -1 }) => (capture.dispatches[dispatch]?.clock ? dispatch : []));
  const index = timed.find((dispatch) => dispatch === currentDispatch.value) ?? timed.at(0);
  if (index !== undefined) return <PassView key={index} capture={capture} index={index} among={timed} />;
  if (splits.length === 0) {
    return (
      <Empty title="This file holds no shader times">
        They are in thread traces with instruction timing, and in what <code>rayscope capture</code> records
        on a device with a shader clock.
      </Empty>
    );
  }
  return (
    <div class="page">
      {splits.map(({ label, parts, notes }, at) => (
        <Section key={at} title={label} provenance="measured" class="card">
          <PartTable parts={parts} isSelectable={false} />
          <Notes notes={notes} />
        </Section>
      ))}
    </div>
  );
}

/** For the overview. */
export function TimeSplit({ capture }: ViewProps): JSX.Element | null {
  const parts = useMemo(() => frameParts(splitsOf(capture)), [capture]);
  if (parts.length === 0) return null;
  return (
    <Section
      title="Ray tracing time"
      provenance="measured"
      class="card"
      actions={<Link to={{ view: "profile" }}>Flame chart</Link>}
    >
      <Table<FramePart>
        rows={parts}
        pageSize={5}
        columns={[
          { title: "Part", cell: (part) => <PartName part={part} /> },
          { title: "", kind: "wide", cell: ({ share }) => <Bar share={share} /> },
          ...shareColumns(),
        ]}
      />
    </Section>
  );
}
