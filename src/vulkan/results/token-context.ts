import { type BuildIndex, NONE, type Size3 } from "../../model/common.ts";
import { RayFlag } from "../../model/flags.ts";
import { Outcome } from "../../model/rays.ts";
import { TlasTag } from "../../spirv/ray-buffer.ts";
import type { TokenShaders } from "./shader-times.ts";

/** What the tokens of one dispatch mean. It can be posted to a worker. */
export interface TokenContext {
  size: Size3;
  resolutionScale: number;
  /** How many tokens of the submit came before the dispatch's first. */
  tokensBefore: number;
  tlases: TlasTable;
  shaders: TokenShaders;
  silentOutcomes: SilentOutcomes;
}

/** In place of a build: a null descriptor on a device that allows them. Its rays all miss. */
export const NULL_TLAS = -1;

/** All that the rays of one dispatch could name. */
export interface TlasTable {
  byAddress: Map<bigint, BuildIndex>;
  /** By the two words, joined. A build may be `NULL_TLAS`. */
  byDescriptor: Map<bigint, BuildIndex>;
  /** For a descriptor that is not known: the only TLAS, if there is just one. */
  fallback: BuildIndex;
}

export const joinWords = (low: number, high: number): bigint => (BigInt(high) << 32n) | BigInt(low >>> 0);

export function findTlasBuild(table: TlasTable, low: number, high: number): BuildIndex {
  const key = joinWords(low, high);
  if ((low & 3) === TlasTag.address) return table.byAddress.get(key) ?? NONE;
  return table.byDescriptor.get(key) ?? table.fallback;
}

/** Which of a dispatch's shaders report to the layer. */
export interface SilentOutcomes {
  /** By miss index. */
  missReports: boolean[];
  /** The miss table has no stride, so every index names its first record. */
  hasOneMiss: boolean;
  everyHitReports: boolean;
}

/**
 * The outcome of a traced ray for which no shader reported. If only a miss would have reported it was a hit,
 * as with shadow rays; if only a hit would have, it was a miss.
 */
export function silentOutcome(outcomes: SilentOutcomes, rayFlags: number, missIndex: number): number {
  if (outcomes.missReports[outcomes.hasOneMiss ? 0 : missIndex]) return Outcome.hit;
  return outcomes.everyHitReports && !(rayFlags & RayFlag.skipClosestHit) ? Outcome.miss : Outcome.unknown;
}
