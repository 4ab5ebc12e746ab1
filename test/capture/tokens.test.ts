import { expect, it } from "vitest";
import { RayKind } from "../../src/model/rays.ts";
import { QUERY_BIT, TokenWord } from "../../src/spirv/ray-buffer.ts";
import { tokenShaders } from "../../src/vulkan/results/shader-times.ts";
import { decodeTokens, MAX_CALLS } from "../../src/vulkan/results/tokens.ts";

function decoded(values) {
  const words = new Uint32Array(TokenWord.count);
  for (const [name, value] of Object.entries(values)) words[TokenWord[name]] = value;
  return decodeTokens(words, 0, {
    ...{ size: [1, 1, 1], resolutionScale: 1, tokensBefore: 0, shaders: tokenShaders([], {}) },
    tlases: { byAddress: new Map(), byDescriptor: new Map() },
    silentOutcomes: { missReports: [] },
  }).batch;
}

it("stops a count of calls at its limit", () => {
  const { anyHitCount, intersectionCount } = decoded({ anyHitCount: 68_000, intersectionCount: 3 });
  expect([anyHitCount[0], intersectionCount[0]]).toEqual([MAX_CALLS, 3]);
});

it("keeps the mark of a query out of its flags", () => {
  const { kind, flags } = decoded({ launchZAndFlags: QUERY_BIT | (5 << 16) });
  expect([kind[0], flags[0]]).toEqual([RayKind.query, 5]);
});
