// The workers' whole job per ray, against the zstd program on the same bytes.

import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { bytesOf } from "../../src/model/bytes.ts";
import type { Capture } from "../../src/model/capture.ts";
import { NONE } from "../../src/model/common.ts";
import {
  addRayTotals,
  type Dispatch,
  emptyRayTotals,
  launchCoordinates,
} from "../../src/model/dispatches.ts";
import { Outcome, type RayBatch } from "../../src/model/rays.ts";
import { ACTIVITY_COUNT, NONE_16 } from "../../src/model/shader-times.ts";
import { isTimed, type TimedRays, ticksOf } from "../../src/model/time-sums.ts";
import {
  BLOCK_TOKENS,
  GROUP_WORDS,
  OUTCOME_SHIFT,
  TAG_SHIFT,
  TlasTag,
  TokenOutcome,
  TokenWord,
} from "../../src/spirv/ray-buffer.ts";
import {
  INNER_INSTANCE_WORD,
  INNER_SHADER_WORD,
  LANES_WORD,
  RAY_WORDS,
  TICKS_WORD,
} from "../../src/vulkan/results/laps/layout.ts";
import { packTokens } from "../../src/vulkan/workers/pack-tokens.ts";

const MAX_RAYS = 4_000_000;

/** A stage's tag is its position plus 1, and the first has all sites. */
const tagOf = (stage: number): number => (stage === NONE_16 ? 0 : (stage + 1) << TAG_SHIFT);
const TAGS = new Map(
  Array.from({ length: 64 }, (_, stage) => [
    stage + 1,
    { stage, firstSite: 0, siteCount: 64, isCallable: false },
  ]),
);

/** The page that the log gave for these rays. */
function encodeTimes(batch: TimedRays): ArrayBuffer {
  const words = new Uint32Array(batch.count * RAY_WORDS);
  const floats = new Float32Array(words.buffer);
  for (let ray = 0, at = 0; ray < batch.count; ray++, at += RAY_WORDS) {
    for (let activity = 0; activity < ACTIVITY_COUNT; activity++) {
      floats[at + TICKS_WORD + activity] = ticksOf(batch, ray, activity);
      words[at + LANES_WORD] |= batch.activeLanes[ray * ACTIVITY_COUNT + activity] << (8 * activity);
    }
    if (batch.innerShader[ray] === NONE_16) continue;
    words[at + INNER_SHADER_WORD] = tagOf(batch.innerShader[ray]) | batch.innerGeometry[ray];
    words[at + INNER_INSTANCE_WORD] = batch.innerInstance[ray];
  }
  return words.buffer;
}

/** The tokens that the shaders wrote for these rays. */
function encodeTokens(batch: RayBatch, { size }: Dispatch): Uint32Array {
  const words = new Uint32Array(batch.count * TokenWord.count);
  const floats = new Float32Array(words.buffer);
  for (let ray = 0, at = 0; ray < batch.count; ray++, at += TokenWord.count) {
    const [x, y, z] = launchCoordinates(size, batch.launch[ray]);
    words.set([x, y, z | (batch.flags[ray] << 16), batch.parent[ray] + 1], at + TokenWord.launchX);
    floats.set([...batch.origin.subarray(ray * 3, ray * 3 + 3), batch.tMin[ray]], at + TokenWord.origin);
    floats.set(
      [...batch.direction.subarray(ray * 3, ray * 3 + 3), batch.tMax[ray]],
      at + TokenWord.direction,
    );
    words[at + TokenWord.tlas] = TlasTag.descriptor;
    words[at + TokenWord.tableAndMask] =
      batch.sbtOffset[ray] |
      (batch.sbtStride[ray] << 4) |
      (batch.missIndex[ray] << 8) |
      (batch.cullMask[ray] << 24);
    words[at + TokenWord.anyHitCount] = batch.anyHitCount[ray];
    words[at + TokenWord.intersectionCount] = batch.intersectionCount[ray];
    words[at + TokenWord.site] = tagOf(0) | (batch.site?.[ray] ?? 0);
    words[at + TokenWord.shader] = tagOf(batch.shader?.[ray] ?? NONE_16);
    if (batch.outcome[ray] === Outcome.miss)
      words[at + TokenWord.geometryAndOutcome] = TokenOutcome.miss << OUTCOME_SHIFT;
    if (batch.primitive[ray] === NONE) continue;
    floats[at + TokenWord.t] = batch.t[ray];
    words[at + TokenWord.primitive] = batch.primitive[ray];
    words[at + TokenWord.instanceAndKind] = batch.instance[ray] | (batch.hitKind[ray] << 24);
    words[at + TokenWord.geometryAndOutcome] = batch.geometry[ray] | (TokenOutcome.hit << OUTCOME_SHIFT);
  }
  return words;
}

/** As they lie in the GPU's buffer. */
function inBlocks(tokens: Uint32Array): Uint8Array {
  const blockWords = BLOCK_TOKENS * TokenWord.count;
  const blocks = new Uint32Array(Math.ceil(tokens.length / blockWords) * blockWords);
  for (let at = 0; at < tokens.length; at++) {
    const [token, word] = [Math.floor((at % blockWords) / TokenWord.count), at % TokenWord.count];
    const groupStart = at - (at % blockWords) + (word - (word % GROUP_WORDS)) * BLOCK_TOKENS;
    blocks[groupStart + token * GROUP_WORDS + (word % GROUP_WORDS)] = tokens[at];
  }
  return bytesOf(blocks);
}

function bestSeconds(rounds: number[]): number {
  return Math.min(...rounds) / 1000;
}

export interface Packing {
  rayCount: number;
  hostSeconds: number;
  zstdSeconds: number;
}

/** Returns nothing where the zstd program is missing. */
export async function measurePacking(capture: Capture, scratchPath: string): Promise<Packing | undefined> {
  const [dispatch] = capture.dispatches;
  const pieces: { tokens: Uint8Array; times?: ArrayBuffer[]; tokenCount: number; firstRay: number }[] = [];
  const expected = emptyRayTotals();
  for await (const batch of capture.readRays(0)) {
    pieces.push({
      tokens: inBlocks(encodeTokens(batch, dispatch)),
      times: isTimed(batch) ? [encodeTimes(batch)] : undefined,
      tokenCount: batch.count,
      firstRay: batch.firstRay,
    });
    addRayTotals(expected, batch);
    if (expected.rayCount >= MAX_RAYS) break;
  }
  for (const { tokens } of pieces) appendFileSync(scratchPath, tokens);

  const context = {
    size: dispatch.size,
    resolutionScale: 1,
    tokensBefore: 0,
    tlases: { byAddress: new Map(), byDescriptor: new Map(), fallback: 0 },
    shaders: { byTag: TAGS, timed: dispatch.clock !== undefined, checksPayloads: true },
    silentOutcomes: { missReports: [true], hasOneMiss: true, everyHitReports: true },
  };
  const hostMs: number[] = [];
  const zstdMs: number[] = [];
  for (let round = 0; round < 3; round++) {
    let start = performance.now();
    let hitCount = 0;
    for (const piece of pieces)
      hitCount += (await packTokens({ ...piece, firstToken: 0, context, compresses: true })).summary.totals
        .hitCount;
    hostMs.push(performance.now() - start);
    if (hitCount !== expected.hitCount) throw new Error("The tokens do not give back their rays.");

    start = performance.now();
    if (spawnSync("zstd", ["-1", "-T1", "-c", scratchPath], { stdio: "ignore" }).status !== 0)
      return undefined;
    zstdMs.push(performance.now() - start);
  }
  return { rayCount: expected.rayCount, hostSeconds: bestSeconds(hostMs), zstdSeconds: bestSeconds(zstdMs) };
}
