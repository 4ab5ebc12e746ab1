import { readSync } from "node:fs";

/** The system reads and writes less than 2 GiB in one call. */
export const MAX_CALL_BYTES = 1 << 30;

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
