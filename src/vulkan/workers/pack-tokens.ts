import { loadRayCompressor } from "../../formats/rayscope/ray-columns.ts";
import type { RayBatch } from "../../model/rays.ts";
import type { Compressed } from "../../model/sink.ts";
import { type RaySummary, summarizeRays } from "../../recorder/ray-summary.ts";
import { TokenWord } from "../../spirv/ray-buffer.ts";
import { PAYLOAD_FILE_BYTES } from "../protocol/messages.ts";
import { joinPages } from "../results/laps/reader.ts";
import { decodeTimes } from "../results/shader-times.ts";
import type { TokenContext } from "../results/token-context.ts";
import { type DecodedTokens, decodeTokens, gatherTokens } from "../results/tokens.ts";
import { readSpooled, type Spooled } from "./spooled.ts";

export interface TokenJob {
  /** The blocks that hold at most a batch of one dispatch's tokens. */
  tokens: Spooled;
  /** Which tokens of those blocks. */
  firstToken: number;
  tokenCount: number;
  firstRay: number;
  /** In a timed dispatch, the parts of the page with their times, and how many of them have any. */
  times?: ArrayBuffer[];
  timedCount?: number;
  context: TokenContext;
  compresses: boolean;
}

export interface PackedTokens extends Omit<DecodedTokens, "batch"> {
  rays: RayBatch | Compressed;
  summary: RaySummary;
}

let compressor: ReturnType<typeof loadRayCompressor> | undefined;
let gathered: Uint32Array | undefined;

export async function packTokens(job: TokenJob): Promise<PackedTokens> {
  const {
    tokens,
    firstToken,
    tokenCount,
    firstRay,
    times,
    timedCount = tokenCount,
    context,
    compresses,
  } = job;
  if (compresses) compressor ??= loadRayCompressor();
  const compress = compresses ? await compressor : undefined;
  const { buffer, byteOffset, length } = readSpooled(tokens);
  gathered ??= new Uint32Array(PAYLOAD_FILE_BYTES / 4);
  const blocks = new Uint32Array(buffer, byteOffset, length / 4);
  const words = gatherTokens(blocks, firstToken, gathered.subarray(0, tokenCount * TokenWord.count));
  const { batch, ...faults } = decodeTokens(words, firstRay, context);
  if (times) decodeTimes(joinPages(times, timedCount), batch, context.shaders);
  return { rays: compress?.(batch) ?? batch, summary: summarizeRays(batch), ...faults };
}
