import { interpolateSinebow, interpolateViridis } from "d3-scale-chromatic";
import { computeHeatmap, HEATMAP_METRICS, type Heatmap } from "../analysis/heatmap/index.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { formatCount } from "../model/units.ts";
import type { Warning } from "../model/warnings.ts";
import { Canvas, type Color, LETTER_HEIGHT, LETTER_WIDTH } from "./canvas.ts";
import type { ExportJob } from "./exporter.ts";

const BACKGROUND: Color = [24, 24, 28];
const INK: Color = [240, 240, 240];
const FAINT_INK: Color = [170, 170, 178];
const NO_VALUE: Color = [72, 72, 72];

const MARGIN = 16;
const LINE_HEIGHT = LETTER_HEIGHT + 10;
const LEGEND_WIDTH = 608;
/** Smaller dispatches are enlarged by a whole factor. */
const COMFORTABLE_SIDE = 640;
/** A dispatch with one side this many times the other is a list, not a picture, and is wrapped into a square. */
const MAX_ELONGATED = 256;
const GOLDEN_RATIO = 0.6180339887;

function parseColor(css: string): Color {
  const [red, green, blue] = css.startsWith("#")
    ? [1, 3, 5].map((at) => Number.parseInt(css.slice(at, at + 2), 16))
    : (css.match(/\d+/g) ?? []).map(Number);
  return [red, green, blue];
}

const RAMP = Array.from({ length: 256 }, (_, step) => parseColor(interpolateViridis(step / 255)));
const HUES = Array.from({ length: 256 }, (_, step) => parseColor(interpolateSinebow(step / 256)));

interface Scale {
  low: number;
  high: number;
  /** Some values lie above it. */
  clipped: boolean;
}

export async function writeHeatmap({
  capture,
  sink,
  options,
  replay,
  onProgress,
}: ExportJob): Promise<Warning[]> {
  const { metric = "steps", dispatch = busiestDispatch(capture), slice, max } = options;
  const { kind, title } = HEATMAP_METRICS[metric];
  if (max !== undefined && kind !== "count" && kind !== "distance") {
    throw new InputError(`the metric ${metric} has no scale. Leave out --max.`);
  }
  const heatmap = await computeHeatmap(capture, {
    dispatch,
    metric,
    slice,
    countedRays: replay.countedRays,
    onProgress,
  });
  const scale = chooseScale(heatmap, max);
  const cellCount = heatmap.width * heatmap.height;
  const wrapped =
    Math.max(heatmap.width, heatmap.height) > MAX_ELONGATED * Math.min(heatmap.width, heatmap.height);
  const columns = wrapped ? Math.ceil(Math.sqrt(cellCount)) : heatmap.width;
  const rows = Math.ceil(cellCount / columns);
  const zoom = Math.max(1, Math.floor(COMFORTABLE_SIDE / Math.max(columns, rows)));

  const heading = `${title} (${heatmap.provenance})`;
  const notes = [
    ...dispatchNotes(capture, heatmap),
    ...(wrapped ? [`Wrapped into rows of ${columns} launches`] : []),
  ];
  const remarks = scaleRemarks(heatmap);
  const pictureTop = MARGIN + (1 + notes.length) * LINE_HEIGHT;
  const legendTop = pictureTop + rows * zoom + MARGIN;
  const remarksTop = legendTop + (scale ? 2 * LINE_HEIGHT : 0);
  const textWidth = Math.max(...[heading, ...notes, ...remarks].map((line) => line.length)) * LETTER_WIDTH;
  const canvas = new Canvas(
    Math.max(columns * zoom, LEGEND_WIDTH, textWidth) + 2 * MARGIN,
    remarksTop + remarks.length * LINE_HEIGHT + MARGIN / 2,
    BACKGROUND,
  );

  canvas.text(MARGIN, MARGIN, heading, INK);
  for (const [line, note] of notes.entries())
    canvas.text(MARGIN, MARGIN + (line + 1) * LINE_HEIGHT, note, FAINT_INK);
  for (let cell = 0; cell < cellCount; cell++) {
    const color = cellColor(heatmap, cell, scale);
    canvas.fill(
      MARGIN + (cell % columns) * zoom,
      pictureTop + Math.floor(cell / columns) * zoom,
      zoom,
      zoom,
      color,
    );
  }
  if (scale) drawScale(canvas, legendTop, scale, kind === "count");
  for (const [line, remark] of remarks.entries())
    canvas.text(MARGIN, remarksTop + line * LINE_HEIGHT, remark, FAINT_INK);
  sink.write(canvas.png({ Title: heading, Description: remarks.join(". "), Software: "rayscope" }));
  return [];
}

function busiestDispatch({ dispatches }: Capture): number {
  return dispatches.reduce(
    (best, { rayCount }, index) => (rayCount > dispatches[best].rayCount ? index : best),
    0,
  );
}

function chooseScale({ range, metric }: Heatmap, max: number | undefined): Scale | undefined {
  if (!range) return undefined;
  const low = max === undefined && metric === "hit-distance" ? range.min : 0;
  const high = max ?? [range.percentile99, range.max].find((top) => top > low) ?? low + 1;
  return { low, high, clipped: range.max > high };
}

function cellColor({ values, lanes }: Heatmap, cell: number, scale: Scale | undefined): Color {
  const at = cell * lanes;
  if (!Number.isFinite(values[at])) return NO_VALUE;
  if (lanes === 3)
    return [values[at] * 127.5 + 128, values[at + 1] * 127.5 + 128, values[at + 2] * 127.5 + 128];
  if (!scale) return HUES[Math.floor(((values[at] * GOLDEN_RATIO) % 1) * HUES.length)];
  const position = (values[at] - scale.low) / (scale.high - scale.low);
  return RAMP[Math.round(Math.min(1, Math.max(0, position)) * (RAMP.length - 1))];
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

function scaleRemarks({ metric, range, values }: Heatmap): string[] {
  const remarks = [];
  if (range) remarks.push(`Min ${figure(range.min)}, mean ${figure(range.mean)}, max ${figure(range.max)}`);
  if (metric === "direction") remarks.push("Red, green, blue: x, y, z from -1 to 1");
  if (metric === "hit-instance") remarks.push("A hue per instance");
  const absent = metric.startsWith("hit-") ? "no known hit" : "no value";
  if (!values.every(Number.isFinite)) remarks.push(`Grey: ${absent}`);
  return remarks;
}

function drawScale(canvas: Canvas, top: number, { low, high, clipped }: Scale, wholeNumbers: boolean): void {
  for (let x = 0; x < LEGEND_WIDTH; x++) {
    canvas.fill(MARGIN + x, top, 1, LETTER_HEIGHT, RAMP[Math.floor((x / LEGEND_WIDTH) * RAMP.length)]);
  }
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => low + (high - low) * part);
  for (const value of new Set(ticks.map((tick) => (wholeNumbers && tick < high ? Math.floor(tick) : tick)))) {
    const part = (value - low) / (high - low);
    const text = figure(value) + (part > 0.99 && clipped ? "+" : "");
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
