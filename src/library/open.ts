import { openCapture as openSource } from "../formats/table.ts";
import { type ByteSource, blobSource, bytesSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";

export { mergeCaptures as joinCaptures } from "../model/merge.ts";

/** Opens a capture of any supported format. Rays and geometry are read when they are asked for. */
export async function openCapture(file: Uint8Array | ArrayBuffer | Blob | ByteSource): Promise<Capture> {
  if (file instanceof Blob) return openSource(blobSource(file));
  if (file instanceof ArrayBuffer) return openSource(bytesSource(new Uint8Array(file)));
  if (file instanceof Uint8Array) return openSource(bytesSource(file));
  if (typeof file?.read === "function") return openSource(file);
  throw new TypeError('openCapture takes bytes or a Blob. For a path, use openFile of "rayscope/node".');
}
