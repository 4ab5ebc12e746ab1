import { busiestDispatch, computeHeatmap, HEATMAP_METRICS, type Heatmap } from "../analysis/heatmap/index.ts";
import {
  heatmapScale,
  isClipped,
  OVERLAY_OPACITY,
  paintGrid,
  rampColor,
  rgbOf,
  type Scale,
} from "../analysis/heatmap/paint.ts";
import { describeFilter, isFiltered } from "../analysis/paths/filter.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { type Picture, pictureExtent } from "../model/pictures.ts";
import { formatCount, formatSize } from "../model/units.ts";
import type { Warning } from "../model/warnings.ts";
import {
  BACKGROUND,
  Canvas,
  COMFORTABLE_SIDE,
  type Color,
  FAINT_INK,
  INK,
  LETTER_HEIGHT,
  LETTER_WIDTH,
  LINE_HEIGHT,
  MARGIN,
} from "./canvas.ts";
import { requirePicture } from "./picture.ts";
import type { ExportJob } from "./writer.ts";

const NO_VALUE: Color = [72, 72, 72];

const LEGEND_WIDTH = 608;

export async function writeHeatmap({
  capture,
  sink,
  options,
  replay,
  onProgress,
}: ExportJob): Promise<Warning[]> {
  const { metric = "steps", dispatch = busiestDispatch(capture) ?? 0, max } = options;
  const { kind, title } = HEATMAP_METRICS[metric];
  if (max !== undefined && (kind === "category" || kind === "direction")) {
    throw new InputError(`the metric ${metric} has no scale. Leave out --max.`);
  }
  const heatmap = await computeHeatmap(capture, {
    ...options,
    dispatch,
    metric,
    replay,
    onProgress,
  });
  const scale = heatmapScale(heatmap, "viridis", max);
  const { width: columns, height: rows, data } = paintGrid(heatmap, scale);
  const wrapped = columns !== heatmap.width;
  const under = options.image ? await underlay(capture, heatmap) : undefined;
  const [across, down] = under ? [under.width, under.height] : [columns, rows];
  const zoom = Math.max(1, Math.floor(COMFORTABLE_SIDE / Math.max(across, down)));
  const [width, height] = [across * zoom, down * zoom];
  const [cellWidth, cellHeight] = [width / (under?.columns ?? columns), height / (under?.rows ?? rows)];

  const heading = `${title} (${heatmap.provenance})`;
  const notes = [
    ...dispatchNotes(capture, heatmap),
    ...(isFiltered(options) ? [`Only ${describeFilter(options).slice(0, 64)}`] : []),
    ...(wrapped ? [`Wrapped into rows of ${columns} launches`] : []),
  ];
  const remarks = scaleRemarks(heatmap, under !== undefined);
  const pictureTop = MARGIN + (1 + notes.length) * LINE_HEIGHT;
  const legendTop = pictureTop + height + MARGIN;
  const remarksTop = legendTop + (heatmap.range ? 2 * LINE_HEIGHT : 0);
  const textWidth = Math.max(...[heading, ...notes, ...remarks].map((line) => line.length)) * LETTER_WIDTH;
  const canvas = new Canvas(
    Math.max(width, LEGEND_WIDTH, textWidth) + 2 * MARGIN,
    remarksTop + remarks.length * LINE_HEIGHT + MARGIN / 2,
    BACKGROUND,
  );

  canvas.text(MARGIN, MARGIN, heading, INK);
  for (const [line, note] of notes.entries())
    canvas.text(MARGIN, MARGIN + (line + 1) * LINE_HEIGHT, note, FAINT_INK);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const cell =
        Math.min(rows - 1, Math.floor(y / cellHeight)) * columns +
        Math.min(columns - 1, Math.floor(x / cellWidth));
      if (cell >= heatmap.width * heatmap.height && !under) continue;
      const color = data[cell * 4 + 3] ? data.subarray(cell * 4, cell * 4 + 3) : undefined;
      const pixel = under && (Math.floor(y / zoom) * under.width + Math.floor(x / zoom)) * 3;
      const base = under?.rgb.subarray(pixel, (pixel ?? 0) + 3);
      const mixed = base && color && base.map((own, at) => own + (color[at] - own) * OVERLAY_OPACITY);
      canvas.fill(MARGIN + x, pictureTop + y, 1, 1, mixed ?? color ?? base ?? NO_VALUE);
    }
  }
  if (scale.kind === "ramp") drawScale(canvas, legendTop, heatmap, scale);
  for (const [line, remark] of remarks.entries())
    canvas.text(MARGIN, remarksTop + line * LINE_HEIGHT, remark, FAINT_INK);
  sink.write(canvas.png({ Title: heading, Description: remarks.join(". "), Software: "rayscope" }));
  return [];
}

/** The frame's picture, and how many cells of the heatmap wide and high it is. */
async function underlay(
  capture: Capture,
  { dispatch, resolutionScale }: Heatmap,
): Promise<Picture & { columns: number; rows: number }> {
  const picture = await requirePicture(capture, dispatch);
  const extent = pictureExtent(picture, capture.dispatches[dispatch]);
  if (!extent) {
    throw new InputError(
      `dispatch ${dispatch}, of ${formatSize(capture.dispatches[dispatch].size)}, is not laid out as the picture of ` +
        `${picture.width}×${picture.height}. Leave out --image or --metric, or choose another --dispatch.`,
    );
  }
  return { ...picture, columns: extent[0] / resolutionScale, rows: extent[1] / resolutionScale };
}

function figure(value: number): string {
  return value >= 1000 ? formatCount(value) : String(Number(value.toPrecision(3)));
}

function dispatchNotes({ dispatches }: Capture, { dispatch, slice, resolutionScale }: Heatmap): string[] {
  const { size, label, lostRayCount } = dispatches[dispatch];
  const shape = size[2] > 1 ? `${size.join("x")}, slice ${slice}` : `${size[0]}x${size[1]}`;
  return [
    `Dispatch ${dispatch}, ${shape}${label ? `, ${label.slice(-24)}` : ""}`,
    ...(resolutionScale > 1 ? [`One launch in ${resolutionScale} along each axis`] : []),
    ...(lostRayCount > 0 ? [`Incomplete: ${formatCount(lostRayCount)} rays were lost`] : []),
  ];
}

function scaleRemarks({ metric, range, values }: Heatmap, isOverPicture: boolean): string[] {
  const remarks = [];
  if (range) remarks.push(`Min ${figure(range.min)}, mean ${figure(range.mean)}, max ${figure(range.max)}`);
  if (metric === "direction") remarks.push("Red, green, blue: x, y, z from -1 to 1");
  if (HEATMAP_METRICS[metric].kind === "category") remarks.push("A colour per instance");
  const absent = metric.startsWith("hit-") || metric === "occluder" ? "no known hit" : "no value";
  if (!values.every(Number.isFinite)) remarks.push(`${isOverPicture ? "Bare picture" : "Grey"}: ${absent}`);
  return remarks;
}

function drawScale(canvas: Canvas, top: number, heatmap: Heatmap, scale: Scale & { kind: "ramp" }): void {
  const { low, high } = scale;
  const wholeNumbers = HEATMAP_METRICS[heatmap.metric].kind === "count";
  for (let x = 0; x < LEGEND_WIDTH; x++) {
    canvas.fill(MARGIN + x, top, 1, LETTER_HEIGHT, rgbOf(rampColor(scale.ramp, x / LEGEND_WIDTH)));
  }
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => low + (high - low) * part);
  for (const value of new Set(ticks.map((tick) => (wholeNumbers && tick < high ? Math.floor(tick) : tick)))) {
    const part = (value - low) / (high - low);
    const text = figure(value) + (part > 0.99 && isClipped(heatmap, scale) ? "+" : "");
    const anchor = part === 0 ? 0 : part > 0.99 ? 1 : 0.5;
    canvas.fill(MARGIN + Math.round(part * (LEGEND_WIDTH - 2)), top + LETTER_HEIGHT, 2, 4, INK);
    canvas.text(
      MARGIN + Math.round(part * LEGEND_WIDTH - anchor * text.length * LETTER_WIDTH),
      top + LINE_HEIGHT - 2,
      text,
      INK,
    );
  }
}
