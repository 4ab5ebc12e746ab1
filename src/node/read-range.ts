import { read, readSync } from "node:fs";
import { promisify } from "node:util";

/** The system reads and writes less than 2 GiB in one call. */
export const MAX_CALL_BYTES = 1 << 30;

/** As many as Node has threads for files. */
const PART_COUNT = 4;
export const MIN_PARALLEL_BYTES = 16 << 20;

/** Any thread of the process can read it. */
export interface OpenFile {
  descriptor: number;
  sizeBytes: number;
}

/** Gives fewer bytes where the file ends. */
export function readRange(
  { descriptor, sizeBytes }: OpenFile,
  offset: number,
  lengthBytes: number,
  room?: Uint8Array,
): Uint8Array {
  const availableBytes = Math.max(0, Math.min(lengthBytes, sizeBytes - offset));
  const bytes = room?.subarray(0, availableBytes) ?? new Uint8Array(availableBytes);
  for (let done = 0; done < bytes.length; ) {
    const count = readSync(
      descriptor,
      bytes,
      done,
      Math.min(bytes.length - done, MAX_CALL_BYTES),
      offset + done,
    );
    if (count === 0) return bytes.subarray(0, done);
    done += count;
  }
  return bytes;
}

/** The same on several threads. Most of the time of a large read goes into the first touch of its memory. */
export async function readRangeInParallel(
  { descriptor, sizeBytes }: OpenFile,
  offset: number,
  lengthBytes: number,
): Promise<Uint8Array> {
  const bytes = new Uint8Array(Math.max(0, Math.min(lengthBytes, sizeBytes - offset)));
  const partBytes = Math.ceil(bytes.length / PART_COUNT);
  let endBytes = bytes.length;
  const readPart = async (_: unknown, part: number): Promise<void> => {
    for (let at = part * partBytes, end = Math.min(at + partBytes, bytes.length); at < end; ) {
      const room = bytes.subarray(at, Math.min(end, at + MAX_CALL_BYTES));
      const { bytesRead } = await promisify(read)(descriptor, room, 0, room.length, offset + at);
      if (bytesRead === 0) {
        endBytes = Math.min(endBytes, at);
        return;
      }
      at += bytesRead;
    }
  };
  await Promise.all(Array.from({ length: PART_COUNT }, readPart));
  return bytes.subarray(0, endBytes);
}
