// Turning a heatmap into a picture, and a place in the picture into a launch. Nothing here reads a capture.

export * from "../analysis/heatmap/cells.ts";
export * from "../analysis/heatmap/difference.ts";
export * from "../analysis/heatmap/grid.ts";
export {
  busiestDispatch,
  HEATMAP_METRICS,
  type Heatmap,
  type HeatmapMetric,
} from "../analysis/heatmap/index.ts";
export * from "../analysis/heatmap/paint.ts";
