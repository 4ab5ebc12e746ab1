import type { HeatmapMetric } from "../../analysis/heatmap/index.ts";
import type { Dispatch } from "../../model/dispatches.ts";

/** The first is the default. */
export const METRIC_TITLES: Record<HeatmapMetric, string> = {
  steps: "Steps",
  time: "Time",
  rays: "Rays",
  instances: "Instances",
  "any-hits": "Any-hit",
  intersections: "Intersections",
  "hit-distance": "Hit distance",
  "hit-instance": "Hit instance",
  hits: "Hits",
  occluder: "Occluder",
  direction: "Direction",
};

/** Without a driver's counts or a TLAS to replay through, steps and instances are not known, rather than 0. */
export function metricsOf({ hasDriverCounters, tlasBuilds, clock }: Dispatch): HeatmapMetric[] {
  const all = (Object.keys(METRIC_TITLES) as HeatmapMetric[]).filter((metric) => clock || metric !== "time");
  const hasSteps = hasDriverCounters || tlasBuilds.length > 0;
  return hasSteps ? all : all.filter((metric) => metric !== "steps" && metric !== "instances");
}
