import type { JSX } from "preact";
import { useState } from "preact/hooks";
import {
  coordinatesOf,
  type Grid,
  HEATMAP_METRICS,
  type HeatmapDifference,
  heatmapScale,
  isClipped,
  launchOf,
  matchingDispatch,
  type Scale,
  shownSize,
} from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { clamp } from "../../model/vectors.ts";
import { CellValue, currentMetric, DispatchSelect, MetricSelect } from "../rays/dispatch.tsx";
import { currentFilter, FilterSelects } from "../rays/filter.tsx";
import { metricsOf } from "../rays/metrics.ts";
import { extentOf, LayerSelect, useUnderlay } from "../rays/picture.tsx";
import { showFile, shownSlot } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { showLaunch } from "../state/selection.ts";
import { theme } from "../state/theme.ts";
import { navigate, snapshot } from "../state/url.ts";
import { formatNumber, signed } from "../ui/format.ts";
import { FIT, HeatmapCanvas } from "../ui/heatmap.tsx";
import { Pending, Section } from "../ui/layout.tsx";
import { Legend, ramp } from "../ui/legend.tsx";
import type { Sides } from "./sides.ts";

function Pictures({ difference, sides }: { difference: HeatmapDifference; sides: Sides }): JSX.Element {
  const { before, after, values, reach } = difference;
  const [zoom, setZoom] = useState(FIT);
  const underlays = [
    useUnderlay(sides.before.capture, before.dispatch, sides.before.slot),
    useUnderlay(sides.after.capture, after.dispatch, sides.after.slot),
  ];
  const shared = heatmapScale(
    before,
    ramp.value,
    Math.max(before.range?.percentile99 ?? 0, after.range?.percentile99 ?? 0),
  );
  const pictures: [title: string, grid: Grid, scale: Scale][] = [
    ["Before", before, shared],
    ["After", after, shared],
    [
      "After − before",
      { ...after, values },
      {
        kind: "ramp",
        ramp: theme.value === "dark" ? "diverging-dark" : "diverging",
        low: -reach,
        high: reach,
      },
    ],
  ];
  const open = (side: keyof Sides, cell: number): void => {
    const [{ slot, capture }, heatmap] = [sides[side], difference[side]];
    const { dispatch, metric } = heatmap;
    const launch = launchOf(heatmap, capture.dispatches[dispatch].size, cell);
    navigate({
      ...showFile(slot),
      ...showLaunch(dispatch, launch),
      dispatch,
      metric,
      ...snapshot(["layers", "kind", "bounce"]),
    });
  };
  const { width, height } = shownSize(before);
  return (
    <div class="comparison">
      {pictures.map(([title, grid, scale], at) => (
        <figure key={title}>
          <figcaption class="faint">{title}</figcaption>
          <div style={{ aspectRatio: String(clamp(width / height, 1, 3)) }}>
            <HeatmapCanvas
              label={title}
              grid={grid}
              scale={scale}
              underlay={underlays[at]}
              zoom={zoom}
              onZoom={setZoom}
              onSelect={(cell, byKey) => byKey || open(grid === before ? "before" : "after", cell)}
              describe={(cell) => (
                <>
                  {coordinatesOf(before, cell).join(", ")}: <CellValue heatmap={before} cell={cell} /> to{" "}
                  <CellValue heatmap={after} cell={cell} />
                </>
              )}
            />
          </div>
          {underlays[at]?.heatmapOpacity !== 0 && (
            <Legend
              clipped={scale === shared && isClipped(grid === before ? before : after, scale)}
              scale={scale}
              format={scale === shared ? undefined : (value) => signed(value, formatNumber)}
            />
          )}
        </figure>
      ))}
    </div>
  );
}

/** `dispatch` is one of the file that the views show. */
export function HeatmapComparison({
  sides,
  dispatch,
}: {
  sides: Sides;
  dispatch: DispatchIndex;
}): JSX.Element {
  const { before, after } = sides;
  const [own, other] = (before.slot === shownSlot.value ? [before, after] : [after, before]).map(
    (it) => it.capture,
  );
  const match = matchingDispatch(own, other, dispatch);
  const theirs = match === undefined ? undefined : metricsOf(other.dispatches[match]);
  const metrics = metricsOf(own.dispatches[dispatch]).filter(
    (metric) =>
      ["count", "distance"].includes(HEATMAP_METRICS[metric].kind) && (theirs?.includes(metric) ?? true),
  );
  const query = useQuery(
    "heatmapDifference",
    match === undefined
      ? undefined
      : {
          slots: [before.slot, after.slot],
          dispatches: own === before.capture ? [dispatch, match] : [match, dispatch],
          metric: currentMetric(metrics),
          slice: 0,
          ...currentFilter(own, dispatch),
          site: undefined,
        },
  );
  return (
    <Section
      title={own.dispatches[dispatch].size[2] > 1 ? "Per launch, in slice 0" : "Per launch"}
      provenance={query.value?.before.provenance}
      class="card"
      actions={
        <>
          <DispatchSelect capture={own} current={dispatch} />
          {extentOf(own, dispatch) && <LayerSelect />}
          <MetricSelect among={metrics} />
          <FilterSelects dispatch={dispatch} hasSites={false} />
        </>
      }
    >
      {match === undefined ? (
        <p class="faint">
          The other capture has no dispatch of this size and scale. Capture both at one resolution.
        </p>
      ) : query.value ? (
        <Pictures difference={query.value} sides={sides} />
      ) : (
        <Pending query={query} />
      )}
    </Section>
  );
}
