import { closeSync, openSync, readSync } from "node:fs";
import { PAYLOAD_FILE_BYTES } from "../protocol/messages.ts";

/** A part of one payload file: the bytes, or where they lie. */
export type Spooled = Uint8Array | { path: string; offset: number; sizeBytes: number };

let scratch: Uint8Array | undefined;

/** The bytes last until the next call. */
export function readSpooled(spooled: Spooled): Uint8Array {
  if (!("path" in spooled)) return spooled;
  const { path, offset, sizeBytes } = spooled;
  scratch ??= new Uint8Array(PAYLOAD_FILE_BYTES);
  const file = openSync(path, "r");
  try {
    if (readSync(file, scratch, 0, sizeBytes, offset) < sizeBytes) throw new Error(`${path} is cut short`);
    return scratch.subarray(0, sizeBytes);
  } finally {
    closeSync(file);
  }
}
