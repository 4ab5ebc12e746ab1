import { NONE } from "../../model/common.ts";
import { allocateRays, Outcome, type RayBatch, RayKind } from "../../model/rays.ts";
import { UNKNOWN_GEOMETRY } from "../../spirv/index.ts";
import {
  BLOCK_TOKENS,
  GROUP_WORDS,
  OUTCOME_SHIFT,
  QUERY_BIT,
  TokenOutcome,
  TokenWord,
} from "../../spirv/ray-buffer.ts";
import { decodeShaderWords, shaderColumns } from "./shader-times.ts";
import { findTlasBuild, NULL_TLAS, silentOutcome, type TokenContext } from "./token-context.ts";

/** A count of calls stops growing here, below the value that marks it as absent. */
export const MAX_CALLS = 0xfff0;

/** Copies tokens from their blocks, from the one at `first` on, so that each has its words together. */
export function gatherTokens(blocks: Uint32Array, first: number, words: Uint32Array): Uint32Array {
  for (let token = first, to = 0; to < words.length; token++) {
    const place = token % BLOCK_TOKENS;
    let from = (token - place) * TokenWord.count + place * GROUP_WORDS;
    for (const end = to + TokenWord.count; to < end; to += GROUP_WORDS, from += BLOCK_TOKENS * GROUP_WORDS) {
      words[to] = blocks[from];
      words[to + 1] = blocks[from + 1];
      words[to + 2] = blocks[from + 2];
      words[to + 3] = blocks[from + 3];
    }
  }
  return words;
}

export interface DecodedTokens {
  batch: RayBatch;
  /** The rays whose launch cannot be one of this dispatch. They are given launch 0. */
  strayCount: number;
  /** Whether a ray lacks a TLAS for any other reason than `NULL_TLAS`. */
  hasUnknownTlas: boolean;
}

/** Turns gathered tokens into columns. */
export function decodeTokens(words: Uint32Array, firstRay: number, context: TokenContext): DecodedTokens {
  const batch = allocateRays(words.length / TokenWord.count, shaderColumns(context.shaders));
  decodeShaderWords(words, batch, context.shaders);
  batch.firstRay = firstRay;
  const [width, height, depth] = context.size;
  const scale = context.resolutionScale;
  // Floats are moved as bits, which keeps every NaN as the shader had it.
  const bits = ({ buffer, length }: Float32Array): Uint32Array => new Uint32Array(buffer, 0, length);
  const [origin, direction, tMin, tMax, t] = [
    batch.origin,
    batch.direction,
    batch.tMin,
    batch.tMax,
    batch.t,
  ].map(bits);
  let [tlasLow, tlasHigh, tlas] = [-1, -1, 0];
  let strayCount = 0;
  let hasUnknownTlas = false;

  for (let ray = 0, at = 0; ray < batch.count; ray++, at += TokenWord.count) {
    const x = words[at + TokenWord.launchX];
    const y = words[at + TokenWord.launchY];
    const z = words[at + TokenWord.launchZAndFlags] & 0xffff;
    const onGrid = scale === 1 || (x % scale === 0 && y % scale === 0 && z % scale === 0);
    if (x < width && y < height && z < depth && onGrid) batch.launch[ray] = x + width * (y + height * z);
    else strayCount++;

    const parent = words[at + TokenWord.parent] - 1 - context.tokensBefore;
    if (parent >= 0 && parent < firstRay + ray) batch.parent[ray] = parent;

    if (words[at + TokenWord.tlas] !== tlasLow || words[at + TokenWord.tlas + 1] !== tlasHigh) {
      tlasLow = words[at + TokenWord.tlas];
      tlasHigh = words[at + TokenWord.tlas + 1];
      tlas = findTlasBuild(context.tlases, tlasLow, tlasHigh);
      hasUnknownTlas ||= tlas === NONE;
      if (tlas === NULL_TLAS) tlas = NONE;
    }
    batch.tlas[ray] = tlas;

    for (let axis = 0; axis < 3; axis++) {
      origin[ray * 3 + axis] = words[at + TokenWord.origin + axis];
      direction[ray * 3 + axis] = words[at + TokenWord.direction + axis];
    }
    tMin[ray] = words[at + TokenWord.tMin];
    tMax[ray] = words[at + TokenWord.tMax];
    batch.flags[ray] = (words[at + TokenWord.launchZAndFlags] & ~QUERY_BIT) >>> 16;
    const table = words[at + TokenWord.tableAndMask];
    batch.sbtOffset[ray] = table & 0xf;
    batch.sbtStride[ray] = (table >>> 4) & 0xf;
    batch.missIndex[ray] = (table >>> 8) & 0xffff;
    batch.cullMask[ray] = table >>> 24;
    batch.anyHitCount[ray] = Math.min(words[at + TokenWord.anyHitCount], MAX_CALLS);
    batch.intersectionCount[ray] = Math.min(words[at + TokenWord.intersectionCount], MAX_CALLS);

    const last = words[at + TokenWord.geometryAndOutcome];
    const isQuery = (words[at + TokenWord.launchZAndFlags] & QUERY_BIT) !== 0;
    const outcome = (last >>> OUTCOME_SHIFT) & 3;
    batch.kind[ray] = isQuery ? RayKind.query : RayKind.trace;
    if (outcome === TokenOutcome.hit) {
      batch.outcome[ray] = Outcome.hit;
      t[ray] = words[at + TokenWord.t];
      batch.primitive[ray] = words[at + TokenWord.primitive];
      batch.instance[ray] = words[at + TokenWord.instanceAndKind] & 0xffffff;
      batch.hitKind[ray] = words[at + TokenWord.instanceAndKind] >>> 24;
      if ((last & 0xffffff) !== UNKNOWN_GEOMETRY) batch.geometry[ray] = last & 0xffffff;
    } else if (outcome === TokenOutcome.miss) {
      batch.outcome[ray] = Outcome.miss;
    } else if (!isQuery) {
      batch.outcome[ray] = silentOutcome(context.silentOutcomes, batch.flags[ray], batch.missIndex[ray]);
    }
  }
  return { batch, strayCount, hasUnknownTlas };
}
