// Reads, and deletes, the files to which the layer writes. layer/host/spool.c is the other side.

import { closeSync, existsSync, openSync, readFileSync, readSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type MessageOf, messageSplitter, type ValueOf } from "../../model/wire.ts";
import { PAYLOAD_FILE_BYTES, Packet, type Payload, SEGMENT_BYTES } from "../protocol/messages.ts";
import type { SharedState } from "./shared-state.ts";

export type StoredPayload = ValueOf<typeof Payload>;

export interface StreamPacket extends MessageOf<typeof Packet> {
  stream: number;
}

const inKib = (sizeBytes: number): number => Math.floor(sizeBytes / 1024);

/** The packets of one device. */
class StreamReader {
  readonly #pathOf: (segment: number) => string;
  readonly #packets: Uint8Array[] = [];
  readonly #split = messageSplitter((packet) => this.#packets.push(packet));
  #file: number | undefined;
  #readBytes = 0;

  constructor(pathOf: (segment: number) => string) {
    this.#pathOf = pathOf;
  }

  /** The oldest packet that has been written whole. */
  peek(scratch: Uint8Array): Uint8Array | undefined {
    while (this.#packets.length === 0 && this.#readMore(scratch));
    return this.#packets[0];
  }

  drop(): void {
    this.#packets.shift();
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #readMore(scratch: Uint8Array): boolean {
    const path = this.#pathOf(Math.floor(this.#readBytes / SEGMENT_BYTES));
    if (this.#file === undefined && !existsSync(path)) return false;
    this.#file ??= openSync(path, "r");
    const offset = this.#readBytes % SEGMENT_BYTES;
    const count = readSync(this.#file, scratch, 0, SEGMENT_BYTES - offset, offset);
    this.#readBytes += count;
    if (offset + count === SEGMENT_BYTES) {
      this.close();
      rmSync(path, { force: true });
    }
    this.#split(scratch.subarray(0, count));
    return count > 0;
  }
}

export class Spool {
  readonly #folder: string;
  readonly #shared: SharedState;
  readonly #readers = new Map<number, StreamReader>();
  readonly #scratch = new Uint8Array(SEGMENT_BYTES);
  #streamCount = 0;

  constructor(folder: string, shared: SharedState) {
    this.#folder = folder;
    this.#shared = shared;
  }

  /** The oldest packet of any device, if one is waiting. */
  next(): StreamPacket | undefined {
    for (const count = this.#shared.read("streamCount"); this.#streamCount < count; ) {
      const stream = ++this.#streamCount;
      this.#readers.set(stream, new StreamReader((segment) => this.#path(stream, segment)));
    }
    let oldest: (StreamPacket & { sizeBytes: number }) | undefined;
    for (const [stream, reader] of this.#readers) {
      const bytes = reader.peek(this.#scratch);
      const packet = bytes && { ...Packet.decode(bytes), stream, sizeBytes: bytes.length };
      if (packet && (!oldest || packet.timeNs < oldest.timeNs)) oldest = packet;
    }
    if (!oldest) return undefined;
    this.#readers.get(oldest.stream)?.drop();
    this.#shared.add("consumedKib", inKib(oldest.sizeBytes));
    return oldest;
  }

  /** None where the bytes came in their message. */
  filesOf({ sizeBytes, bytes, firstFile }: StoredPayload): string[] {
    const length = bytes.length === sizeBytes ? 0 : Math.ceil(sizeBytes / PAYLOAD_FILE_BYTES);
    return Array.from({ length }, (_, index) => this.#path(0, firstFile + index));
  }

  /** The bytes of a payload, in memory of their own. Its files are deleted. */
  take(payload: StoredPayload): Uint8Array {
    const paths = this.filesOf(payload);
    if (paths.length === 0) return payload.bytes.slice();
    const bytes = new Uint8Array(payload.sizeBytes);
    for (const [index, path] of paths.entries()) {
      bytes.set(readFileSync(path), index * PAYLOAD_FILE_BYTES);
      rmSync(path);
    }
    this.#shared.add("consumedKib", inKib(payload.sizeBytes));
    return bytes;
  }

  /** Deletes the files of a payload that others have read. */
  async release(payload: StoredPayload): Promise<void> {
    const paths = this.filesOf(payload);
    await Promise.all(paths.map((path) => rm(path)));
    if (paths.length > 0) this.#shared.add("consumedKib", inKib(payload.sizeBytes));
  }

  closeStream(stream: number): void {
    this.#readers.get(stream)?.close();
    this.#readers.delete(stream);
  }

  close(): void {
    for (const stream of this.#readers.keys()) this.closeStream(stream);
  }

  #path(stream: number, number: number): string {
    return join(this.#folder, `${stream}-${number}`);
  }
}
