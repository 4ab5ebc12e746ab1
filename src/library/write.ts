import type { ExportJob, ExportOptions } from "../export/writer.ts";
import { writerFor } from "../export/writers.ts";
import type { ByteSink } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";
import { type WorkOptions, withReplay } from "./work.ts";

export interface WriteOptions extends ExportOptions, Pick<WorkOptions, "pool" | "onProgress"> {}

/** Writes the format that the extension of `name` stands for. Returns what that format could not hold. */
export function writeCapture(
  capture: Capture,
  name: string,
  sink: ByteSink,
  options: WriteOptions = {},
): Promise<Warning[]> {
  return runWriter(name, { capture, sink }, options);
}

function withoutPictures(capture: Capture): Capture {
  return {
    ...capture,
    pictures: [],
    // Damage that is met while it is read belongs in what is written.
    get warnings() {
      return capture.warnings;
    },
  };
}

export async function runWriter(
  name: string,
  job: Pick<ExportJob, "capture" | "sink" | "writePage">,
  options: WriteOptions,
): Promise<Warning[]> {
  const writer = writerFor(name, options);
  const { onProgress = () => {} } = options;
  const capture = options.image === false ? withoutPictures(job.capture) : job.capture;
  return withReplay(job.capture, options, (replay) =>
    writer.write({ ...job, capture, options, replay, onProgress }),
  );
}
