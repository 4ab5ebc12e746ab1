import type { HeatmapMetric } from "../analysis/heatmap/index.ts";
import type { RayFilter } from "../analysis/paths/filter.ts";
import type { ByteSink } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import type { ProgressListener } from "../model/progress.ts";
import type { Warning } from "../model/warnings.ts";
import type { CaptureReplay } from "../replay/index.ts";

/** The options that apply to some formats only. The filter is for PNG, and for the table `rays`. */
export interface ExportOptions extends RayFilter {
  /** Parquet, CSV: one of `listTables`. By default `rays`. */
  table?: string;
  /** Parquet, CSV: replays the rays, and adds the modelled columns. */
  modelled?: boolean;
  /** PNG. By default `steps`. */
  metric?: HeatmapMetric;
  /** PNG. By default the one with most rays. */
  dispatch?: number;
  /** PNG: true draws the frame's picture, under the heatmap if there is a `metric`. Any format: false leaves pictures out. */
  image?: boolean;
  /** PNG: the slice of a 3D dispatch. */
  slice?: number;
  /** PNG: the top of the colour scale. By default the 99th percentile. */
  max?: number;
}

export interface ExportJob {
  capture: Capture;
  sink: ByteSink;
  options: ExportOptions;
  replay: CaptureReplay;
  onProgress: ProgressListener;
  /** Only Node has it, as it reads the built viewer from disk. */
  writePage?(job: ExportJob): Promise<Warning[]>;
}

/** A row in the table of writers. Heavy modules are imported inside `write`. */
export interface Writer {
  /** Lower case, with the dot. */
  extensions: readonly string[];
  /** A few words for the help text. */
  description: string;
  /** The options that it takes. Any other is refused. */
  options?: readonly (keyof ExportOptions)[];
  /** Returns warnings about what the format cannot hold. */
  write(job: ExportJob): Promise<Warning[]>;
}
