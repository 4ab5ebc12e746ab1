import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { LOADER } from "../../scripts/toolchain.ts";
import {
  BLOCK_TOKENS,
  CONTROL_BYTES,
  ControlWord,
  LANE_BITS,
  OUTCOME_SHIFT,
  QUERY_BIT,
  SlotWord,
  TlasTag,
  TOKEN_BYTES,
  TokenOutcome,
  TokenWord,
} from "../../src/spirv/ray-buffer.ts";
import { gatherTokens } from "../../src/vulkan/results/tokens.ts";
import { tools, vulkanEnvironment } from "../support/vulkan.ts";
import { instrument, run, scratch } from "./tools.ts";

const RUNNER = join(scratch, "run-shaders");
const SLOT_ROOM = 64;
const TOKEN_ROOM = 64;
const TOKENS_WORD = CONTROL_BYTES / 4 + SLOT_ROOM * SlotWord.count;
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
    flags: words[TokenWord.launchZAndFlags] >>> 16,
    parent: words[TokenWord.parent],
    origin: [...floats.subarray(TokenWord.origin, TokenWord.tMin)],
    tMin: floats[TokenWord.tMin],
    direction: [...floats.subarray(TokenWord.direction, TokenWord.tMax)],
    tMax: floats[TokenWord.tMax],
    tlas: describeTlas(words[TokenWord.tlas], words[TokenWord.tlas + 1], tlasAddress),
    tableAndMask: words[TokenWord.tableAndMask],
    calls: [words[TokenWord.calls] & 0xffff, words[TokenWord.calls] >>> 16],
    isQuery: (last & QUERY_BIT) !== 0,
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
    clock,
    slots,
  } = options;
  const memory = new Uint32Array(TOKENS_WORD + TOKEN_ROOM * TokenWord.count).fill(UNTOUCHED, TOKENS_WORD);
  const earlierBlocksTokens = earlierRays - (earlierRays % BLOCK_TOKENS);
  memory[ControlWord.rayCounter] = earlierRays;
  if (!dormant) {
    new BigInt64Array(memory.buffer)[ControlWord.tokensAddress / 2] = BigInt(
      TOKENS_WORD * 4 - earlierBlocksTokens * TOKEN_BYTES,
    );
    memory[ControlWord.tokenCapacity] = tokenCapacity;
    memory[ControlWord.slotCapacity] = slotCapacity;
    memory[ControlWord.resolutionScale] = resolutionScale;
  }
  const slotWord = (launch, word) => TOKENS_WORD - (launch + 1) * SlotWord.count + SlotWord[word];
  for (const [launch, words] of slots?.entries() ?? [])
    for (const [word, value] of Object.entries(words)) memory[slotWord(launch, word)] = value;
  writeFileSync(join(scratch, "memory"), memory);
  const files = shaders.map((shader, index) => {
    writeFileSync(
      join(scratch, `${index}.spv`),
      (shader.isLeftAlone ? undefined : instrument(shader, { clock }).code) ?? shader.code,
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
  if (!clock) return { rays, rayCount };
  const timesOf = ({ number }) =>
    gatherTokens(memory.subarray(TOKENS_WORD), number - 1, new Uint32Array(TokenWord.count)).subarray(
      TokenWord.times,
    );
  return {
    rays,
    rayCount,
    /** For each ray and activity; 0 where it has no time. */
    lanes: rays.map((ray) =>
      Array.from(timesOf(ray), (word) => word >>> LANE_BITS && (word % 2 ** LANE_BITS) + 1),
    ),
    moveCount: memory[ControlWord.moveCounter],
    slotRays: Array.from({ length: size[0] }, (_, launch) => memory[slotWord(launch, "ray")]),
    timelines: Array.from({ length: size[0] }, (_, launch) => memory[slotWord(launch, "timeline")]),
  };
}
