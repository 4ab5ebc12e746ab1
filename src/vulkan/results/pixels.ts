// Turns a swapchain image into what an sRGB display would show of it.

import { viewOf } from "../../model/bytes.ts";
import { halfValues } from "../../model/halves.ts";
import { type Picture, srgbByte } from "../../model/pictures.ts";

interface PixelFormat {
  name: string;
  sizeBytes: number;
  /** Channel 0 is red. A fixed-point value runs from 0 to 1. */
  read(view: DataView, at: number, channel: number): number;
}

/** Each channel is a field of one little-endian word, given by its lowest bit and its width. */
function packed(name: string, sizeBytes: 2 | 4, shifts: number[], widths: number[]): PixelFormat {
  const maxima = widths.map((bits) => 2 ** bits - 1);
  return {
    name,
    sizeBytes,
    read: (view, at, channel) =>
      (((sizeBytes === 2 ? view.getUint16(at, true) : view.getUint32(at, true)) >>> shifts[channel]) &
        maxima[channel]) /
      maxima[channel],
  };
}

const rgba8 = (name: string): PixelFormat => packed(name, 4, [0, 8, 16], [8, 8, 8]);
const bgra8 = (name: string): PixelFormat => packed(name, 4, [16, 8, 0], [8, 8, 8]);

/** By VkFormat. An sRGB format changes how a shader's values are stored, not how the display reads them. */
const FORMATS: Record<number, PixelFormat> = {
  4: packed("R5G6B5_UNORM_PACK16", 2, [11, 5, 0], [5, 6, 5]),
  5: packed("B5G6R5_UNORM_PACK16", 2, [0, 5, 11], [5, 6, 5]),
  8: packed("A1R5G5B5_UNORM_PACK16", 2, [10, 5, 0], [5, 5, 5]),
  37: rgba8("R8G8B8A8_UNORM"),
  43: rgba8("R8G8B8A8_SRGB"),
  44: bgra8("B8G8R8A8_UNORM"),
  50: bgra8("B8G8R8A8_SRGB"),
  51: rgba8("A8B8G8R8_UNORM_PACK32"),
  57: rgba8("A8B8G8R8_SRGB_PACK32"),
  58: packed("A2R10G10B10_UNORM_PACK32", 4, [20, 10, 0], [10, 10, 10]),
  64: packed("A2B10G10R10_UNORM_PACK32", 4, [0, 10, 20], [10, 10, 10]),
  91: {
    name: "R16G16B16A16_UNORM",
    sizeBytes: 8,
    read: (view, at, channel) => view.getUint16(at + channel * 2, true) / 0xffff,
  },
  97: {
    name: "R16G16B16A16_SFLOAT",
    sizeBytes: 8,
    read: (view, at, channel) => halfValues()[view.getUint16(at + channel * 2, true)],
  },
  109: {
    name: "R32G32B32A32_SFLOAT",
    sizeBytes: 16,
    read: (view, at, channel) => view.getFloat32(at + channel * 4, true),
  },
  122: {
    name: "B10G11R11_UFLOAT_PACK32",
    sizeBytes: 4,
    // Each is a half without its sign and its last bits.
    read(view, at, channel) {
      const word = view.getUint32(at, true);
      return halfValues()[channel === 2 ? (word >>> 22) << 5 : ((word >>> (channel * 11)) & 0x7ff) << 4];
    },
  },
};

export function pixelFormatSizes(): { format: number; sizeBytes: number }[] {
  return Object.entries(FORMATS).map(([format, { sizeBytes }]) => ({ format: Number(format), sizeBytes }));
}

/** The white of a page in an HDR picture, by ITU-R BT.2408. */
const WHITE_NITS = 203;
const SCRGB_NITS = 80;

const fromSrgb = (value: number): number =>
  value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;

/** SMPTE ST 2084. */
function fromPq(value: number): number {
  const root = Math.max(value, 0) ** (1 / 78.84375);
  return (
    (10_000 / WHITE_NITS) *
    (Math.max(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
  );
}

/** ITU-R BT.2100, in which white is the signal 0.75. */
function fromHlg(value: number): number {
  return (
    (value <= 0.5 ? value ** 2 / 3 : (Math.exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12) / 0.265
  );
}

/** Rows of the matrices from linear light in other primaries to that in sRGB's. */
const FROM_SRGB = [1, 0, 0, 0, 1, 0, 0, 0, 1];
const FROM_BT2020 = [1.6605, -0.5876, -0.0728, -0.1246, 1.1329, -0.0083, -0.0182, -0.1006, 1.1187];
const FROM_P3 = [1.2249, -0.2249, 0, -0.0421, 1.0421, 0, -0.0196, -0.0786, 1.0983];

interface ColorSpace {
  name: string;
  /** To linear light, of which 1 is white. */
  decode(value: number): number;
  primaries: number[];
  isHdr?: boolean;
}

/** By VkColorSpaceKHR. The values of any other, sRGB above all, are shown as they are. */
const COLOR_SPACES: Record<number, ColorSpace> = {
  1000104001: { name: "DISPLAY_P3_NONLINEAR", decode: fromSrgb, primaries: FROM_P3 },
  1000104002: {
    name: "EXTENDED_SRGB_LINEAR",
    decode: (value) => (value * SCRGB_NITS) / WHITE_NITS,
    primaries: FROM_SRGB,
    isHdr: true,
  },
  1000104003: { name: "DISPLAY_P3_LINEAR", decode: (value) => value, primaries: FROM_P3 },
  1000104005: { name: "BT709_LINEAR", decode: (value) => value, primaries: FROM_SRGB },
  1000104007: { name: "BT2020_LINEAR", decode: (value) => value, primaries: FROM_BT2020, isHdr: true },
  1000104008: { name: "HDR10_ST2084", decode: fromPq, primaries: FROM_BT2020, isHdr: true },
  1000104010: { name: "HDR10_HLG", decode: fromHlg, primaries: FROM_BT2020, isHdr: true },
  1000104014: { name: "EXTENDED_SRGB_NONLINEAR", decode: fromSrgb, primaries: FROM_SRGB, isHdr: true },
};

const KNEE = 0.5;
/** Keeps infinity out of the sums. */
const MAX_LIGHT = 1e6;

/** The factor that leaves a colour up to the knee alone, and brings any brighter one under white with its hue. */
function compression(peak: number): number {
  return peak <= KNEE ? 1 : (1 - (1 - KNEE) ** 2 / (peak + 1 - 2 * KNEE)) / peak;
}

const TABLE_STEPS = 0xffff;

/** A function of values from 0 to 1, looked up, as a 4K picture has 25 million of them. */
function tabulated(exact: (value: number) => number): (value: number) => number {
  const table = Float32Array.from({ length: TABLE_STEPS + 1 }, (_, step) => exact(step / TABLE_STEPS));
  return (value) => (value >= 0 && value <= 1 ? table[Math.round(value * TABLE_STEPS)] : exact(value));
}

function convert(
  { read, sizeBytes }: PixelFormat,
  space: ColorSpace,
  view: DataView,
  rgb: Uint8ClampedArray,
): void {
  const [decode, encode] = [tabulated(space.decode), tabulated(srgbByte)];
  const light = (at: number, channel: number): number =>
    Math.max(-MAX_LIGHT, Math.min(decode(read(view, at, channel)), MAX_LIGHT)) || 0;
  const matrix = space.primaries;
  for (let at = 0, to = 0; to < rgb.length; at += sizeBytes, to += 3) {
    const first = light(at, 0);
    const second = light(at, 1);
    const third = light(at, 2);
    const red = matrix[0] * first + matrix[1] * second + matrix[2] * third;
    const green = matrix[3] * first + matrix[4] * second + matrix[5] * third;
    const blue = matrix[6] * first + matrix[7] * second + matrix[8] * third;
    const factor = space.isHdr ? compression(Math.max(red, green, blue)) : 1;
    rgb[to] = encode(red * factor);
    rgb[to + 1] = encode(green * factor);
    rgb[to + 2] = encode(blue * factor);
  }
}

/** `format` is one of `pixelFormatSizes`. NaN comes out black. */
export function presentedPicture(
  image: { frame: number; width: number; height: number; format: number; colorSpace: number },
  pixels: Uint8Array,
): Picture {
  const { frame, width, height } = image;
  const [format, space] = [FORMATS[image.format], COLOR_SPACES[image.colorSpace]];
  const view = viewOf(pixels);
  const rgb = new Uint8ClampedArray(width * height * 3);
  if (space) convert(format, space, view, rgb);
  else {
    const { read, sizeBytes } = format;
    for (let at = 0, to = 0; to < rgb.length; at += sizeBytes)
      for (let channel = 0; channel < 3; channel++) rgb[to++] = read(view, at, channel) * 255;
  }
  const source = space ? `${format.name}, ${space.name}` : format.name;
  return { frame, width, height, source, toneMapped: space?.isHdr, rgb: new Uint8Array(rgb.buffer) };
}
