// The words of a token that name shaders and hold times, and the counters that go with them.

import { NONE } from "../../model/common.ts";
import type { ShaderStage } from "../../model/pipelines.ts";
import type { OptionalRayColumn, RayBatch } from "../../model/rays.ts";
import {
  ACTIVITY_COUNT,
  Activity,
  type DispatchClock,
  NONE_16,
  TICKS_OF_CODE,
  tickCode,
} from "../../model/shader-times.ts";
import { TIME_COLUMNS } from "../../model/time-sums.ts";
import {
  ControlWord,
  LANE_BITS,
  RECORDING_UNIT_TICKS,
  TAG_FIELD_LIMIT,
  TAG_SHIFT,
  TokenWord,
  TRAVERSAL_UNIT_TICKS,
} from "../../spirv/ray-buffer.ts";

/** What the tags in one dispatch's tokens mean. It can be posted to a worker. */
export interface TokenShaders {
  byTag: Map<number, { stage: number; firstSite: number; siteCount: number; isCallable: boolean }>;
  timed: boolean;
  checksPayloads: boolean;
  /** No subgroup can have run longer. */
  maxTicks: number;
}

/** Well beyond any clock, and beyond what a coarse timestamp can hide. */
const MAX_TICKS_PER_NS = 8;
const MIN_MAX_TICKS = 2 ** 22;

/** Takes the stages of a dispatch, in the order of `stagesOf`. */
export function tokenShaders(
  stages: readonly { tag?: number; stage: ShaderStage }[],
  { timed, checksPayloads }: Pick<TokenShaders, "timed" | "checksPayloads">,
  durationNs = 0,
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
  return {
    byTag,
    timed,
    checksPayloads,
    maxTicks: durationNs > 0 ? Math.max(MIN_MAX_TICKS, durationNs * MAX_TICKS_PER_NS) : Infinity,
  };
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

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

function traversalFloatBits(word: number): number {
  float[0] = (word >>> LANE_BITS) * TRAVERSAL_UNIT_TICKS;
  return floatBits[0];
}

/** Fills the `shaderColumns` of a batch, as `allocateRays` left them, from its tokens. */
export function decodeShaderWords(words: Uint32Array, batch: RayBatch, shaders: TokenShaders): void {
  const {
    count,
    site,
    shader,
    payloadFault,
    ticks,
    activeLanes,
    innerShader,
    innerInstance,
    innerGeometry,
    callableCount,
  } = batch as Required<RayBatch>;
  const [ofSite, ofShader, ofInner] = [lookup(shaders), lookup(shaders), lookup(shaders)];
  for (let ray = 0, at = 0; ray < count; ray++, at += TokenWord.count) {
    const caller = ofSite(words[at + TokenWord.site]);
    const ordinal = words[at + TokenWord.site] & TAG_FIELD_LIMIT;
    site[ray] = caller && ordinal < caller.siteCount ? caller.firstSite + ordinal : NONE;
    shader[ray] = ofShader(words[at + TokenWord.shader])?.stage ?? NONE_16;
    if (shaders.checksPayloads) payloadFault[ray] = words[at + TokenWord.shader];
    if (!shaders.timed) continue;

    for (let activity = 0; activity < ACTIVITY_COUNT; activity++) {
      const word = words[at + TokenWord.times + activity];
      const code = tickCode(activity === Activity.traversal ? traversalFloatBits(word) : word);
      const lanes = code === 0 ? 0 : (word & (2 ** LANE_BITS - 1)) + 1;
      // Now and then two subgroups get one timeline, and a lap then runs from one core's clock to another's.
      ticks[ray * ACTIVITY_COUNT + activity] = TICKS_OF_CODE[code] * lanes > shaders.maxTicks ? 0 : code;
      activeLanes[ray * ACTIVITY_COUNT + activity] = lanes;
    }
    callableCount[ray] = words[at + TokenWord.innerInstanceAndCalls] >>> 24;
    const inner = words[at + TokenWord.innerShader];
    if (inner === 0) continue;
    innerShader[ray] = ofInner(inner)?.stage ?? NONE_16;
    if (ofInner(inner)?.isCallable) continue;
    innerInstance[ray] = words[at + TokenWord.innerInstanceAndCalls] & 0xffffff;
    if ((inner & TAG_FIELD_LIMIT) !== TAG_FIELD_LIMIT) innerGeometry[ray] = inner & TAG_FIELD_LIMIT;
  }
}

const MIN_SUBGROUPS = 64;
const MIN_FULLNESS = 0.9;

/** A driver may run a shader in subgroups of another size than it reports. A smaller one shows where many are full. */
function subgroupSize(subgroupCount: number, laneCount: number, reported: number): number {
  // The mean can be a little over the size, as subgroups that share a timeline count once.
  const size = 2 ** Math.ceil(Math.log2((MIN_FULLNESS * laneCount) / subgroupCount));
  const isSure = subgroupCount >= MIN_SUBGROUPS && laneCount >= MIN_FULLNESS * size * subgroupCount;
  return isSure || size > reported ? size : reported;
}

/** From the counters of `ControlWord`, as they were before a dispatch and after it. */
export function dispatchClock(
  before: Uint32Array,
  after: Uint32Array,
  device: Pick<DispatchClock, "subgroupSize" | "subgroupOperations">,
): DispatchClock {
  const wide = (counters: Uint32Array, word: number): number =>
    counters[word - ControlWord.rayCounter] + 2 ** 32 * counters[word - ControlWord.rayCounter + 1];
  const growth = (word: number): number =>
    (after[word - ControlWord.rayCounter] - before[word - ControlWord.rayCounter]) >>> 0;
  const wideGrowth = (word: number): number => Math.max(0, wide(after, word) - wide(before, word));
  return {
    subgroupSize: subgroupSize(
      growth(ControlWord.timelineCounter),
      growth(ControlWord.laneCounter),
      device.subgroupSize,
    ),
    subgroupOperations: device.subgroupOperations,
    raylessTicks: wideGrowth(ControlWord.raylessTicks),
    recordingTicks: growth(ControlWord.recordingUnits) * RECORDING_UNIT_TICKS,
    moveCount: growth(ControlWord.moveCounter),
    sums: [],
  };
}
