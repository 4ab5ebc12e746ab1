import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import {
  cellOf,
  coordinatesOf,
  HEATMAP_METRICS,
  type Heatmap,
  type HeatmapMetric,
  heatmapScale,
  hottestCells,
  launchOf,
} from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { type Dispatch, launchCoordinates } from "../../model/dispatches.ts";
import { clamp } from "../../model/vectors.ts";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { currentDispatch, selection } from "../state/selection.ts";
import { indexParameter, navigate, numberParameter, numbersOf, select, textParameter } from "../state/url.ts";
import { NumberField, Slider } from "../ui/controls.tsx";
import { formatNumber } from "../ui/format.ts";
import { FIT, HeatmapCanvas, type Zoom } from "../ui/heatmap.tsx";
import { useKeys } from "../ui/hooks.ts";
import { Empty, Figure, NotInFile, Pending, Section } from "../ui/layout.tsx";
import { Legend, RampSelect, ramp } from "../ui/legend.tsx";
import { Table } from "../ui/table.tsx";
import { CellValue, currentMetric, DispatchFacts, DispatchSelect, MetricSelect } from "./dispatch.tsx";
import { currentFilter, FilterSelects } from "./filter.tsx";
import { Inspector } from "./inspector.tsx";
import { useLaunch } from "./launch.ts";
import { METRIC_TITLES, metricsOf } from "./metrics.ts";
import { extentOf, LayerSelect, PictureFacts, useUnderlay } from "./picture.tsx";
import { ScenePreview } from "./preview.tsx";
import { CLEAR_REGION, markedRegion, RegionTable } from "./region.tsx";

const LISTED_LAUNCHES = 120;

const NOTES: Partial<Record<HeatmapMetric, string>> = {
  "hit-instance": "A colour per instance. Grey is no known hit.",
  occluder: "A colour per instance that stops a shadow ray. Grey is none.",
  direction: "Red, green and blue are x, y and z, from −1 to 1.",
};

const chosenSlice = indexParameter("slice");
const top = numberParameter("top");
const zoom = textParameter("zoom");

function currentZoom(): Zoom {
  const [factor, x, y] = numbersOf(zoom.value);
  return factor > 1 && y !== undefined ? { factor, x: clamp(x, 0, 1), y: clamp(y, 0, 1) } : FIT;
}

function setZoom({ factor, x, y }: Zoom): void {
  zoom.set(factor > 1 ? [factor, x, y].map((it) => Number(it.toPrecision(6))).join() : "");
}

/** The chosen slice, or else that of the selected launch, rounded down to one that was kept. */
function currentSlice({ size, resolutionScale }: Dispatch): number {
  const wanted = chosenSlice.value ?? launchCoordinates(size, selection.launch.value ?? 0)[2];
  return Math.floor(clamp(wanted || 0, 0, size[2] - 1) / resolutionScale) * resolutionScale;
}

function HeatmapKey({ heatmap }: { heatmap: Heatmap }): JSX.Element {
  const scale = heatmapScale(heatmap, ramp.value, top.value);
  const { range, provenance, values } = heatmap;
  const figure = (value: number): JSX.Element => (
    <Figure provenance={provenance}>{formatNumber(value)}</Figure>
  );
  return (
    <Section title={METRIC_TITLES[heatmap.metric]} provenance={provenance}>
      <p class="faint">{HEATMAP_METRICS[heatmap.metric].title}</p>
      {range && scale.kind === "ramp" ? (
        <>
          <Legend scale={scale} values={values} clipped={range.max > scale.high} />
          <div class="settings-row">
            <span>Min {figure(range.min)}</span>
            <span>Mean {figure(range.mean)}</span>
            <span>Max {figure(range.max)}</span>
          </div>
          <div class="settings-row">
            <RampSelect />
            <NumberField label="Top" state={top} />
          </div>
        </>
      ) : (
        <p>{NOTES[heatmap.metric] ?? "No launch has a value."}</p>
      )}
    </Section>
  );
}

interface HighestProps {
  heatmap: Heatmap;
  cells: readonly number[];
  selected?: number;
  onSelect(cell: number, byKey: boolean): void;
}

function Highest({ heatmap, cells, selected, onSelect }: HighestProps): JSX.Element {
  return (
    <Section title={markedRegion() ? "Highest in the rectangle" : "Highest launches"}>
      <Table<number>
        rows={cells}
        pageSize={5}
        isSelected={(cell) => cell === selected}
        onSelect={onSelect}
        columns={[
          { title: "Launch", kind: "wide", cell: (cell) => coordinatesOf(heatmap, cell).join(", ") },
          {
            title: METRIC_TITLES[heatmap.metric],
            kind: "number",
            cell: (cell) => <CellValue heatmap={heatmap} cell={cell} />,
          },
        ]}
      />
    </Section>
  );
}

function DispatchView({ capture, index }: ViewProps & { index: DispatchIndex }): JSX.Element {
  const dispatch = capture.dispatches[index];
  const { size, resolutionScale, tlasBuilds } = dispatch;
  const slice = currentSlice(dispatch);
  const metrics = metricsOf(dispatch);
  const underlay = useUnderlay(capture, index);
  const isPictureAlone = underlay?.heatmapOpacity === 0;
  const filter = currentFilter(capture, index);
  // The picture alone needs a grid to click on, but must not wait for a replay.
  const shown = isPictureAlone ? { metric: "rays" as const } : { metric: currentMetric(metrics), ...filter };
  const query = useQuery("heatmap", { dispatch: index, slice, ...shown });
  const heatmap = query.latest;
  const launch = useLaunch(capture);
  const region = markedRegion();
  const hottest = useMemo(
    () => (heatmap?.range && !isPictureAlone ? hottestCells(heatmap, LISTED_LAUNCHES, region) : []),
    [heatmap, region?.join(), isPictureAlone],
  );
  const selected = heatmap && launch.key && cellOf(heatmap, size, launch.key.launch);
  const selectCell = (cell: number | undefined, byKey = false): void => {
    if (heatmap && cell !== undefined)
      select({ launch: launchOf(heatmap, size, cell), ray: undefined }, byKey);
  };
  useKeys({
    h: () => selectCell(hottest[0]),
    Escape: () => navigate({ launch: undefined, ray: undefined, ...CLEAR_REGION }),
  });
  const tlas = launch.ray?.tlas ?? tlasBuilds.at(0);

  return (
    <div class="workspace">
      <div class="toolbar">
        <DispatchSelect capture={capture} current={index} />
        {extentOf(capture, index) && <LayerSelect />}
        {!isPictureAlone && <MetricSelect among={metrics} />}
        {!isPictureAlone && <FilterSelects dispatch={index} />}
        {size[2] > 1 && (
          <Slider
            label="Slice"
            min={0}
            max={size[2] - 1}
            step={resolutionScale}
            state={{ value: slice, set: chosenSlice.set }}
          />
        )}
      </div>
      <div class="panes">
        <aside class="side rays-side">
          {isPictureAlone && <PictureFacts capture={capture} index={index} />}
          {heatmap && !isPictureAlone && <HeatmapKey heatmap={heatmap} />}
          {heatmap && hottest.length > 0 && (
            <Highest heatmap={heatmap} cells={hottest} selected={selected} onSelect={selectCell} />
          )}
          <Section title="Dispatch">
            <DispatchFacts capture={capture} index={index} />
          </Section>
        </aside>
        <div class="stage rays-stage">
          <div class="pictures">
            <div class={query.value ? "heatmap-pane" : "heatmap-pane stale"}>
              {heatmap ? (
                <HeatmapCanvas
                  label="Heatmap"
                  isMain
                  underlay={underlay}
                  grid={heatmap}
                  scale={heatmapScale(heatmap, ramp.value, top.value)}
                  selected={selected}
                  onSelect={selectCell}
                  zoom={currentZoom()}
                  onZoom={setZoom}
                  region={region}
                  onRegion={(next) => navigate({ region: next.join() })}
                  describe={(cell) => (
                    <>
                      {coordinatesOf(heatmap, cell).join(", ")}: <CellValue heatmap={heatmap} cell={cell} />
                      {heatmap.metric === "rays" && " traced"}
                    </>
                  )}
                />
              ) : (
                <Pending query={query} />
              )}
            </div>
            {launch.key && tlas !== undefined && (
              <div class="preview-pane">
                <ScenePreview sceneKey={{ build: tlas, dispatch: index }} launch={launch} />
              </div>
            )}
          </div>
          {region && (
            <RegionTable {...(isPictureAlone ? {} : filter)} dispatch={index} slice={slice} region={region} />
          )}
        </div>
        <aside class="side">
          {launch.key ? (
            <Inspector
              capture={capture}
              launch={launch}
              launchKey={launch.key}
              isCostFirst={!isPictureAlone}
            />
          ) : (
            <Empty title="No launch is selected">
              <p>
                Click a pixel to see its rays, what they hit and the nodes they visit. Drag to list the
                launches and rays of a rectangle.
              </p>
              {hottest.length > 0 && (
                <button type="button" onClick={() => selectCell(hottest[0])}>
                  Select the hottest
                </button>
              )}
            </Empty>
          )}
        </aside>
      </div>
    </div>
  );
}

export function RaysView({ capture }: ViewProps): JSX.Element {
  const index = currentDispatch.value;
  if (index !== undefined) return <DispatchView key={index} capture={capture} index={index} />;
  return <NotInFile subject="rays" formats=".rayscope files, and .rra files with a ray history" />;
}
