// The host's work per ray, against the zstd program on the same bytes.

import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { bytesOf } from "../../src/model/bytes.ts";
import type { Capture } from "../../src/model/capture.ts";
import { NONE } from "../../src/model/common.ts";
import { type Dispatch, launchCoordinates } from "../../src/model/dispatches.ts";
import { Outcome, type RayBatch } from "../../src/model/rays.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { OUTCOME_SHIFT, TlasTag, TokenOutcome, TokenWord } from "../../src/spirv/ray-buffer.ts";
import { decodeTokens } from "../../src/vulkan/results/tokens.ts";

const MAX_RAYS = 4_000_000;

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
    words[at + TokenWord.calls] = batch.anyHitCount[ray] | (batch.intersectionCount[ray] << 16);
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
  const pieces: Uint32Array[] = [];
  let rayCount = 0;
  for await (const batch of capture.readRays(0)) {
    pieces.push(encodeTokens(batch, dispatch));
    rayCount += batch.count;
    if (rayCount >= MAX_RAYS) break;
  }
  for (const piece of pieces) appendFileSync(scratchPath, bytesOf(piece));

  const context = {
    size: dispatch.size,
    resolutionScale: 1,
    tokensBefore: 0,
    tlases: { byAddress: new Map(), byDescriptor: new Map(), fallback: 0 },
    shaders: { byTag: new Map(), timed: false, checksPayloads: false, maxTicks: Infinity },
    silentOutcomes: { missReports: [true], hasOneMiss: true, everyHitReports: true },
  };
  const hostMs: number[] = [];
  const zstdMs: number[] = [];
  for (let round = 0; round < 3; round++) {
    const recorder = await Recorder.create(await RayscopeWriter.create({ write() {}, patch() {} }));
    const rays = recorder.beginDispatch({ size: dispatch.size });
    let start = performance.now();
    for (const piece of pieces) rays.addRays(decodeTokens(piece, rays.dispatch.rayCount, context).batch);
    hostMs.push(performance.now() - start);

    start = performance.now();
    if (spawnSync("zstd", ["-1", "-T1", "-c", scratchPath], { stdio: "ignore" }).status !== 0)
      return undefined;
    zstdMs.push(performance.now() - start);
  }
  return { rayCount, hostSeconds: bestSeconds(hostMs), zstdSeconds: bestSeconds(zstdMs) };
}
