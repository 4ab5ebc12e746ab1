/** A file, or anything else that can be read by range. */
export interface ByteSource {
  /** For messages. */
  name: string;
  sizeBytes: number;
  /**
   * Returns fewer bytes than asked only at the end. Callers must not change them. A source may read into `room`,
   * which is long enough, in place of new memory.
   */
  read(offset: number, lengthBytes: number, room?: Uint8Array): Promise<Uint8Array>;
}

/** Where a writer puts a file. Writes finish before they return, which keeps producers from running ahead. */
export interface ByteSink {
  /** Appends all of the bytes, or throws and appends none. */
  write(bytes: Uint8Array): void;
  /** Replaces bytes that were written before, as a header that points forward needs. */
  patch(offset: number, bytes: Uint8Array): void;
}

export function bytesSource(bytes: Uint8Array, name = "capture"): ByteSource {
  return {
    name,
    sizeBytes: bytes.length,
    read: async (offset, lengthBytes) => bytes.subarray(offset, offset + lengthBytes),
  };
}

/** Reads a `Blob` or a `File` by range. */
export function blobSource(blob: Blob & { name?: string }): ByteSource {
  return {
    name: blob.name ?? "capture",
    sizeBytes: blob.size,
    read: async (offset, lengthBytes) =>
      new Uint8Array(await blob.slice(offset, offset + lengthBytes).arrayBuffer()),
  };
}

/** Collects a file in memory. */
export class BytesSink implements ByteSink {
  #buffer = new Uint8Array(4096);
  #length = 0;

  write(bytes: Uint8Array): void {
    if (this.#length + bytes.length > this.#buffer.length) {
      const grown = new Uint8Array(Math.max(this.#length + bytes.length, this.#length * 2));
      grown.set(this.bytes());
      this.#buffer = grown;
    }
    this.#buffer.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  patch(offset: number, bytes: Uint8Array): void {
    this.#buffer.set(bytes, offset);
  }

  bytes(): Uint8Array<ArrayBuffer> {
    return this.#buffer.subarray(0, this.#length);
  }
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function viewOf(bytes: ArrayBufferView): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export function startsWith(bytes: Uint8Array, ascii: string): boolean {
  return [...ascii].every((letter, index) => bytes[index] === letter.charCodeAt(0));
}

export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

const utf8 = new TextDecoder();

/** UTF-8 up to its first zero byte. */
export function decodeCString(bytes: Uint8Array): string {
  const end = bytes.indexOf(0);
  return utf8.decode(end < 0 ? bytes : bytes.subarray(0, end));
}

/** Text as editors save it: UTF-8, or UTF-16 behind its byte-order mark. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  const mark = (bytes[0] << 8) | bytes[1];
  return new TextDecoder(mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8").decode(bytes);
}
