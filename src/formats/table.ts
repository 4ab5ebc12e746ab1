import type { ByteSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { DETECTION_BYTES, type Format } from "./format.ts";
import { perfettoFormat } from "./perfetto/index.ts";
import { rayscopeFormat } from "./rayscope/index.ts";
import { rgpFormat } from "./rgp/index.ts";
import { rraFormat } from "./rra/index.ts";
import { uTraceFormat } from "./u-trace/index.ts";

// Formats with a magic number come first, as the others are told by their structure.
export const FORMATS: readonly Format[] = [
  rayscopeFormat,
  rraFormat,
  rgpFormat,
  perfettoFormat,
  uTraceFormat,
];

/** Opens a file of any supported format, which is told by its content. */
export async function openCapture(source: ByteSource): Promise<Capture> {
  if (source.sizeBytes === 0) throw new InputError(`${source.name}: the file is empty.`);
  const head = await source.read(0, DETECTION_BYTES);
  const reader = FORMATS.find((format) => format.reader?.detect(head))?.reader;
  if (!reader) {
    throw new InputError(
      `${source.name}: not a capture. rayscope reads .rayscope, .rra, .rgp, u_trace logs and Perfetto traces; ` +
        "for a glTF or OBJ scene, run `rayscope trace` first.",
    );
  }
  try {
    return await reader.read(source);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${source.name}: ${error.message}`) : error;
  }
}
