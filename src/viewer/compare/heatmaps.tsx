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
import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { clamp } from "../../model/vectors.ts";
import { CellValue, currentMetric, DispatchSelect, MetricSelect } from "../rays/dispatch.tsx";
import { metricsOf } from "../rays/metrics.ts";
import { useQuery } from "../state/query.ts";
import { showLaunch } from "../state/selection.ts";
import { theme } from "../state/theme.ts";
import { navigate } from "../state/url.ts";
import { formatNumber, signed } from "../ui/format.ts";
import { FIT, HeatmapCanvas } from "../ui/heatmap.tsx";
import { Pending, Section } from "../ui/layout.tsx";
import { Legend, ramp } from "../ui/legend.tsx";

function Pictures({
  difference,
  dispatch,
}: {
  difference: HeatmapDifference;
  dispatch: Dispatch;
}): JSX.Element {
  const { before, after, values, reach } = difference;
  const [zoom, setZoom] = useState(FIT);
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
  const { width, height } = shownSize(before);
  return (
    <div class="comparison">
      {pictures.map(([title, grid, scale]) => (
        <figure key={title}>
          <figcaption class="faint">{title}</figcaption>
          <div style={{ aspectRatio: String(clamp(width / height, 1, 3)) }}>
            <HeatmapCanvas
              label={title}
              grid={grid}
              scale={scale}
              zoom={zoom}
              onZoom={setZoom}
              onSelect={(cell) =>
                navigate(showLaunch(before.dispatch, launchOf(before, dispatch.size, cell)))
              }
              describe={(cell) => (
                <>
                  {coordinatesOf(before, cell).join(", ")}: <CellValue heatmap={before} cell={cell} /> to{" "}
                  <CellValue heatmap={after} cell={cell} />
                </>
              )}
            />
          </div>
          <Legend
            clipped={scale === shared && isClipped(grid === before ? before : after, scale)}
            scale={scale}
            format={scale === shared ? undefined : (value) => signed(value, formatNumber)}
          />
        </figure>
      ))}
    </div>
  );
}

export function HeatmapComparison({
  before,
  after,
  dispatch,
}: {
  before: CaptureTables;
  after: CaptureTables;
  dispatch: DispatchIndex;
}): JSX.Element {
  const otherDispatch = matchingDispatch(before, after, dispatch);
  const theirs = otherDispatch === undefined ? undefined : metricsOf(after.dispatches[otherDispatch]);
  const metrics = metricsOf(before.dispatches[dispatch]).filter(
    (metric) =>
      ["count", "distance"].includes(HEATMAP_METRICS[metric].kind) && (theirs?.includes(metric) ?? true),
  );
  const query = useQuery(
    "heatmapDifference",
    otherDispatch === undefined
      ? undefined
      : { dispatch, otherDispatch, metric: currentMetric(metrics), slice: 0 },
  );
  return (
    <Section
      title={before.dispatches[dispatch].size[2] > 1 ? "Per launch, in slice 0" : "Per launch"}
      provenance={query.value?.before.provenance}
      class="card"
      actions={
        <>
          <DispatchSelect capture={before} current={dispatch} />
          <MetricSelect among={metrics} />
        </>
      }
    >
      {otherDispatch === undefined ? (
        <p class="faint">
          The other capture has no dispatch of this size and scale. Capture both at one resolution.
        </p>
      ) : query.value ? (
        <Pictures difference={query.value} dispatch={before.dispatches[dispatch]} />
      ) : (
        <Pending query={query} />
      )}
    </Section>
  );
}
