import { closeSync, openSync, readSync } from "node:fs";
import { loadRayCompressor } from "../../formats/rayscope/ray-columns.ts";
import type { RayBatch } from "../../model/rays.ts";
import type { Compressed } from "../../model/sink.ts";
import { type RaySummary, summarizeRays } from "../../recorder/ray-summary.ts";
import { TokenWord } from "../../spirv/ray-buffer.ts";
import { PAYLOAD_FILE_BYTES } from "../protocol/messages.ts";
import type { TokenContext } from "../results/token-context.ts";
import { type DecodedTokens, decodeTokens, gatherTokens } from "../results/tokens.ts";

export interface TokenJob {
  /** The blocks that hold at most a batch of one dispatch's tokens: the bytes, or where they lie. */
  tokens: Uint8Array | { path: string; offset: number; sizeBytes: number };
  /** Which tokens of those blocks. */
  firstToken: number;
  tokenCount: number;
  firstRay: number;
  context: TokenContext;
  compresses: boolean;
}

export interface PackedTokens extends Omit<DecodedTokens, "batch"> {
  rays: RayBatch | Compressed;
  summary: RaySummary;
}

let compressor: ReturnType<typeof loadRayCompressor> | undefined;
let scratch: Uint8Array | undefined;
let gathered: Uint32Array | undefined;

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

export async function packTokens(job: TokenJob): Promise<PackedTokens> {
  const { tokens, firstToken, tokenCount, firstRay, context, compresses } = job;
  if (compresses) compressor ??= loadRayCompressor();
  const compress = compresses ? await compressor : undefined;
  const { buffer, byteOffset, length } = read(tokens);
  gathered ??= new Uint32Array(PAYLOAD_FILE_BYTES / 4);
  const blocks = new Uint32Array(buffer, byteOffset, length / 4);
  const words = gatherTokens(blocks, firstToken, gathered.subarray(0, tokenCount * TokenWord.count));
  const { batch, ...faults } = decodeTokens(words, firstRay, context);
  return { rays: compress?.(batch) ?? batch, summary: summarizeRays(batch), ...faults };
}
