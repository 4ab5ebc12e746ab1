import { type ByteSource, bytesSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { formatBytes } from "../model/units.ts";
import { DETECTION_BYTES, type Format, type FormatReader, type ReadOptions } from "./format.ts";
import { perfettoFormat } from "./perfetto/index.ts";
import { rayscopeFormat } from "./rayscope/index.ts";
import { rgpFormat } from "./rgp/index.ts";
import { rraFormat } from "./rra/index.ts";
import { uTraceFormat } from "./u-trace/index.ts";
import { compressionOf, unpack } from "./unpack.ts";

const MAX_UNPACKED_BYTES = 1 << 30;

// Formats with a magic number come first, as the others are told by their structure. What is RDF and no .rgp
// file is left to the reader of .rra files.
export const FORMATS: readonly Format[] = [
  rayscopeFormat,
  rgpFormat,
  rraFormat,
  perfettoFormat,
  uTraceFormat,
];

async function findReader(source: ByteSource): Promise<FormatReader | undefined> {
  const head = await source.read(0, DETECTION_BYTES);
  for (const { reader } of FORMATS) if (await reader?.detect(head, source)) return reader;
  return undefined;
}

/** Opens a file of any supported format, which is told by its content. It may be compressed with gzip or zstd. */
export function openCapture(source: ByteSource): Promise<Capture> {
  return openCaptureWith(source, {});
}

export async function openCaptureWith(source: ByteSource, options: ReadOptions): Promise<Capture> {
  const compression = compressionOf(await source.read(0, 4));
  if (!compression) return openPlain(source, options);
  const { bytes, fault } = await unpack(source, compression, MAX_UNPACKED_BYTES);
  if (fault === "too-large") {
    const limit = formatBytes(MAX_UNPACKED_BYTES);
    throw new InputError(
      `${source.name}: it unpacks to more than ${limit}. Unpack it with \`${compression} -d\` first.`,
    );
  }
  const damage = `${compression} data is cut short or damaged`;
  if (fault && bytes.length === 0) throw new InputError(`${source.name}: its ${damage}. Copy it again.`);
  const capture = await openPlain({ ...bytesSource(bytes), name: source.name });
  if (fault) capture.warnings.push({ code: "file-damaged", message: `The file's ${damage}. Copy it again.` });
  return capture;
}

async function openPlain(source: ByteSource, options?: ReadOptions): Promise<Capture> {
  if (source.sizeBytes === 0) throw new InputError(`${source.name}: the file is empty.`);
  const reader = await findReader(source);
  if (!reader) {
    throw new InputError(
      `${source.name}: not a capture. rayscope reads .rayscope, .rra, .rgp, u_trace logs and Perfetto traces; ` +
        "for a glTF or OBJ scene, run `rayscope trace` first.",
    );
  }
  try {
    return await reader.read(source, options);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${source.name}: ${error.message}`) : error;
  }
}
