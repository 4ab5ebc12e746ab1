import { expect, it } from "vitest";
import { allocateRays } from "../../src/model/rays.ts";
import { TICKS_OF_CODE } from "../../src/model/shader-times.ts";
import { ControlWord, LANE_BITS, TokenWord, TRAVERSAL_UNIT_TICKS } from "../../src/spirv/ray-buffer.ts";
import {
  decodeShaderWords,
  dispatchClock,
  shaderColumns,
  tokenShaders,
} from "../../src/vulkan/results/shader-times.ts";

it("drops a lap that is longer than its dispatch", () => {
  const words = new Uint32Array(TokenWord.count);
  words[TokenWord.times] = (4096 / TRAVERSAL_UNIT_TICKS) << LANE_BITS;
  new Float32Array(words.buffer).set([2 ** 21, 2 ** 25], TokenWord.times + 1);
  // Each in 32 lanes.
  for (const activity of [0, 1, 2]) words[TokenWord.times + activity] |= 31;
  const ticksIn = (durationNs) => {
    const shaders = tokenShaders([], { timed: true }, durationNs);
    const batch = allocateRays(1, shaderColumns(shaders));
    decodeShaderWords(words, batch, shaders);
    return Array.from(batch.ticks, (code) => TICKS_OF_CODE[code]);
  };
  expect(ticksIn(16e6)).toEqual([4096, 2 ** 21, 0, 0]);
  expect(ticksIn(undefined)).toEqual([4096, 2 ** 21, 2 ** 25, 0]);
});

it.each([
  ["full", 64_800, 64_800 * 32, 32],
  ["a few of which share a timeline", 64_797, 64_800 * 32, 32],
  ["smaller than reported", 1000, 16_000, 16],
  ["larger than reported", 1000, 63_000, 64],
  ["too few to tell", 2, 8, 32],
])("finds the size of subgroups: %s", (_, subgroupCount, laneCount, size) => {
  const [before, after] = [0, 1].map(() => new Uint32Array(ControlWord.counterCount));
  after[ControlWord.timelineCounter - ControlWord.rayCounter] = subgroupCount;
  after[ControlWord.laneCounter - ControlWord.rayCounter] = laneCount;
  expect(dispatchClock(before, after, { subgroupSize: 32, subgroupOperations: false }).subgroupSize).toBe(
    size,
  );
});
