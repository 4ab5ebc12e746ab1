import { closeSync, openSync, readSync } from "node:fs";
import { loadRayCompressor } from "../../formats/rayscope/ray-columns.ts";
import type { RayBatch } from "../../model/rays.ts";
import type { Compressed } from "../../model/sink.ts";
import { type RaySummary, summarizeRays } from "../../recorder/ray-summary.ts";
import { PAYLOAD_FILE_BYTES } from "../protocol/messages.ts";
import type { TokenContext } from "../results/token-context.ts";
import { decodeTokens } from "../results/tokens.ts";

export interface TokenJob {
  /** At most a batch of one dispatch's tokens: the bytes, or where they lie. */
  tokens: Uint8Array | { path: string; offset: number; sizeBytes: number };
  firstRay: number;
  context: TokenContext;
  compresses: boolean;
}

export interface PackedTokens {
  rays: RayBatch | Compressed;
  summary: RaySummary;
  strayCount: number;
}

let compressor: ReturnType<typeof loadRayCompressor> | undefined;
let scratch: Uint8Array | undefined;

function read(tokens: TokenJob["tokens"]): Uint8Array {
  if (!("path" in tokens)) return tokens;
  const { path, offset, sizeBytes } = tokens;
  scratch ??= new Uint8Array(PAYLOAD_FILE_BYTES);
  const file = openSync(path, "r");
  try {
    if (readSync(file, scratch, 0, sizeBytes, offset) < sizeBytes) throw new Error(`${path} is cut short`);
    return scratch.subarray(0, sizeBytes);
  } finally {
    closeSync(file);
  }
}

export async function packTokens({ tokens, firstRay, context, compresses }: TokenJob): Promise<PackedTokens> {
  if (compresses) compressor ??= loadRayCompressor();
  const compress = compresses ? await compressor : undefined;
  const { buffer, byteOffset, length } = read(tokens);
  const { batch, strayCount } = decodeTokens(
    new Uint32Array(buffer, byteOffset, length / 4),
    firstRay,
    context,
  );
  return { rays: compress?.(batch) ?? batch, summary: summarizeRays(batch), strayCount };
}
