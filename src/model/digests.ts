// The hashes that name pipelines and their functions.

import { blake3 } from "@noble/hashes/blake3.js";
import { sha1 } from "@noble/hashes/legacy.js";
import { bytesOf, viewOf } from "./bytes.ts";

/** RADV derives internal hashes with SHA-1 in 25.0 and with BLAKE3 in 26.2. */
export type DigestName = "sha1" | "blake3";
export const DIGESTS: Record<DigestName, (bytes: Uint8Array) => Uint8Array> = { sha1, blake3 };

/** The first 8 bytes of a digest, read as a little-endian number. */
export function digest64(bytes: Uint8Array, digest: DigestName = "sha1"): bigint {
  return viewOf(DIGESTS[digest](bytes)).getBigUint64(0, true);
}

/** The hash under which a profiler finds function number `index` of a ray tracing pipeline. */
export function internalHash(apiHash: bigint, index: number, digest: DigestName = "sha1"): bigint {
  const input = new DataView(new ArrayBuffer(12));
  input.setBigUint64(0, apiHash, true);
  input.setUint32(8, index, true);
  return digest64(bytesOf(input), digest);
}
