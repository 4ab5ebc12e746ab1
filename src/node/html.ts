import { thinPictures } from "../export/picture.ts";
import { thinRays } from "../export/thin-rays.ts";
import type { ExportJob } from "../export/writer.ts";
import { writeRayscope } from "../formats/rayscope/writer.ts";
import { BytesSink } from "../model/bytes.ts";
import { formatBytes } from "../model/units.ts";
import type { Warning } from "../model/warnings.ts";
import { viewerPage } from "./viewer-page.ts";

/** About 15 MB in a page, which bug trackers still take. */
const MAX_RAYS = 500_000;
/** A frame of 1920 by 1080 stays whole. */
const MAX_PIXELS = 2_100_000;
const LARGE_PAGE_BYTES = 25e6;
/** A multiple of three, so that the pieces of base64 can be joined as they are. */
const PIECE_BYTES = 3 << 20;

/** The viewer with the capture inside it, which it calls by `name`. */
export async function writeHtml({ capture, sink, onProgress }: ExportJob, name: string): Promise<Warning[]> {
  const thinned = thinRays(capture, MAX_RAYS, onProgress);
  const packed = new BytesSink();
  await writeRayscope(thinPictures(thinned.capture, MAX_PIXELS), packed);
  const bytes = packed.bytes();

  sink.write(Buffer.from(viewerPage([{ name, sizeBytes: bytes.length }])));
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    const letters = Buffer.from(bytes.subarray(at, at + PIECE_BYTES)).toString("base64");
    sink.write(Buffer.from(`<script type="text/plain" class="capture">${letters}</script>\n`));
  }
  const pageBytes = (bytes.length * 4) / 3;
  const message =
    `The page takes over ${formatBytes(pageBytes)}, as it holds all geometry, and may be too large to attach. ` +
    "A capture of a smaller scene gives a smaller one.";
  return [...thinned.warnings, ...(pageBytes > LARGE_PAGE_BYTES ? [{ code: "page-large", message }] : [])];
}
