import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Grid, Region } from "../../analysis/heatmap/grid.ts";
import { type Pixels, paintGrid, type Scale } from "../../library/painting.ts";
import { clamp } from "../../model/vectors.ts";
import { ARROWS, canvasContext, isTyping, useFirstFocus, useSize } from "./hooks.ts";
import { type Point, Tooltip, useGestures } from "./pointer.tsx";

const MAX_PIXELS_PER_CELL = 96;
const NO_VALUE_COLOR = "#80808030";

/** Where the picture lies, as a multiple of the size that fits and the share of it at the middle. */
export interface Zoom {
  factor: number;
  x: number;
  y: number;
}
export const FIT: Zoom = { factor: 1, x: 0.5, y: 0.5 };

export function canvasOf({ data, width, height }: Pixels): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.putImageData(new ImageData(data, width, height), 0, 0);
  return canvas;
}

export function useGridImage(grid: Grid, scale: Scale): HTMLCanvasElement {
  return useMemo(() => canvasOf(paintGrid(grid, scale)), [grid.values, JSON.stringify(scale)]);
}

/** A picture under a heatmap, from its top left. */
export interface Underlay {
  /** Absent until it has been read. */
  image?: HTMLCanvasElement;
  /** Its size in cells of the heatmap. */
  columns: number;
  rows: number;
  heatmapOpacity: number;
}

interface HeatmapProps {
  grid: Grid;
  scale: Scale;
  underlay?: Underlay;
  label: string;
  /** Takes the keys as it appears. */
  isMain?: boolean;
  /** Cells are positions in the grid. */
  selected?: number;
  onSelect?(cell: number, byKey: boolean): void;
  describe?(cell: number): ComponentChildren;
  region?: Region;
  onRegion?(region: Region): void;
  /** Give both to zoom several pictures together. */
  zoom?: Zoom;
  onZoom?(zoom: Zoom): void;
}

/** White on black, to stand out on any colour. */
function strokeMarker(context: CanvasRenderingContext2D, path: Path2D): void {
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3.5 }).stroke(path);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 }).stroke(path);
}

function paintRegion(context: CanvasRenderingContext2D, region: Region, cellPixels: number): void {
  const [left, top, right, bottom] = region.map((it) => it * cellPixels);
  const path = new Path2D();
  path.rect(left, top, right - left + cellPixels, bottom - top + cellPixels);
  strokeMarker(context, path);
}

/** A square round one cell, with a tick on each side. */
function paintSight(
  context: CanvasRenderingContext2D,
  column: number,
  row: number,
  cellPixels: number,
): void {
  const [x, y] = [(column + 0.5) * cellPixels, (row + 0.5) * cellPixels];
  const half = Math.max(cellPixels / 2 + 1, 4);
  const path = new Path2D();
  path.rect(x - half, y - half, half * 2, half * 2);
  for (const [across, down] of Object.values(ARROWS)) {
    path.moveTo(x + across * (half + 3), y + down * (half + 3));
    path.lineTo(x + across * (half + 12), y + down * (half + 12));
  }
  strokeMarker(context, path);
}

/** A grid that fills its parent, with zoom, pan and picking by pointer and by keys. */
export function HeatmapCanvas(props: HeatmapProps): JSX.Element {
  const { grid, scale, selected, onSelect, describe, onRegion, underlay } = props;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(frame);
  useFirstFocus(canvas, props.isMain);
  const image = useGridImage(grid, scale);
  const [ownZoom, setOwnZoom] = useState(FIT);
  const [pointer, setPointer] = useState<Point>();
  const [marking, setMarking] = useState<Region>();
  const { zoom = ownZoom, onZoom = setOwnZoom } = props;
  const region = marking ?? props.region;

  const fit = Math.min(size.width / image.width, size.height / image.height);
  const cellPixels = fit * zoom.factor;
  const left = size.width / 2 - zoom.x * image.width * cellPixels;
  const top = size.height / 2 - zoom.y * image.height * cellPixels;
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
    context.translate(left, top);
    context.fillStyle = NO_VALUE_COLOR;
    context.fillRect(0, 0, image.width * cellPixels, image.height * cellPixels);
    const paint = (source: HTMLCanvasElement, columns: number, rows: number): void => {
      context.imageSmoothingEnabled = columns * cellPixels * devicePixelRatio < source.width;
      context.drawImage(source, 0, 0, columns * cellPixels, rows * cellPixels);
    };
    if (underlay?.image) paint(underlay.image, underlay.columns, underlay.rows);
    context.globalAlpha = underlay?.heatmapOpacity ?? 1;
    paint(image, image.width, image.height);
    context.globalAlpha = 1;
    if (region) paintRegion(context, region, cellPixels);
    if (selected !== undefined)
      paintSight(context, selected % image.width, Math.floor(selected / image.width), cellPixels);
  }, [
    image,
    underlay?.image,
    underlay?.heatmapOpacity,
    size,
    left,
    top,
    cellPixels,
    selected,
    region?.join(),
  ]);

  useLayoutEffect(() => {
    if (selected === undefined || size.width === 0) return;
    const [column, row] = [(selected % image.width) + 0.5, Math.floor(selected / image.width) + 0.5];
    const [x, y] = [left + column * cellPixels, top + row * cellPixels];
    if (x < 0 || x > size.width || y < 0 || y > size.height)
      onZoom({ ...zoom, x: column / image.width, y: row / image.height });
  }, [selected, size]);

  const zoomAbout = (x: number, y: number, step: number): void => {
    const factor = clamp(zoom.factor * step, 1, MAX_PIXELS_PER_CELL / fit);
    const shift = (1 / zoom.factor - 1 / factor) / fit;
    const next = {
      factor,
      x: clamp(zoom.x + ((x - size.width / 2) * shift) / image.width, 0, 1),
      y: clamp(zoom.y + ((y - size.height / 2) * shift) / image.height, 0, 1),
    };
    onZoom(factor === 1 ? FIT : next);
  };

  const mark = (from: Point, to: Point): void => {
    const [first, last] = [Math.min, Math.max].map((pick) => [
      clamp(columnAt(pick(from.x, to.x)), 0, image.width - 1),
      clamp(rowAt(pick(from.y, to.y)), 0, image.height - 1),
    ]);
    setMarking([first[0], first[1], last[0], last[1]]);
  };
  const pan = (from: Point, to: Point): void => {
    if (zoom.factor === 1) return;
    onZoom({
      factor: zoom.factor,
      x: clamp(zoom.x - (to.x - from.x) / cellPixels / image.width, 0, 1),
      y: clamp(zoom.y - (to.y - from.y) / cellPixels / image.height, 0, 1),
    });
  };
  const gestures = useGestures({
    // A picture that fits has nowhere to pan to, so there a plain drag marks as well.
    startDrag:
      (from, { shiftKey }) =>
      (to) =>
        (onRegion && (shiftKey || zoom.factor === 1) ? mark : pan)(from, to),
    onDragEnd() {
      if (marking) onRegion?.(marking);
      setMarking(undefined);
    },
    onClick({ x, y }) {
      const cell = cellAt(columnAt(x), rowAt(y));
      if (cell !== undefined) onSelect?.(cell, false);
    },
    onHover: setPointer,
  });

  const onKey = (event: KeyboardEvent): void => {
    const move = ARROWS[event.key];
    const step = { "+": 2, "=": 2, "-": 0.5, "0": 0 }[event.key];
    if ((!move && step === undefined) || isTyping(event)) return;
    event.preventDefault();
    const from = selected ?? Math.floor(image.height / 2) * image.width + Math.floor(image.width / 2);
    const [column, row] = [from % image.width, Math.floor(from / image.width)];
    const stride = event.shiftKey ? 10 : 1;
    const cell = move && cellAt(column + move[0] * stride, row + move[1] * stride);
    if (cell !== undefined) onSelect?.(cell, true);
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
        {...gestures}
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
