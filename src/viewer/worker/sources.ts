import type { ByteSource } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { FileReference } from "./protocol.ts";

type RangeReader = (start: number, end: number) => Promise<Uint8Array>;

/** Readers take many small pieces in a row, and each request has a fixed cost. */
const LEAST_READ_BYTES = 256 << 10;

async function fetchRange(url: string, start: number, end: number): Promise<Uint8Array> {
  try {
    const response = await fetch(url, { headers: { Range: `bytes=${start}-${end - 1}` } });
    if (response.status !== 206) throw new Error(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new InputError("The server no longer answers. Run `rayscope view` again.", { cause });
  }
}

/** Four letters stand for three bytes, so any range can be decoded without the rest. */
async function decodeRange(text: Blob, start: number, end: number): Promise<Uint8Array> {
  const firstGroup = Math.floor(start / 3);
  const letters = atob(await text.slice(firstGroup * 4, Math.ceil(end / 3) * 4).text());
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes.slice(start - firstGroup * 3, end - firstGroup * 3);
}

function rangeReader(file: FileReference): RangeReader {
  if ("url" in file) return (start, end) => fetchRange(file.url, start, end);
  if (file.base64) return (start, end) => decodeRange(file.blob, start, end);
  return async (start, end) => new Uint8Array(await file.blob.slice(start, end).arrayBuffer());
}

export function sourceOf(file: FileReference): ByteSource {
  const { name, sizeBytes } = file;
  const read = rangeReader(file);
  let block = { start: 0, end: 0, bytes: Promise.resolve<Uint8Array>(new Uint8Array()) };
  return {
    name,
    sizeBytes,
    async read(start, lengthBytes) {
      const end = Math.min(start + lengthBytes, sizeBytes);
      if (end <= start) return new Uint8Array();
      if (end - start >= LEAST_READ_BYTES) return read(start, end);
      if (start < block.start || end > block.end) {
        const blockEnd = Math.min(start + LEAST_READ_BYTES, sizeBytes);
        block = { start, end: blockEnd, bytes: read(start, blockEnd) };
      }
      const held = block;
      return (await held.bytes).slice(start - held.start, end - held.start);
    },
  };
}
