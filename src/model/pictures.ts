// What a frame looked like, and how the launches of a dispatch lie over that.

import type { Dispatch } from "./dispatches.ts";

export interface PictureInfo {
  frame: number;
  width: number;
  height: number;
  /** What the program presented, such as `A2B10G10R10_UNORM_PACK32, HDR10_ST2084`. */
  source?: string;
  /** Set where brighter values than a plain display's white were compressed to fit. */
  toneMapped?: boolean;
}

export interface Picture extends PictureInfo {
  /** Red, green and blue bytes in sRGB, row by row from the top left. */
  rgb: Uint8Array;
}

/** Vulkan devices stop at 16,384 or 32,768 pixels a side, and no screen has as many as this. */
export const MAX_PICTURE_PIXELS = 2 ** 28;

/** The position of the picture of a dispatch's frame. */
export function pictureOf(
  { pictures }: { pictures: readonly PictureInfo[] },
  { frame = 0 }: Dispatch,
): number | undefined {
  const found = pictures.findIndex((it) => it.frame === frame);
  return found < 0 ? undefined : found;
}

/** A compute dispatch is rounded up to whole workgroups, which are seldom wider than this. */
const MAX_PADDING = 32;
const MAX_PIXELS_PER_LAUNCH = 4;
/** A checkerboard has half the columns of its picture. Other proportions are those of probes, or of a list. */
const MAX_STRETCH = 2.1;

/**
 * How many launches wide and high the picture is, from launch 0, 0 at its top left. Absent for a dispatch that is not
 * laid out as the picture.
 */
export function pictureExtent(
  picture: Pick<PictureInfo, "width" | "height">,
  { size, kind }: Pick<Dispatch, "size" | "kind">,
): [width: number, height: number] | undefined {
  const padding = kind === "compute" ? MAX_PADDING : 1;
  for (let step = 1; step <= MAX_PIXELS_PER_LAUNCH; step++) {
    const extent: [number, number] = [picture.width / step, picture.height / step];
    // Programs round a fraction of the screen either way.
    if (extent.every((side, axis) => size[axis] > side - 1 && size[axis] < side + padding)) return extent;
  }
  const stretch = size[0] / size[1] / (picture.width / picture.height);
  return stretch < MAX_STRETCH && stretch > 1 / MAX_STRETCH ? [size[0], size[1]] : undefined;
}

/** Keeps one pixel in `step` along each axis. */
export function sampledPicture(picture: Picture, step: number): Picture {
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side / step));
  const rgb = new Uint8Array(width * height * 3);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const from = (y * step * picture.width + x * step) * 3;
      for (let channel = 0; channel < 3; channel++) rgb[to++] = picture.rgb[from + channel];
    }
  }
  return { ...picture, width, height, rgb };
}

/** From linear light, of which 1 is white. */
export function srgbByte(linear: number): number {
  if (!(linear > 0)) return 0;
  return Math.round(
    255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * Math.min(linear, 1) ** (1 / 2.4) - 0.055),
  );
}
