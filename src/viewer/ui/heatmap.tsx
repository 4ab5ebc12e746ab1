import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Heatmap } from "../../analysis/heatmap.ts";
import { type Grid, paintGrid, type Scale } from "./colors.ts";
import { canvasContext, type Size, useSize } from "./hooks.ts";
import { ramp } from "./legend.tsx";

/** A longer single row of launches is wrapped into a square. */
const LONGEST_ROW = 256;
const MOST_PIXELS_PER_CELL = 96;
const CLICK_SLOP_PIXELS = 4;

/** Columns and rows as shown, both ends included. */
export type Region = [left: number, top: number, right: number, bottom: number];

/** Where the picture lies, as a multiple of the size that fits and the share of it at the middle. */
export interface Zoom {
  factor: number;
  x: number;
  y: number;
}
export const FIT: Zoom = { factor: 1, x: 0.5, y: 0.5 };

export function shownSize({ width, height }: Size): Size {
  if (height > 1 || width <= LONGEST_ROW) return { width, height };
  const columns = Math.ceil(Math.sqrt(width));
  return { width: columns, height: Math.ceil(width / columns) };
}

/** From 0, or the nearest hit, up to the 99th percentile, so that a few outliers do not flatten the rest. */
export function heatmapScale({ range, metric }: Heatmap, top?: number): Scale {
  if (!range) return { kind: "identity" };
  const low = metric === "hit-distance" ? range.min : 0;
  const high = [top, range.percentile99, range.max].find((it) => it !== undefined && it > low) ?? low + 1;
  return { kind: "ramp", ramp: ramp.value, low, high };
}

export function isClipped({ range }: Heatmap, scale: Scale): boolean {
  return range !== undefined && scale.kind === "ramp" && range.max > scale.high;
}

export function useGridImage(grid: Grid, scale: Scale): HTMLCanvasElement {
  return useMemo(() => {
    const size = shownSize(grid);
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d")?.putImageData(paintGrid({ ...grid, ...size }, scale), 0, 0);
    return canvas;
  }, [grid.values, JSON.stringify(scale)]);
}

interface HeatmapProps {
  grid: Grid;
  scale: Scale;
  label: string;
  /** Cells are positions in the grid. */
  selected?: number;
  onSelect?(cell: number): void;
  describe?(cell: number): ComponentChildren;
  region?: Region;
  onRegion?(region: Region): void;
  /** Give both to zoom several pictures together. */
  zoom?: Zoom;
  onZoom?(zoom: Zoom): void;
}

function outline(context: CanvasRenderingContext2D, trace: () => void): void {
  for (const [color, width] of [
    ["#000", 3.5],
    ["#fff", 1.5],
  ] as const) {
    context.beginPath();
    trace();
    context.strokeStyle = color;
    context.lineWidth = width;
    context.stroke();
  }
}

/** A grid that fills its parent, with zoom, pan and picking by pointer and by keys. */
export function HeatmapCanvas(props: HeatmapProps): JSX.Element {
  const { grid, scale, selected, onSelect, describe, onRegion } = props;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<{ x: number; y: number; zoom: Zoom; marks: boolean; moved: boolean }>(undefined);
  const size = useSize(frame);
  const image = useGridImage(grid, scale);
  const [ownZoom, setOwnZoom] = useState(FIT);
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  const [marking, setMarking] = useState<Region>();
  const { zoom = ownZoom, onZoom = setOwnZoom } = props;
  const region = marking ?? props.region;

  const fit = Math.min(size.width / image.width, size.height / image.height);
  const cellPixels = fit * zoom.factor;
  const left = size.width / 2 - zoom.x * image.width * cellPixels;
  const top = size.height / 2 - zoom.y * image.height * cellPixels;
  const clamp = (value: number, most: number): number => Math.max(0, Math.min(most, value));
  const columnAt = (x: number): number => Math.floor((x - left) / cellPixels);
  const rowAt = (y: number): number => Math.floor((y - top) / cellPixels);
  const cellAt = (column: number, row: number): number | undefined => {
    const cell = row * image.width + column;
    return column >= 0 && column < image.width && row >= 0 && cell < grid.width * grid.height
      ? cell
      : undefined;
  };

  useLayoutEffect(() => {
    const context = canvasContext(canvas.current, size);
    if (!context) return;
    context.imageSmoothingEnabled = cellPixels * devicePixelRatio < 1;
    context.fillStyle = "#80808030";
    context.fillRect(left, top, image.width * cellPixels, image.height * cellPixels);
    context.drawImage(image, left, top, image.width * cellPixels, image.height * cellPixels);
    if (region) {
      const [x, y, right, bottom] = region.map((it) => it * cellPixels);
      outline(context, () =>
        context.rect(left + x, top + y, right - x + cellPixels, bottom - y + cellPixels),
      );
    }
    if (selected === undefined) return;
    const x = left + ((selected % image.width) + 0.5) * cellPixels;
    const y = top + (Math.floor(selected / image.width) + 0.5) * cellPixels;
    const half = Math.max(cellPixels / 2 + 1, 4);
    outline(context, () => {
      context.rect(x - half, y - half, half * 2, half * 2);
      for (const [across, down] of [
        [1, 0],
        [-1, 0],
        [0, 1],
        [0, -1],
      ]) {
        context.moveTo(x + across * (half + 3), y + down * (half + 3));
        context.lineTo(x + across * (half + 12), y + down * (half + 12));
      }
    });
  }, [image, size, zoom, selected, region?.join()]);

  const zoomAbout = (x: number, y: number, step: number): void => {
    const factor = Math.max(1, Math.min(zoom.factor * step, MOST_PIXELS_PER_CELL / fit));
    const shift = (1 / zoom.factor - 1 / factor) / fit;
    const next = {
      factor,
      x: clamp(zoom.x + ((x - size.width / 2) * shift) / image.width, 1),
      y: clamp(zoom.y + ((y - size.height / 2) * shift) / image.height, 1),
    };
    onZoom(factor === 1 ? FIT : next);
  };

  const onMove = ({ offsetX: x, offsetY: y }: PointerEvent): void => {
    setPointer({ x, y });
    const start = drag.current;
    if (!start) return;
    start.moved ||= Math.hypot(x - start.x, y - start.y) > CLICK_SLOP_PIXELS;
    if (!start.moved) return;
    if (start.marks) {
      const [first, last] = [Math.min, Math.max].map((pick) => [
        clamp(columnAt(pick(x, start.x)), image.width - 1),
        clamp(rowAt(pick(y, start.y)), image.height - 1),
      ]);
      setMarking([first[0], first[1], last[0], last[1]]);
    } else if (zoom.factor > 1) {
      onZoom({
        factor: zoom.factor,
        x: clamp(start.zoom.x - (x - start.x) / cellPixels / image.width, 1),
        y: clamp(start.zoom.y - (y - start.y) / cellPixels / image.height, 1),
      });
    }
  };

  const onUp = ({ offsetX, offsetY }: PointerEvent): void => {
    const cell = cellAt(columnAt(offsetX), rowAt(offsetY));
    if (marking) onRegion?.(marking);
    else if (drag.current?.moved === false && cell !== undefined) onSelect?.(cell);
    drag.current = undefined;
    setMarking(undefined);
  };

  const onKey = (event: KeyboardEvent): void => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const step = { "+": 2, "=": 2, "-": 0.5, "0": 0 }[event.key];
    if ((!move && step === undefined) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const from = selected ?? Math.floor(image.height / 2) * image.width + Math.floor(image.width / 2);
    const [column, row] = [from % image.width, Math.floor(from / image.width)];
    const stride = event.shiftKey ? 10 : 1;
    const cell = move && cellAt(column + move[0] * stride, row + move[1] * stride);
    if (cell !== undefined) onSelect?.(cell);
    if (step !== undefined)
      zoomAbout(left + (column + 0.5) * cellPixels, top + (row + 0.5) * cellPixels, step);
  };

  const hovered = pointer && cellAt(columnAt(pointer.x), rowAt(pointer.y));
  return (
    <div class="canvas-frame" ref={frame}>
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label={props.label}
        class="crosshair"
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          const marks = event.shiftKey && onRegion !== undefined;
          drag.current = { x: event.offsetX, y: event.offsetY, zoom, marks, moved: false };
        }}
        onPointerMove={onMove}
        onPointerUp={onUp}
        onPointerLeave={() => setPointer(undefined)}
        onKeyDown={onKey}
        onWheel={(event) => {
          event.preventDefault();
          zoomAbout(event.offsetX, event.offsetY, 2 ** (-event.deltaY / 300));
        }}
      />
      {pointer && hovered !== undefined && describe && (
        <Tooltip at={pointer} within={size}>
          {describe(hovered)}
        </Tooltip>
      )}
    </div>
  );
}

interface TooltipProps {
  at: { x: number; y: number };
  within: Size;
  children: ComponentChildren;
}

/** Follows the pointer inside a `.canvas-frame`, on the side that has more room. */
export function Tooltip({ at: { x, y }, within: { width, height }, children }: TooltipProps): JSX.Element {
  const style = {
    ...(x < width / 2 ? { left: `${x + 14}px` } : { right: `${width - x + 14}px` }),
    ...(y < height / 2 ? { top: `${y + 14}px` } : { bottom: `${height - y + 14}px` }),
  };
  return (
    <div class="tooltip" style={style}>
      {children}
    </div>
  );
}
