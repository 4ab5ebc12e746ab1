import { type ByteSource, blobSource, decodeBase64 } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { FileReference } from "./protocol.ts";

/** Readers take many small pieces in a row, and each request has a fixed cost. */
const MIN_READ_BYTES = 256 << 10;

async function fetchRange(url: string, start: number, end: number): Promise<Uint8Array> {
  const response = await fetch(url, { headers: { Range: `bytes=${start}-${end - 1}` } });
  if (response.status !== 206) throw new Error(`status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Four letters stand for three bytes, so any range can be decoded without the rest. */
async function decodeRange(text: Blob, start: number, end: number): Promise<Uint8Array> {
  const firstGroup = Math.floor(start / 3);
  const bytes = decodeBase64(await text.slice(firstGroup * 4, Math.ceil(end / 3) * 4).text());
  return bytes.slice(start - firstGroup * 3, end - firstGroup * 3);
}

/** Answers small reads from one block that is read ahead. */
function readingAhead(source: ByteSource): ByteSource {
  let block = { start: 0, end: 0, bytes: Promise.resolve<Uint8Array>(new Uint8Array()) };
  return {
    ...source,
    async read(start, lengthBytes) {
      const end = Math.min(start + lengthBytes, source.sizeBytes);
      if (end <= start) return new Uint8Array();
      if (end - start >= MIN_READ_BYTES) return source.read(start, end - start);
      if (start < block.start || end > block.end) {
        const blockEnd = Math.min(start + MIN_READ_BYTES, source.sizeBytes);
        block = { start, end: blockEnd, bytes: source.read(start, blockEnd - start) };
      }
      const held = block;
      return (await held.bytes).slice(start - held.start, end - held.start);
    },
  };
}

function plainSource(file: FileReference): ByteSource {
  if (file instanceof Blob) return blobSource(file);
  return {
    name: file.name,
    sizeBytes: file.sizeBytes,
    read: (start, lengthBytes) =>
      "url" in file
        ? fetchRange(file.url, start, start + lengthBytes)
        : decodeRange(file.base64, start, start + lengthBytes),
  };
}

export interface WatchedSource extends ByteSource {
  /** Set once a read has failed. Readers take that for damage and go on, so nothing after it can be believed. */
  failure?: InputError;
  /** Only of a file that the server has. */
  url?: string;
}

export function sourceOf(file: FileReference): WatchedSource {
  const buffered = readingAhead(plainSource(file));
  const message =
    "url" in file
      ? "The server no longer answers, or no longer has this version of the file. Reload, or run `rayscope view` again."
      : "The file has changed or gone since it was opened. Open it again.";
  const source: WatchedSource = {
    ...buffered,
    url: "url" in file ? file.url : undefined,
    read: (start, lengthBytes) =>
      buffered.read(start, lengthBytes).catch((cause) => {
        source.failure ??= new InputError(message, { cause });
        throw source.failure;
      }),
  };
  return source;
}
