import { convertIndexedToRgb, decode as decodePng, hasPngSignature } from "fast-png";
import { decode as decodeJpeg } from "jpeg-js";
import { viewOf } from "../model/bytes.ts";
import { errorMessage } from "../model/errors.ts";
import { counted } from "../model/units.ts";
import type { WarningLog } from "../model/warnings.ts";

export interface Image {
  width: number;
  height: number;
  /** Red, green, blue and alpha, top row first. */
  rgba: Uint8Array;
  hasAlpha: boolean;
}

export type Wrap = "repeat" | "clamp" | "mirror";

export interface TextureMap {
  image: Image;
  wrap: readonly [u: Wrap, v: Wrap];
  /** Where alpha is read from: a grey mask has it in its first channel. */
  alphaChannel: 0 | 3;
}

const MAX_PIXELS = 16384 * 16384;
// Deflate expands at most 1,032 times, and a pixel takes at least a bit.
const MAX_PNG_PIXELS_PER_BYTE = 1032 * 8;
// A JPEG spends at least a bit on each block of 8×8 pixels.
const MAX_JPEG_PIXELS_PER_BYTE = 64 * 8;

const NAMES_IN_WARNING = 3;

export function warnOfMissingTextures(warnings: WarningLog, names: readonly string[]): void {
  if (names.length === 0) return;
  const listed = names.slice(0, NAMES_IN_WARNING).join(", ") + (names.length > NAMES_IN_WARNING ? ", …" : "");
  warnings.add(
    "texture-missing",
    `${counted(names.length, "texture was", "textures were")} not found (${listed}). A missing texture counts as ` +
      "white and solid; put it where the scene names it.",
    names.length,
  );
}

/** Decodes a PNG or a JPEG. Anything else is a warning. */
export function decodeTexture(bytes: Uint8Array, name: string, warnings: WarningLog): Image | undefined {
  try {
    if (hasPngSignature(bytes)) return pngImage(bytes);
    if (bytes[0] === 0xff && bytes[1] === 0xd8) return jpegImage(bytes);
    throw new Error("it is neither PNG nor JPEG");
  } catch (error) {
    warnings.add(
      "texture-unreadable",
      `Texture ${name} cannot be read (${errorMessage(error)}), so it counts as white and solid. ` +
        "Save it as PNG or JPEG.",
    );
    return undefined;
  }
}

function jpegImage(bytes: Uint8Array): Image {
  const { width, height, data } = decodeJpeg(bytes, {
    useTArray: true,
    maxResolutionInMP: Math.min(MAX_PIXELS, bytes.length * MAX_JPEG_PIXELS_PER_BYTE) / 1e6,
    maxMemoryUsageInMB: 4096,
  });
  if (width * height === 0) throw new Error("it has no pixels");
  return { width, height, rgba: data, hasAlpha: false };
}

function pngImage(bytes: Uint8Array): Image {
  const pixels = viewOf(bytes).getUint32(16) * viewOf(bytes).getUint32(20);
  if (pixels === 0 || pixels > Math.min(MAX_PIXELS, bytes.length * MAX_PNG_PIXELS_PER_BYTE)) {
    throw new Error(`it claims ${pixels} pixels`);
  }
  const png = decodePng(bytes);
  const { width, height, transparency } = png;
  const indexed = png.palette !== undefined && png.channels === 1;
  const data = indexed ? convertIndexedToRgb(png) : png.data;
  const channels = indexed ? data.length / pixels : png.channels;
  const depth = indexed ? 8 : png.depth;
  const toByte = 255 / (2 ** depth - 1);
  const rowBytes = Math.ceil((width * depth) / 8);
  const sample = (pixel: number, channel: number): number => {
    if (depth >= 8) return data[pixel * channels + channel];
    const bit = (pixel % width) * depth;
    const packed = data[Math.floor(pixel / width) * rowBytes + (bit >> 3)];
    return (packed >> (8 - depth - (bit & 7))) & (2 ** depth - 1);
  };

  const alphaSample = channels % 2 === 0;
  const clearColor = indexed ? undefined : transparency;
  const rgba = new Uint8Array(pixels * 4);
  for (let pixel = 0; pixel < pixels; pixel++) {
    let clear = clearColor !== undefined;
    for (let channel = 0; channel < 3; channel++) {
      const source = channels < 3 ? 0 : channel;
      const value = sample(pixel, source);
      rgba[pixel * 4 + channel] = value * toByte + 0.5;
      clear &&= value === clearColor?.[source];
    }
    rgba[pixel * 4 + 3] = alphaSample ? sample(pixel, channels - 1) * toByte + 0.5 : clear ? 0 : 255;
  }
  return { width, height, rgba, hasAlpha: alphaSample || clearColor !== undefined };
}

/** Where the texel nearest to a texture coordinate starts in `rgba`. */
export function texelOffset({ image, wrap }: TextureMap, u: number, v: number): number {
  return (wrapTexel(v, image.height, wrap[1]) * image.width + wrapTexel(u, image.width, wrap[0])) * 4;
}

function wrapTexel(coordinate: number, size: number, wrap: Wrap): number {
  const texel = Number.isFinite(coordinate) ? Math.floor(coordinate * size) : 0;
  if (wrap === "clamp") return Math.min(size - 1, Math.max(0, texel));
  const period = wrap === "repeat" ? size : size * 2;
  const within = ((texel % period) + period) % period;
  return within < size ? within : period - 1 - within;
}
