// The columns of a batch that name shaders and hold times.

import { NONE } from "../../model/common.ts";
import type { ShaderStage } from "../../model/pipelines.ts";
import type { OptionalRayColumn, RayBatch } from "../../model/rays.ts";
import { ACTIVITY_COUNT, NONE_16, payloadFault, tickCode } from "../../model/shader-times.ts";
import { TIME_COLUMNS } from "../../model/time-sums.ts";
import { INFINITY_BITS, MEMBER_MASK, TAG_FIELD_LIMIT, TAG_SHIFT, TokenWord } from "../../spirv/ray-buffer.ts";
import { INNER_INSTANCE_WORD, INNER_SHADER_WORD, LANES_WORD, RAY_WORDS, TICKS_WORD } from "./laps/layout.ts";

/** What the tags in one dispatch's tokens mean. It can be posted to a worker. */
export interface TokenShaders {
  byTag: Map<number, { stage: number; firstSite: number; siteCount: number; isCallable: boolean }>;
  timed: boolean;
  checksPayloads: boolean;
}

/** Takes the stages of a dispatch, in the order of `stagesOf`. */
export function tokenShaders(
  stages: readonly { tag?: number; stage: ShaderStage }[],
  { timed, checksPayloads }: Pick<TokenShaders, "timed" | "checksPayloads">,
): TokenShaders {
  const byTag: TokenShaders["byTag"] = new Map();
  let firstSite = 0;
  for (const [index, { tag, stage }] of stages.entries()) {
    const siteCount = stage.sites?.length ?? 0;
    // The last number under a tag stands for all that do not fit.
    const known = {
      stage: Math.min(index, NONE_16),
      firstSite,
      siteCount: Math.min(siteCount, TAG_FIELD_LIMIT),
      isCallable: stage.kind === "callable",
    };
    if (tag && !byTag.has(tag)) byTag.set(tag, known);
    firstSite += siteCount;
  }
  return { byTag, timed, checksPayloads };
}

export function shaderColumns({ timed, checksPayloads }: TokenShaders): OptionalRayColumn[] {
  const columns: OptionalRayColumn[] = ["site", "shader"];
  if (checksPayloads) columns.push("payloadFault");
  if (timed) columns.push(...TIME_COLUMNS);
  return columns;
}

/** Finds a tag's shader. Neighbouring rays mostly have the same. */
function lookup({ byTag }: TokenShaders): (word: number) => ReturnType<TokenShaders["byTag"]["get"]> {
  let [lastTag, last] = [0, byTag.get(0)];
  return (word) => {
    if (word >>> TAG_SHIFT !== lastTag) {
      lastTag = word >>> TAG_SHIFT;
      last = byTag.get(lastTag);
    }
    return last;
  };
}

export function faultOf(word: number): number {
  const value = (word & ~MEMBER_MASK) === INFINITY_BITS ? "infinity" : "nan";
  return word === 0 ? 0 : payloadFault(MEMBER_MASK - (word & MEMBER_MASK), value);
}

/** Fills those `shaderColumns` of a batch that come from its tokens. */
export function decodeShaderWords(words: Uint32Array, batch: RayBatch, shaders: TokenShaders): void {
  const { count, site, shader, payloadFault: faults } = batch as Required<RayBatch>;
  const [ofSite, ofShader] = [lookup(shaders), lookup(shaders)];
  for (let ray = 0, at = 0; ray < count; ray++, at += TokenWord.count) {
    const caller = ofSite(words[at + TokenWord.site]);
    const ordinal = words[at + TokenWord.site] & TAG_FIELD_LIMIT;
    site[ray] = caller && ordinal < caller.siteCount ? caller.firstSite + ordinal : NONE;
    shader[ray] = ofShader(words[at + TokenWord.shader])?.stage ?? NONE_16;
    if (shaders.checksPayloads) faults[ray] = faultOf(words[at + TokenWord.payloadFault]);
  }
}

/** Fills the others from a page of times. They stay absent for the rays past its end. */
export function decodeTimes(words: Uint32Array, batch: RayBatch, shaders: TokenShaders): void {
  const { ticks, activeLanes, innerShader, innerInstance, innerGeometry, callableCount } =
    batch as Required<RayBatch>;
  const ofInner = lookup(shaders);
  for (let ray = 0, at = 0; at < words.length; ray++, at += RAY_WORDS) {
    for (let activity = 0; activity < ACTIVITY_COUNT; activity++) {
      const code = tickCode(words[at + TICKS_WORD + activity]);
      ticks[ray * ACTIVITY_COUNT + activity] = code;
      activeLanes[ray * ACTIVITY_COUNT + activity] = code && words[at + LANES_WORD] >>> (8 * activity);
    }
    callableCount[ray] = words[at + INNER_INSTANCE_WORD] >>> 24;
    const inner = words[at + INNER_SHADER_WORD];
    if (inner === 0) continue;
    innerShader[ray] = ofInner(inner)?.stage ?? NONE_16;
    if (ofInner(inner)?.isCallable) continue;
    innerInstance[ray] = words[at + INNER_INSTANCE_WORD] & 0xffffff;
    if ((inner & TAG_FIELD_LIMIT) !== TAG_FIELD_LIMIT) innerGeometry[ray] = inner & TAG_FIELD_LIMIT;
  }
}
