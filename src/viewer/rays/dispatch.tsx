// What several views show of a dispatch.

import type { JSX } from "preact";
import type { Heatmap, HeatmapMetric } from "../../analysis/heatmap/index.ts";
import { dispatchStatistics } from "../../library/summary.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { formatCount, formatShare, formatSize } from "../../model/units.ts";
import { PipelineLink } from "../pipelines/link.tsx";
import type { ViewProps } from "../state/captures.ts";
import { selectDispatch, showObject } from "../state/selection.ts";
import { navigate, textParameter, update } from "../state/url.ts";
import { Link, Select } from "../ui/controls.tsx";
import { buildName, dispatchName, formatNumber, formatVector, optional } from "../ui/format.ts";
import { Facts, Figure } from "../ui/layout.tsx";
import { METRIC_TITLES } from "./metrics.ts";

const COMMANDS = {
  "ray-tracing": "Trace rays",
  compute: "Compute, ray queries",
  graphics: "Draws, ray queries",
};

export function DispatchFacts({ capture, index }: ViewProps & { index: DispatchIndex }): JSX.Element {
  const [it] = dispatchStatistics({ dispatches: [capture.dispatches[index]] });
  const part = (count: number): string =>
    formatCount(count) + (it.rayCount > 0 ? ` (${formatShare(count / it.rayCount, 0)})` : "");
  const stored = (value: number): JSX.Element => (
    <Figure provenance={it.steps?.provenance ?? "measured"}>{formatNumber(value)}</Figure>
  );
  const tlases = it.tlasBuilds
    .filter((build) => capture.builds[build])
    .map((build) => (
      <Link key={build} to={showObject({ build })}>
        {buildName(capture, build)}{" "}
      </Link>
    ));
  return (
    <Facts
      rows={[
        ["Command", COMMANDS[it.kind] + (it.indirect ? ", indirect" : "")],
        ["Size", formatSize(it.size)],
        [
          "Sampled",
          it.resolutionScale > 1 ? (
            <span class="warning">1 launch in {it.resolutionScale} per axis</span>
          ) : undefined,
        ],
        ["Rays", formatCount(it.rayCount)],
        ["Per launch", optional(it.raysPerLaunch, formatNumber)],
        [
          "Lost rays",
          it.lostRayCount > 0 ? <span class="warning">{formatCount(it.lostRayCount)}</span> : undefined,
        ],
        ["Hits", part(it.hitCount)],
        ["Misses", part(it.missCount)],
        ["Unknown", it.unknownCount > 0 ? part(it.unknownCount) : undefined],
        ["Any-hit calls", formatCount(it.anyHitCount)],
        ["Intersections", formatCount(it.intersectionCount)],
        ["Steps/ray", optional(it.stepsPerRay, stored)],
        ["Instances/ray", optional(it.instancesPerRay, stored)],
        ["TLAS", tlases.length > 0 ? tlases : undefined],
        ["Pipeline", optional(it.pipelineHash, (hash) => <PipelineLink capture={capture} hash={hash} />)],
      ]}
    />
  );
}

interface DispatchSelectProps {
  capture: CaptureTables;
  current: DispatchIndex;
  /** By default all. */
  among?: readonly DispatchIndex[];
}

export function DispatchSelect({
  capture,
  current,
  among = [...capture.dispatches.keys()],
}: DispatchSelectProps): JSX.Element {
  return (
    <Select
      label="Dispatch"
      options={among.map((value) => ({ value, title: dispatchName(capture, value) }))}
      state={{ value: current, set: (next) => navigate(selectDispatch(next)) }}
    />
  );
}

const chosenMetric = textParameter("metric");

export function currentMetric(among: readonly HeatmapMetric[]): HeatmapMetric {
  return among.find((metric) => metric === chosenMetric.value) ?? among[0];
}

export function MetricSelect({ among }: { among: readonly HeatmapMetric[] }): JSX.Element {
  return (
    <Select
      label="Metric"
      options={among.map((value) => ({ value, title: METRIC_TITLES[value] }))}
      state={{ value: currentMetric(among), set: (metric) => update({ metric }) }}
    />
  );
}

export function CellValue({ heatmap, cell }: { heatmap: Heatmap; cell: number }): JSX.Element {
  const { values, lanes, metric, provenance } = heatmap;
  const own = values.subarray(cell * lanes, (cell + 1) * lanes);
  if (Number.isNaN(own[0])) return <>{metric.startsWith("hit-") ? "no known hit" : "no value"}</>;
  const text = lanes === 3 ? formatVector(own) : formatNumber(own[0]);
  return (
    <Figure provenance={provenance}>
      {metric === "hit-instance" || metric === "occluder" ? `instance ${own[0]}` : text}
    </Figure>
  );
}
