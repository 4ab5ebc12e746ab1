// A picture of the launches that end differently in two captures, a colour for each cause, over the scene in grey.
import type { Outcomes } from "../analysis/diff/outcomes/index.ts";
import { rangeOf, shownSize } from "../analysis/heatmap/grid.ts";
import { CATEGORY, rgbOf } from "../analysis/heatmap/paint.ts";
import { InputError } from "../model/errors.ts";
import { counted, formatCount } from "../model/units.ts";
import {
  BACKGROUND,
  Canvas,
  COMFORTABLE_SIDE,
  FAINT_INK,
  INK,
  LETTER_HEIGHT,
  LETTER_WIDTH,
  LINE_HEIGHT,
  MARGIN,
} from "./canvas.ts";

const COLORS = [CATEGORY.orange, CATEGORY.sky, CATEGORY.green, CATEGORY.pink, CATEGORY.yellow].map(rgbOf);
const OTHER_CAUSES = rgbOf(CATEGORY.red);
const MIN_LETTERS = 60;
const MAX_LEGEND_LINES = 3;

function wrap(text: string, letters: number): string[] {
  const lines = text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "gu")) ?? [];
  return lines.slice(0, MAX_LEGEND_LINES);
}

export function outcomesPng(outcomes: Outcomes | undefined): Uint8Array {
  if (!outcomes?.map)
    throw new InputError("There is no picture, as the captures have no dispatch of one view and size.");
  const { map, causes, resampled } = outcomes;
  const { width: columns, height: rows } = shownSize(map);
  const zoom = Math.max(1, Math.floor(COMFORTABLE_SIDE / Math.max(columns, rows)));
  const letters = Math.max(MIN_LETTERS, Math.floor((columns * zoom) / LETTER_WIDTH));
  const shown = [...causes.keys()].filter((at) => causes[at].dispatches.after === map.dispatches.after);
  const legend = shown.slice(0, COLORS.length).flatMap((cause, at) =>
    wrap(`${formatCount(causes[cause].launchCount)}: ${causes[cause].message}`, letters - 2).map(
      (text, line) => ({
        text,
        color: line === 0 ? COLORS[at] : undefined,
      }),
    ),
  );
  if (shown.length > COLORS.length)
    legend.push({ text: counted(shown.length - COLORS.length, "other cause"), color: OTHER_CAUSES });
  if (resampled && shown.length > 0)
    legend.push({ text: "Samples differ, so scattered launches are marked by chance", color: undefined });

  const heading = `${shown.length > 0 ? "Launches that end" : "No launch ends"} differently, dispatch ${map.dispatches.after}`;
  const top = MARGIN + LINE_HEIGHT;
  const legendTop = top + rows * zoom + MARGIN;
  const canvas = new Canvas(
    Math.max(columns * zoom, letters * LETTER_WIDTH) + 2 * MARGIN,
    legendTop + legend.length * LINE_HEIGHT + MARGIN / 2,
    BACKGROUND,
  );
  canvas.text(MARGIN, MARGIN, heading, INK);
  const { min = 0, percentile99: far = 1 } = rangeOf(map.distances) ?? {};
  const colors = new Map(shown.map((cause, at) => [cause, COLORS[at] ?? OTHER_CAUSES]));
  for (const [cell, cause] of map.causes.entries()) {
    const depth = Math.sqrt(Math.min(1, (map.distances[cell] - min) / (far - min || 1)));
    const grey = Number.isNaN(depth) ? 36 : 130 - 80 * depth;
    const [x, y] = [MARGIN + (cell % columns) * zoom, top + Math.floor(cell / columns) * zoom];
    canvas.fill(x, y, zoom, zoom, colors.get(cause) ?? [grey, grey, grey]);
  }
  for (const [line, { text, color }] of legend.entries()) {
    const y = legendTop + line * LINE_HEIGHT;
    if (color) canvas.fill(MARGIN, y, LETTER_HEIGHT, LETTER_HEIGHT, color);
    canvas.text(MARGIN + 2 * LETTER_WIDTH, y, text, FAINT_INK);
  }
  return canvas.png({ Title: heading, Software: "rayscope" });
}
