// A picture's bytes as they are stored: a plane per channel, each byte as its step from the pixel before.

import type { Picture, PictureInfo } from "../../model/pictures.ts";

export function packPicture({ rgb }: Picture): Uint8Array {
  const steps = new Uint8Array(rgb.length);
  for (let channel = 0, to = 0; channel < 3; channel++) {
    for (let from = channel, last = 0; from < rgb.length; from += 3) {
      steps[to++] = rgb[from] - last;
      last = rgb[from];
    }
  }
  return steps;
}

/** Throws where the record is not the picture that its row describes. */
export function parsePicture(record: unknown, info: PictureInfo): Picture {
  const sizeBytes = info.width * info.height * 3;
  if (!(record instanceof Uint8Array) || record.length !== sizeBytes || sizeBytes === 0)
    throw new Error(`it does not have ${info.width} by ${info.height} pixels`);
  const rgb = new Uint8Array(sizeBytes);
  for (let channel = 0, from = 0; channel < 3; channel++) {
    for (let to = channel, last = 0; to < sizeBytes; to += 3) {
      last = (last + record[from++]) & 0xff;
      rgb[to] = last;
    }
  }
  return { ...info, rgb };
}
