// Undoes the compression that is put round a whole file, or round a part of one.
import { type ByteSource, bytesSource, concatBytes, startsWith } from "../model/bytes.ts";

export type Compression = "gzip" | "deflate" | "zstd";

export interface Unpacked {
  /** What came before any damage. Empty where the limit was passed. */
  bytes: Uint8Array;
  fault?: "damaged" | "too-large";
}

const PIECE_BYTES = 1 << 16;

export function compressionOf(head: Uint8Array): Compression | undefined {
  if (startsWith(head, "\x1f\x8b\x08")) return "gzip";
  return startsWith(head, "\x28\xb5\x2f\xfd") ? "zstd" : undefined;
}

async function* piecesOf(source: ByteSource): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  for (let at = 0; at < source.sizeBytes; at += PIECE_BYTES)
    yield new Uint8Array(await source.read(at, PIECE_BYTES));
}

async function* inflate(source: ByteSource, format: "gzip" | "deflate"): AsyncIterable<Uint8Array> {
  const pieces = piecesOf(source);
  const packed = new ReadableStream<BufferSource>({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  const reader = packed.pipeThrough(new DecompressionStream(format)).getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel();
  }
}

export async function unpack(
  packed: ByteSource | Uint8Array,
  compression: Compression,
  maxBytes: number,
): Promise<Unpacked> {
  const source = packed instanceof Uint8Array ? bytesSource(packed) : packed;
  const pieces =
    compression === "zstd"
      ? (await import("./zstd/decompress.ts")).decompressPieces(piecesOf(source), maxBytes + 1)
      : inflate(source, compression);
  const parts: Uint8Array[] = [];
  let sizeBytes = 0;
  try {
    for await (const piece of pieces) {
      sizeBytes += piece.length;
      if (sizeBytes > maxBytes) return { bytes: new Uint8Array(), fault: "too-large" };
      parts.push(piece.slice());
    }
  } catch {
    return { bytes: concatBytes(parts), fault: "damaged" };
  }
  return { bytes: concatBytes(parts), fault: sizeBytes === 0 ? "damaged" : undefined };
}
