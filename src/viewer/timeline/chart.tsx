import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { CATEGORY } from "../../library/painting.ts";
import { endNs, type Span } from "../../model/timeline.ts";
import { counted, formatDuration } from "../../model/units.ts";
import { clamp } from "../../model/vectors.ts";
import type { ViewProps } from "../state/captures.ts";
import { selection } from "../state/selection.ts";
import { theme } from "../state/theme.ts";
import { navigate, numbersOf, textParameter } from "../state/url.ts";
import { overheadOf } from "../ui/format.ts";
import { canvasContext, useKeys, useSize } from "../ui/hooks.ts";
import { Badge } from "../ui/layout.tsx";
import { type Point, Tooltip, useGestures } from "../ui/pointer.tsx";
import { NAME_PIXELS, paintTimeline, RULER_PIXELS, type Window } from "./paint.ts";
import { frameWindows, LANE_PIXELS, layOutTracks, spanAt, spanTitle } from "./tracks.ts";

const SLOP_PIXELS = 3;
const SHORTEST_WINDOW_NS = 20;

const shownWindow = textParameter("window");

/** The spans on their tracks, under a toolbar. */
export function Chart({ capture: { timeline, origin } }: ViewProps): JSX.Element {
  const { spans } = timeline;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(frame);
  const layout = useMemo(() => layOutTracks(timeline), [timeline]);
  const captured = useMemo(() => frameWindows(spans, origin.frames ?? []), [timeline]);
  const [pointer, setPointer] = useState<Point>();
  const asked = numbersOf(shownWindow.value);
  const window: Window = asked[1] - asked[0] >= 1 ? [asked[0], asked[1]] : [layout.startNs, layout.endNs];
  const lengthNs = window[1] - window[0];
  const nsPerPixel = lengthNs / (size.width - NAME_PIXELS);
  const selected = selection.span.value;

  useLayoutEffect(() => {
    const context = canvasContext(canvas.current, size);
    if (context) paintTimeline(context, size, { spans, layout, window, selected, captured });
  }, [size, window.join(), selected, theme.value]);

  const show = (startNs: number, wantedNs: number): void => {
    const length = Math.min(Math.max(wantedNs, SHORTEST_WINDOW_NS), layout.endNs - layout.startNs);
    const start = clamp(startNs, layout.startNs, layout.endNs - length);
    shownWindow.set([start, start + length].map(Math.round).join());
  };
  const nsAt = (x: number): number => window[0] + (x - NAME_PIXELS) * nsPerPixel;
  const zoom = (factor: number, aboutNs = pointer ? nsAt(pointer.x) : window[0] + lengthNs / 2): void =>
    show(aboutNs - (aboutNs - window[0]) * factor, lengthNs * factor);
  const spanUnder = ({ x, y }: Point): number | undefined => {
    const track = layout.tracks.findLast(({ top }) => top <= y - RULER_PIXELS);
    const lane = track?.lanes[Math.floor((y - RULER_PIXELS - track.top) / LANE_PIXELS)];
    return lane && x >= NAME_PIXELS ? spanAt(spans, lane, nsAt(x), SLOP_PIXELS * nsPerPixel) : undefined;
  };
  const frameSpan = (span: Pick<Span, "startNs" | "durationNs"> | undefined): void =>
    span ? show(span.startNs - span.durationNs / 10, span.durationNs * 1.2) : shownWindow.set("");
  /** Steps along the lane of the selected span, or to the nearest span of the lane above or below. */
  const step = (along: number, down: number): void => {
    const lanes = layout.tracks.flatMap((track) => track.lanes);
    const row = lanes.findIndex((lane) => lane.includes(selected ?? -1));
    if (selected === undefined || row < 0) {
      selection.span.set(lanes[0][0]);
      return;
    }
    const lane = lanes[row + down] ?? [];
    const next = down
      ? spanAt(spans, lane, spans[selected].startNs, Infinity)
      : lane[lane.indexOf(selected) + along];
    if (next !== undefined) selection.span.set(next);
  };
  useLayoutEffect(() => {
    const span = spans[selected ?? -1];
    if (!span) return;
    if (span.startNs > window[1] || endNs(span) < window[0]) show(span.startNs - lengthNs / 2, lengthNs);
    const track = layout.tracks.find(({ lanes }) => lanes.some((lane) => lane.includes(selected ?? -1)));
    const scroller = frame.current?.parentElement;
    const y = (track?.top ?? 0) + RULER_PIXELS;
    if (scroller && (y < scroller.scrollTop || y + LANE_PIXELS > scroller.scrollTop + scroller.clientHeight))
      scroller.scrollTo({ top: y - scroller.clientHeight / 2 });
  }, [selected]);
  useKeys({
    w: () => zoom(0.7),
    s: () => zoom(1 / 0.7),
    a: () => show(window[0] - lengthNs / 8, lengthNs),
    d: () => show(window[0] + lengthNs / 8, lengthNs),
    f: () => frameSpan(spans[selected ?? -1]),
    ArrowLeft: () => step(-1, 0),
    ArrowRight: () => step(1, 0),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
  });
  const gestures = useGestures({
    startDrag: (from) => (to) => show(window[0] - (to.x - from.x) * nsPerPixel, lengthNs),
    onClick: (at) => navigate({ span: spanUnder(at) }),
    onHover: setPointer,
  });

  const hovered = spans[(pointer && spanUnder(pointer)) ?? -1];
  return (
    <>
      <div class="toolbar">
        <span>
          {(timeline.clock ?? "gpu").toUpperCase()} time <Badge provenance="measured" />
        </span>
        <span class="faint">
          {counted(spans.length, "span")}, showing {formatDuration(lengthNs)}
        </span>
        <span class="buttons">
          <button type="button" onClick={() => frameSpan(undefined)}>
            Show all
          </button>
          {captured.length > 0 && (
            <button type="button" onClick={() => frameSpan(captured[0])}>
              <span class="swatch underline" style={{ background: "var(--accent)" }} />
              Captured frame
            </button>
          )}
          <button
            type="button"
            disabled={!spans[selected ?? -1]}
            onClick={() => frameSpan(spans[selected ?? -1])}
          >
            Frame the span
          </button>
        </span>
        <span class="spacer" />
        {spans.some(overheadOf) && (
          <span class="faint">
            <span class="swatch underline" style={{ background: CATEGORY.red }} />
            Includes recording or first use
          </span>
        )}
      </div>
      <div class="timeline-chart">
        <div class="canvas-frame" ref={frame} style={{ height: `${layout.height + RULER_PIXELS + 8}px` }}>
          <canvas
            ref={canvas}
            tabIndex={0}
            aria-label="Timeline"
            {...gestures}
            onDblClick={() => frameSpan(hovered)}
            onWheel={(event) => {
              if (event.offsetX < NAME_PIXELS) return;
              event.preventDefault();
              if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                show(window[0] + event.deltaX * nsPerPixel, lengthNs);
              else zoom(2 ** (event.deltaY / 300), nsAt(event.offsetX));
            }}
          />
          {pointer && hovered && (
            <Tooltip at={pointer} within={size}>
              {spanTitle(hovered)} <span class="faint">{formatDuration(hovered.durationNs)}</span>
            </Tooltip>
          )}
        </div>
      </div>
    </>
  );
}
