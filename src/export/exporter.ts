import type { HeatmapMetric } from "../analysis/heatmap/index.ts";
import type { LazyReplay } from "../cli/lazy-replay.ts";
import type { ProgressListener } from "../cli/terminal/progress.ts";
import type { ByteSink } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";

/** The options of `rayscope export` that apply to some formats only. */
export interface ExportOptions {
  table?: string;
  modelled?: boolean;
  metric?: HeatmapMetric;
  dispatch?: number;
  slice?: number;
  max?: number;
}

export interface ExportJob {
  /** The file that the capture was opened from. */
  path: string;
  capture: Capture;
  sink: ByteSink;
  options: ExportOptions;
  replay: LazyReplay;
  onProgress: ProgressListener;
}

/** A row in the table of what `rayscope export` writes. Heavy modules are imported inside `write`. */
export interface Exporter {
  /** Lower case, with the dot. */
  extensions: readonly string[];
  /** A few words for the help text. */
  description: string;
  /** The options that it takes. Any other is refused. */
  options?: readonly (keyof ExportOptions)[];
  /** Returns warnings about what the format cannot hold. */
  write(job: ExportJob): Promise<Warning[]>;
}
