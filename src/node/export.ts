import type { ExportJob } from "../export/writer.ts";
import { runWriter, type WriteOptions } from "../library/write.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";
import { writeFileAtomically } from "./pending-file.ts";

export interface ExportFileOptions extends WriteOptions {
  /** What an HTML page calls the capture. */
  name?: string;
}

/** Writes any format of `writeCapture`, or the viewer's `.html` page, to a file that appears only once it is whole. */
export function exportFile(
  capture: Capture,
  path: string,
  options: ExportFileOptions = {},
): Promise<Warning[]> {
  const writePage = async (job: ExportJob): Promise<Warning[]> =>
    (await import("./html.ts")).writeHtml(job, options.name ?? "capture");
  return writeFileAtomically(path, (sink) => runWriter(path, { capture, sink, writePage }, options));
}
