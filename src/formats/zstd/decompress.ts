// Calls zstd's own decoder, which scripts/build/zstd.ts prepares. The compressor's package has one too, but that cannot
// stream, and AMD's driver puts gigabytes of rays into one frame.

import { decodeBase64 } from "../../model/bytes.ts";
import { DECODER_BASE64 } from "./generated/decoder.ts";

/** Sizes and addresses are 32-bit. zstd's errors are small negative numbers. */
interface Decoder {
  memory: WebAssembly.Memory;
  malloc(sizeBytes: number): number;
  free(address: number): void;
  ZSTD_decompress(output: number, outputBytes: number, input: number, inputBytes: number): number;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): void;
  /** Takes two records of an address, a size and a position. Gives 0 at the end of a frame. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

export class ZstdError extends Error {}

const DAMAGED = "the compressed data is damaged";
/** The most that one frame may hold. The decoder's whole memory is 2 GiB, for input and output together. */
const MAX_FRAME_BYTES = 1 << 30;
// A block decodes to at most 128 KiB and takes at least 4 bytes.
const BLOCK_BYTES = 128 << 10;
const MAX_EXPANSION = BLOCK_BYTES / 4;
const CURSOR_BYTES = 12;

let compiled: WebAssembly.Module | undefined;
// Each stream has a decoder to itself, as another's growing memory would empty the piece that it has given out.
const idle: Decoder[] = [];

function takeDecoder(): Decoder {
  compiled ??= new WebAssembly.Module(decodeBase64(DECODER_BASE64));
  const imports = { env: { emscripten_notify_memory_growth() {} } };
  return idle.pop() ?? (new WebAssembly.Instance(compiled, imports).exports as unknown as Decoder);
}

/** Whether so many compressed bytes can decode to so many. */
export function canHold(storedBytes: number, plainBytes: number): boolean {
  return plainBytes <= storedBytes * MAX_EXPANSION;
}

/** Decodes a frame of a known size. Throws `ZstdError` where it is damaged or has another size. */
export function decompress(frame: Uint8Array, sizeBytes: number): Uint8Array {
  if (Math.max(frame.length, sizeBytes) > MAX_FRAME_BYTES || !canHold(frame.length, sizeBytes))
    throw new ZstdError(`${frame.length} compressed bytes claim to hold ${sizeBytes}`);
  const decoder = takeDecoder();
  const output = decoder.malloc(sizeBytes + frame.length);
  try {
    if (output === 0) throw new ZstdError(`there is no memory for ${sizeBytes} bytes`);
    new Uint8Array(decoder.memory.buffer).set(frame, output + sizeBytes);
    if (decoder.ZSTD_decompress(output, sizeBytes, output + sizeBytes, frame.length) !== sizeBytes)
      throw new ZstdError(DAMAGED);
    return new Uint8Array(decoder.memory.buffer, output, sizeBytes).slice();
  } finally {
    decoder.free(output);
    idle.push(decoder);
  }
}

class Stream {
  isInFrame = false;
  readonly #decoder = takeDecoder();
  readonly #context = this.#decoder.ZSTD_createDCtx();
  /** Two cursors, a block of output, and as much input. */
  readonly #room = this.#decoder.malloc(2 * (CURSOR_BYTES + BLOCK_BYTES));

  /** Takes up to `BLOCK_BYTES`, and gives all that they complete. */
  *push(stored: Uint8Array): Iterable<Uint8Array> {
    const { memory, ZSTD_decompressStream } = this.#decoder;
    const output = this.#room + 2 * CURSOR_BYTES;
    const input = output + BLOCK_BYTES;
    const cursors = (): Uint32Array => new Uint32Array(memory.buffer, this.#room, 6);
    new Uint8Array(memory.buffer).set(stored, input);
    for (let usedBytes = 0, isFull = false; usedBytes < stored.length || (isFull && this.isInFrame); ) {
      cursors().set([output, BLOCK_BYTES, 0, input, stored.length, usedBytes]);
      const status = ZSTD_decompressStream(this.#context, this.#room, this.#room + CURSOR_BYTES);
      if (status < 0) throw new ZstdError(DAMAGED);
      const plainBytes = cursors()[2];
      usedBytes = cursors()[5];
      isFull = plainBytes === BLOCK_BYTES;
      this.isInFrame = status > 0;
      if (plainBytes > 0) yield new Uint8Array(memory.buffer, output, plainBytes);
    }
  }

  close(): void {
    this.#decoder.free(this.#room);
    this.#decoder.ZSTD_freeDCtx(this.#context);
    idle.push(this.#decoder);
  }
}

/**
 * Decodes one or more frames, up to `maxBytes`. Each piece is overwritten by the next. Throws `ZstdError` on reaching
 * damage, or an end inside a frame.
 */
export async function* decompressPieces(
  stored: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncIterable<Uint8Array> {
  const stream = new Stream();
  let leftBytes = maxBytes;
  try {
    for await (const part of stored) {
      for (let at = 0; at < part.length; at += BLOCK_BYTES) {
        for (const piece of stream.push(part.subarray(at, at + BLOCK_BYTES))) {
          yield piece.subarray(0, leftBytes);
          leftBytes -= piece.length;
          if (leftBytes <= 0) return;
        }
      }
    }
    if (stream.isInFrame) throw new ZstdError("the compressed data is cut short");
  } finally {
    stream.close();
  }
}
