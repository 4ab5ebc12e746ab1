import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { LOADER } from "../../scripts/toolchain.ts";
import { readPayloadFault } from "../../src/model/shader-times.ts";
import { ENTRY_BYTES } from "../../src/spirv/log-layout.ts";
import {
  BLOCK_TOKENS,
  ControlWord,
  OUTCOME_SHIFT,
  QUERY_BIT,
  SlotWord,
  TlasTag,
  TOKEN_BYTES,
  TokenOutcome,
  TokenWord,
} from "../../src/spirv/ray-buffer.ts";
import { LogReader } from "../../src/vulkan/results/laps/reader.ts";
import { faultOf } from "../../src/vulkan/results/shader-times.ts";
import { gatherTokens } from "../../src/vulkan/results/tokens.ts";
import { timesIn } from "../support/logs.ts";
import { tools, vulkanEnvironment } from "../support/vulkan.ts";
import { instrument, run, scratch } from "./tools.ts";

const RUNNER = join(scratch, "run-shaders");
const SLOT_ROOM = 64;
const TOKEN_ROOM = 64;
const LOG_ROOM = 256;
const SLOTS_WORD = ControlWord.count;
const LOG_WORD = SLOTS_WORD + SLOT_ROOM * SlotWord.count;
const TOKENS_WORD = LOG_WORD + ((LOG_ROOM + 1) * ENTRY_BYTES) / 4;
/** Fills the tokens beforehand, so that a word that was left out or written out of bounds shows. */
const UNTOUCHED = 0xdeadbeef;

export function buildRunner() {
  const common = fromRoot("examples/vulkan/common");
  const sources = readdirSync(common).filter((name) => name.endsWith(".c"));
  run(tools.compiler, [
    ...["-std=c11", "-Wall", "-Wextra", "-Werror", `-I${common}`, `-I${tools.includeDir}`, "-o", RUNNER],
    join(import.meta.dirname, "run-shaders.c"),
    ...sources.map((name) => join(common, name)),
    ...[join(tools.libraryDir, LOADER), `-Wl,-rpath,${tools.libraryDir}`, "-lm"],
  ]);
}

function describeTlas(low, high, tlasAddress) {
  if ((low & 3) === TlasTag.descriptor) return `set ${(low >>> 2) & 63} binding ${low >>> 8}[${high}]`;
  return (BigInt(high) << 32n) + BigInt(low) === tlasAddress ? "address" : "unknown";
}

function decodeToken(words, number, tlasAddress) {
  const floats = new Float32Array(words.buffer, words.byteOffset, words.length);
  const last = words[TokenWord.geometryAndOutcome];
  const outcome = Object.keys(TokenOutcome).find(
    (name) => TokenOutcome[name] === ((last >>> OUTCOME_SHIFT) & 3),
  );
  const hit = {
    t: floats[TokenWord.t],
    instance: words[TokenWord.instanceAndKind] & 0xffffff,
    geometry: last & 0xffffff,
    primitive: words[TokenWord.primitive],
    kind: words[TokenWord.instanceAndKind] >>> 24,
  };
  return {
    number,
    launch: [words[TokenWord.launchX], words[TokenWord.launchY], words[TokenWord.launchZAndFlags] & 0xffff],
    flags: (words[TokenWord.launchZAndFlags] & ~QUERY_BIT) >>> 16,
    parent: words[TokenWord.parent],
    origin: [...floats.subarray(TokenWord.origin, TokenWord.tMin)],
    tMin: floats[TokenWord.tMin],
    direction: [...floats.subarray(TokenWord.direction, TokenWord.tMax)],
    tMax: floats[TokenWord.tMax],
    tlas: describeTlas(words[TokenWord.tlas], words[TokenWord.tlas + 1], tlasAddress),
    tableAndMask: words[TokenWord.tableAndMask],
    calls: [words[TokenWord.anyHitCount], words[TokenWord.intersectionCount]],
    isQuery: (words[TokenWord.launchZAndFlags] & QUERY_BIT) !== 0,
    fault: words[TokenWord.payloadFault]
      ? readPayloadFault(faultOf(words[TokenWord.payloadFault]))
      : undefined,
    outcome: outcome === "hit" ? hit : outcome,
  };
}

/**
 * Instruments the shaders and runs them on lavapipe under the validation layer. Rays come back by launch, then in
 * the order of their start. With `earlierRays`, the memory stands for the part of a huge buffer that follows them.
 */
export function record(shaders, size, options = {}) {
  const {
    dormant = false,
    earlierRays = 0,
    tokenCapacity = earlierRays + TOKEN_ROOM,
    slotCapacity = SLOT_ROOM,
    resolutionScale = 1,
    logCapacity = LOG_ROOM,
    earlierEntries = 0,
    isTimed,
    slots,
  } = options;
  const memory = new Uint32Array(TOKENS_WORD + TOKEN_ROOM * TokenWord.count).fill(UNTOUCHED, LOG_WORD);
  const earlierBlocksTokens = earlierRays - (earlierRays % BLOCK_TOKENS);
  memory[ControlWord.rayCounter] = earlierRays;
  memory[ControlWord.logCounter] = earlierEntries;
  if (!dormant) {
    new BigInt64Array(memory.buffer)[ControlWord.tokensAddress / 2] = BigInt(
      TOKENS_WORD * 4 - earlierBlocksTokens * TOKEN_BYTES,
    );
    memory[ControlWord.slotsAddress] = SLOTS_WORD * 4;
    memory[ControlWord.logAddress] = LOG_WORD * 4;
    memory[ControlWord.logCapacity] = logCapacity;
    memory[ControlWord.tokenCapacity] = tokenCapacity;
    memory[ControlWord.slotCapacity] = slotCapacity;
    memory[ControlWord.resolutionScale] = resolutionScale;
  }
  const slotWord = (launch, word) => SLOTS_WORD + launch * SlotWord.count + SlotWord[word];
  for (const [launch, words] of slots?.entries() ?? [])
    for (const [word, value] of Object.entries(words)) memory[slotWord(launch, word)] = value;
  writeFileSync(join(scratch, "memory"), memory);
  const files = shaders.map((shader, index) => {
    writeFileSync(
      join(scratch, `${index}.spv`),
      (shader.isLeftAlone ? undefined : instrument(shader, { isTimed }).code) ?? shader.code,
    );
    return `${index}.spv`;
  });

  const env = { ...process.env, ...vulkanEnvironment({ validation: true }) };
  const output = run(RUNNER, ["memory", ...size.map(String), ...files], { env });
  expect(output).toMatch(/^TLAS at \w+\n$/);
  const tlasAddress = BigInt(output.slice("TLAS at ".length));
  memory.set(new Uint32Array(Uint8Array.from(readFileSync(join(scratch, "memory"))).buffer));

  const rays = [];
  for (let index = 0; index < TOKEN_ROOM; index++) {
    const words = gatherTokens(memory.subarray(TOKENS_WORD), index, new Uint32Array(TokenWord.count));
    if (words.some((word) => word !== UNTOUCHED))
      rays.push(decodeToken(words, earlierBlocksTokens + index + 1, tlasAddress));
  }
  rays.sort((a, b) => a.launch[2] - b.launch[2] || a.launch[1] - b.launch[1] || a.launch[0] - b.launch[0]);
  const rayCount = memory[ControlWord.rayCounter] - earlierRays;
  if (!isTimed) return { rays, rayCount };
  if (earlierEntries > 0) return { rays, logCounter: memory[ControlWord.logCounter] };

  const log = new Uint8Array(memory.buffer, LOG_WORD * 4, (TOKENS_WORD - LOG_WORD) * 4);
  const entryCount = Math.min(memory[ControlWord.logCounter], logCapacity);
  expect(
    new Uint32Array(log.slice((entryCount + 1) * ENTRY_BYTES).buffer).every((word) => word === UNTOUCHED),
  ).toBe(true);
  const { pages, clock } = new LogReader({
    ...{
      entriesBefore: 0,
      entryCount,
      tokensBefore: 0,
      tokenCount: rayCount,
      subgroupSize: 8,
      maxTicks: Infinity,
    },
    keptShare: entryCount / memory[ControlWord.logCounter],
  }).read(log.subarray(0, entryCount * ENTRY_BYTES));
  const times = timesIn(pages);
  return {
    rays,
    rayCount,
    clock,
    times: rays.map(({ number }) => times[number - 1]),
    slots: Array.from({ length: size[0] }, (_, launch) => ({
      ray: memory[slotWord(launch, "ray")],
      lane: memory[slotWord(launch, "lane")],
    })),
  };
}
