// Turns values into colours, for PNG files and the viewer alike.

import {
  interpolateCividis,
  interpolateGreys,
  interpolateInferno,
  interpolatePlasma,
  interpolateRdBu,
  interpolateTurbo,
  interpolateViridis,
} from "d3-scale-chromatic";
import { clamp } from "../../model/vectors.ts";
import { type Grid, shownSize } from "./grid.ts";

export const RAMP_STEPS = 256;
/** Of a heatmap over the frame's picture. */
export const OVERLAY_OPACITY = 0.6;

const DARK_MIDDLE = [36, 39, 47];
const LIGHT_BLUE = [110, 200, 255];
const LIGHT_ORANGE = [255, 160, 70];

/** All but turbo rise steadily in lightness, or away from the middle, and so read with any colour vision. */
const RAMPS = {
  viridis: interpolateViridis,
  inferno: interpolateInferno,
  plasma: interpolatePlasma,
  cividis: interpolateCividis,
  grey: (share: number) => interpolateGreys(1 - share),
  turbo: interpolateTurbo,
  diverging: (share: number) => interpolateRdBu(1 - share),
  "diverging-dark": (share: number) => {
    const [middle, end] = [DARK_MIDDLE, share < 0.5 ? LIGHT_BLUE : LIGHT_ORANGE];
    return `rgb(${middle.map((from, at) => Math.round(from + (end[at] - from) * Math.abs(share * 2 - 1)))})`;
  },
};
export type RampName = keyof typeof RAMPS;

/** Okabe and Ito's colours, which stay apart with any colour vision. */
export const CATEGORY = {
  blue: "#0072b2",
  orange: "#e69f00",
  green: "#009e73",
  pink: "#cc79a7",
  sky: "#56b4e9",
  red: "#d55e00",
  yellow: "#f0e442",
  grey: "#a3a9b3",
};

/** How values become colours. */
export type Scale =
  | { kind: "ramp"; ramp: RampName; low: number; high: number }
  /** Value n has the colour of class n. */
  | { kind: "classes"; classes: readonly { color: string; title: string }[] }
  /** Numbers that only name things. */
  | { kind: "identity" };

export function rgbOf(css: string): number[] {
  return css.startsWith("#")
    ? [1, 3, 5].map((at) => Number.parseInt(css.slice(at, at + 2), 16))
    : (css.match(/[\d.]+/g) ?? []).slice(0, 3).map(Number);
}

export function rampColor(ramp: RampName, share: number): string {
  return RAMPS[ramp](clamp(share, 0, 1));
}

/** Neighbouring numbers differ in hue and in lightness. */
function identityRgb(index: number): number[] {
  const hue = (index * 0.618034 + 0.58) % 1;
  const lightness = [168, 132, 196][index % 3];
  return [0, 1 / 3, 2 / 3].map((phase) => lightness + 46 * Math.cos(2 * Math.PI * (hue - phase)));
}

/** `RAMP_STEPS` colours as red, green, blue and alpha bytes. */
export function paletteOf(scale: Scale): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(RAMP_STEPS * 4).fill(255);
  for (let step = 0; step < RAMP_STEPS; step++) {
    if (scale.kind === "identity") bytes.set(identityRgb(step), step * 4);
    else if (scale.kind === "ramp")
      bytes.set(rgbOf(rampColor(scale.ramp, step / (RAMP_STEPS - 1))), step * 4);
    else bytes.set(rgbOf(scale.classes[step]?.color ?? CATEGORY.grey), step * 4);
  }
  return bytes;
}

/** From 0, or the nearest hit, up to the 99th percentile, so that a few outliers do not flatten the rest. */
export function heatmapScale(
  { range, metric }: Grid & { metric?: string },
  ramp: RampName,
  top?: number,
): Scale {
  if (!range) return { kind: "identity" };
  const low = metric === "hit-distance" && top === undefined ? range.min : 0;
  const high =
    [top, range.top, range.percentile99, range.max].find((it) => it !== undefined && it > low) ?? low + 1;
  return { kind: "ramp", ramp, low, high };
}

/** Whether some values lie above the top of the scale. */
export function isClipped({ range }: Grid, scale: Scale): boolean {
  return range !== undefined && scale.kind === "ramp" && range.max > scale.high;
}

/** Red, green, blue and alpha bytes, row by row. */
export interface Pixels {
  width: number;
  height: number;
  data: Uint8ClampedArray<ArrayBuffer>;
}

/** A pixel per cell, in the grid's `shownSize`. One without a value stays clear; three are red, green and blue. */
export function paintGrid(grid: Grid, scale: Scale): Pixels {
  const { lanes, values } = grid;
  const { width, height } = shownSize(grid);
  const image = { width, height, data: new Uint8ClampedArray(width * height * 4) };
  const pixels = new Uint32Array(image.data.buffer);
  const palette = new Uint32Array(paletteOf(scale).buffer);
  const isRamp = scale.kind === "ramp";
  const low = isRamp ? scale.low : 0;
  const stepsPerUnit = isRamp ? (RAMP_STEPS - 1) / (scale.high - low || 1) : 1;
  if (lanes === 3) {
    const { data } = image;
    for (let at = 0, out = 0; at < values.length; at += 3, out += 4) {
      if (Number.isNaN(values[at])) continue;
      for (let lane = 0; lane < 3; lane++) data[out + lane] = values[at + lane] * 127.5 + 127.5;
      data[out + 3] = 255;
    }
    return image;
  }
  for (let cell = 0; cell < values.length; cell++) {
    const step = (values[cell] - low) * stepsPerUnit + 0.5;
    // NaN passes none of these tests.
    if (step >= RAMP_STEPS) pixels[cell] = palette[isRamp ? RAMP_STEPS - 1 : (step >>> 0) % RAMP_STEPS];
    else if (step >= 0) pixels[cell] = palette[step | 0];
    else if (step < 0) pixels[cell] = palette[0];
  }
  return image;
}
