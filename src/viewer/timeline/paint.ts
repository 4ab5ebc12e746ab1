import { CATEGORY } from "../../library/painting.ts";
import { endNs, isLabel, type Span, Stage } from "../../model/timeline.ts";
import { formatDuration } from "../../model/units.ts";
import { themeColor } from "../state/theme.ts";
import { formatNumber } from "../ui/format.ts";
import type { Size } from "../ui/hooks.ts";
import { type FrameWindow, LANE_PIXELS, spanTitle, type Tracks } from "./tracks.ts";

export const NAME_PIXELS = 130;
export const RULER_PIXELS = 26;
const MIN_TICK_PIXELS = 90;
const MIN_TITLED_PIXELS = 28;

const STAGE_COLORS: Record<string, string> = {
  [Stage.rays]: CATEGORY.sky,
  [Stage.build]: CATEGORY.orange,
  [Stage.compute]: "#4cc3a0",
  [Stage.renderPass]: "#dd9dc0",
};
const LABEL_COLOR = "#d9d08a";
const OTHER_COLOR = "#b4bac4";
const SPAN_INK = "#14171c";

export type Window = [startNs: number, endNs: number];

function paintRuler(
  context: CanvasRenderingContext2D,
  size: Size,
  [start, end]: Window,
  originNs: number,
): void {
  const pixelsPerNs = (size.width - NAME_PIXELS) / (end - start);
  const power = 10 ** Math.floor(Math.log10(MIN_TICK_PIXELS / pixelsPerNs));
  const step = power * ([1, 2, 5].find((factor) => factor * power * pixelsPerNs >= MIN_TICK_PIXELS) ?? 10);
  const unit = Math.max(0, Math.min(3, Math.floor(Math.log10(step * 100) / 3)));
  const firstTick = Math.ceil((start - originNs) / step);
  for (let tick = 0; tick * MIN_TICK_PIXELS < size.width; tick++) {
    const ns = (firstTick + tick) * step;
    const x = Math.round(NAME_PIXELS + (ns + originNs - start) * pixelsPerNs);
    context.fillStyle = themeColor("line");
    context.fillRect(x, 0, 1, size.height);
    context.fillStyle = themeColor("faint");
    context.fillText(
      `${formatNumber(ns / 1000 ** unit, 12)} ${["ns", "µs", "ms", "s"][unit]}`,
      x + 4,
      RULER_PIXELS / 2,
    );
  }
}

function paintSpan(
  context: CanvasRenderingContext2D,
  span: Span,
  left: number,
  top: number,
  width: number,
): void {
  context.fillStyle = isLabel(span) ? LABEL_COLOR : (STAGE_COLORS[span.stage] ?? OTHER_COLOR);
  context.fillRect(left, top, Math.max(1, width - 1), LANE_PIXELS - 2);
  if (span.recording || span.firstUse) {
    context.fillStyle = CATEGORY.red;
    context.fillRect(left, top + LANE_PIXELS - 5, Math.max(1, width - 1), 3);
  }
  if (width < MIN_TITLED_PIXELS) return;
  context.save();
  context.beginPath();
  context.rect(left, top, width - 4, LANE_PIXELS);
  context.clip();
  context.fillStyle = SPAN_INK;
  const whole = `${spanTitle(span)}  ${formatDuration(span.durationNs)}`;
  const text = context.measureText(whole).width < width - 8 ? whole : spanTitle(span);
  context.fillText(text, left + 4, top + LANE_PIXELS / 2 - 1);
  context.restore();
}

export function paintTimeline(
  context: CanvasRenderingContext2D,
  size: Size,
  view: {
    spans: readonly Span[];
    layout: Tracks;
    window: Window;
    selected?: number;
    captured: readonly FrameWindow[];
  },
): void {
  const { spans, layout, window, selected, captured } = view;
  const xOf = (ns: number): number =>
    NAME_PIXELS + ((ns - window[0]) / (window[1] - window[0])) * (size.width - NAME_PIXELS);
  context.font = `12px ${themeColor("sans")}`;
  context.textBaseline = "middle";
  const bands = captured.flatMap(({ frame, startNs, durationNs }) => {
    const [left, right] = [
      Math.max(NAME_PIXELS, xOf(startNs)),
      Math.min(size.width, xOf(startNs + durationNs)),
    ];
    return right < left ? [] : { frame, left, width: Math.max(2, right - left) };
  });
  context.fillStyle = themeColor("accent-wash");
  for (const { left, width } of bands) context.fillRect(left, 0, width, size.height);
  paintRuler(context, size, window, layout.startNs);
  let marked: [x: number, y: number, width: number, height: number] | undefined;
  for (const { queueName, stage, top: trackTop, lanes } of layout.tracks) {
    const top = trackTop + RULER_PIXELS;
    if (queueName !== undefined) {
      context.fillStyle = themeColor("raised");
      context.fillRect(0, top - 26, size.width, 21);
      context.fillStyle = themeColor("ink");
      context.fillText(queueName, 12, top - 15);
    }
    context.fillStyle = themeColor("faint");
    context.fillText(stage, 12, top + LANE_PIXELS / 2 - 1, NAME_PIXELS - 20);
    for (const [depth, lane] of lanes.entries()) {
      let paintedTo = 0;
      for (const index of lane) {
        const left = Math.max(NAME_PIXELS, xOf(spans[index].startNs));
        const right = Math.min(size.width, xOf(endNs(spans[index])));
        // Of the many spans within one pixel, the first stands for all.
        if (right < left || (right < paintedTo && index !== selected)) continue;
        paintedTo = Math.max(right, left + 1);
        paintSpan(context, spans[index], left, top + depth * LANE_PIXELS, right - left);
        if (index === selected)
          marked = [left, top + depth * LANE_PIXELS, Math.max(1, right - left), LANE_PIXELS - 2];
      }
    }
  }
  context.fillStyle = themeColor("accent");
  for (const { frame, left, width } of bands) {
    context.fillRect(left, RULER_PIXELS - 3, width, 3);
    const title = `Frame ${frame}, captured`;
    if (context.measureText(title).width < width) context.fillText(title, left + 4, RULER_PIXELS + 11);
  }
  context.strokeStyle = themeColor("ink");
  context.lineWidth = 2;
  if (marked) context.strokeRect(...marked);
}
