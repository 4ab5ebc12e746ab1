import { computeHeatmap, type Heatmap, type HeatmapOptions as Options } from "../analysis/heatmap/index.ts";
import type { Capture } from "../model/capture.ts";
import { type WorkOptions, withReplay } from "./work.ts";

export interface HeatmapOptions extends Omit<Options, "replay">, Pick<WorkOptions, "pool"> {}

/** One value per launch of a dispatch. */
export function heatmap(capture: Capture, options: HeatmapOptions): Promise<Heatmap> {
  return withReplay(capture, options, (replay) => computeHeatmap(capture, { ...options, replay }));
}
