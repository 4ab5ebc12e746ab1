import { encode } from "fast-png";
import { busiestDispatch } from "../analysis/heatmap/index.ts";
import { isFiltered } from "../analysis/paths/filter.ts";
import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import type { DispatchIndex } from "../model/common.ts";
import { requireDispatch } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import { type Picture, pictureOf, sampledPicture } from "../model/pictures.ts";
import type { Warning } from "../model/warnings.ts";
import type { ExportJob } from "./writer.ts";

export async function requirePicture(capture: Capture, index: DispatchIndex): Promise<Picture> {
  const dispatch = capture.dispatches.length > 0 ? requireDispatch(capture.dispatches, index) : undefined;
  const position = dispatch && pictureOf(capture, dispatch);
  if (position === undefined) {
    throw new InputError(
      "the capture holds no picture of this frame. A .rayscope file has one if the program presented the frame and --no-image was not given.",
    );
  }
  const picture = await capture.readPicture(position);
  if (!picture) throw new InputError("the picture of this frame is damaged. Copy or capture the file again.");
  return picture;
}

/** The frame's picture alone, pixel for pixel. */
export async function writePicture({ capture, sink, options }: ExportJob): Promise<Warning[]> {
  if (isFiltered(options) || options.slice !== undefined || options.max !== undefined)
    throw new InputError(
      "--slice, --max, --kind, --bounce and --site shape a heatmap. Choose one with --metric.",
    );
  const { width, height, rgb } = await requirePicture(
    capture,
    options.dispatch ?? busiestDispatch(capture) ?? 0,
  );
  sink.write(encode({ width, height, channels: 3, data: rgb }));
  return [];
}

/** The capture with its pictures made smaller by a whole factor, until together they have about `maxPixels`. */
export function thinPictures(capture: Capture, maxPixels: number): Capture {
  const step = Math.ceil(
    Math.sqrt(sumOf(capture.pictures, ({ width, height }) => width * height) / maxPixels),
  );
  if (step <= 1) return capture;
  return {
    ...capture,
    pictures: capture.pictures.map((it) => ({
      ...it,
      width: Math.ceil(it.width / step),
      height: Math.ceil(it.height / step),
    })),
    get warnings() {
      return capture.warnings;
    },
    async readPicture(position) {
      const picture = await capture.readPicture(position);
      return picture && sampledPicture(picture, step);
    },
  };
}
