import { describe, expect, it } from "vitest";
import { validate } from "../../src/analysis/validation/index.ts";
import { NONE } from "../../src/model/common.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { createReplay } from "../../src/replay/index.ts";
import { captureOf, IDENTITY, instancesOf, strip, withTrees } from "./captures.ts";
import { exportRra, nodeViews, packChunks, readRra, unpackChunks, warningCodes } from "./support.ts";

const sceneOf = (rows) =>
  captureOf({
    blases: [[strip(64)]],
    instances: instancesOf(rows),
    dispatches: [{ size: [1, 1, 1], rays: allocateRays(1) }],
  });
const summaries = async (capture) =>
  (await validate(capture)).map(({ rule, message }) => `${rule}: ${message}`);

/** Exports a scene, and lets `damage` change the memory of one of its structures. */
async function damaged(structure, damage, width = 4) {
  const { bytes } = await exportRra(await withTrees(sceneOf([{}]), { width, leafSize: 1 }));
  const { nodeOffsets, leafOffsets } = await (await readRra(bytes)).readTree(structure);
  const chunks = await unpackChunks(bytes);
  const views = nodeViews(chunks.filter(({ name }) => name === "RawAccelStruct")[structure]);
  damage({ ...views, root: 32, second: nodeOffsets[1] / 4, leaf: leafOffsets[0] / 4 });
  return readRra(await packChunks(chunks));
}

describe("the validator, on trees", () => {
  const put = (array, at, value) => array.fill(value, at, at + 1);

  it.each([
    [
      "a wild pointer",
      0,
      ({ words, root }) => put(words, root + 1, 0x7fff_fff5),
      /child 1 of node 0 \(at byte 128\) points outside/,
    ],
    [
      "a cycle",
      0,
      ({ words, second }) => put(words, second, 0x15),
      /child 0 of node 1 \(at byte 256\) points back/,
    ],
    ["a shared node", 0, ({ words, root }) => put(words, root + 1, words[root]), /another parent/],
    ["an instance in a BLAS", 0, ({ words, root, leaf }) => put(words, root, leaf / 2 + 6), /kind of node/],
    [
      "a triangle in a TLAS",
      1,
      ({ words, root }) => put(words, root, words[root] - 6),
      /In TLAS 1, .* kind of node/,
    ],
    ["a geometry index", 0, ({ words, leaf }) => put(words, leaf + 12, 1), /names a geometry/],
    ["a primitive index", 0, ({ words, leaf }) => put(words, leaf + 13, 0x7fff_ffff), /far beyond/],
  ])("names %s, which the reader cuts", async (_, structure, damage, message) => {
    const capture = await damaged(structure, damage);
    expect(warningCodes(capture)).toEqual(["tree-damaged"]);
    expect(await summaries(capture)).toEqual([expect.stringMatching(message)]);
    expect((await createReplay(capture).run()).rayCount).toBe(1);
  });

  it.each([
    [
      "a node outside its parent",
      0,
      ({ floats, second }) => put(floats, second + 4, -5),
      /child 0 of node 0 .* stick out/,
    ],
    [
      "a triangle outside its leaf",
      0,
      ({ floats, leaf }) => put(floats, leaf + 2, 3),
      /primitive that sticks out/,
    ],
    ["NaN in a box", 0, ({ floats, root }) => put(floats, root + 5, Number.NaN), /NaN in its box/],
    ["NaN in a triangle", 0, ({ floats, leaf }) => put(floats, leaf + 1, Number.NaN), /NaN coordinate/],
    [
      "an instance outside its box",
      1,
      ({ floats, leaf }) => put(floats, leaf + 23, 20),
      /misses part of its BLAS/,
    ],
  ])("names %s", async (_, structure, damage, message) => {
    const [finding, ...others] = await validate(await damaged(structure, damage));
    expect(finding).toMatchObject({ rule: "invalid-tree", severity: "error", objects: [{ structure }] });
    expect(finding.message).toMatch(message);
    expect(others).toEqual([]);
  });

  it.each([
    ["a low midpoint", ({ words, leaf }) => put(words, leaf + 1, words[leaf + 1] & ~(0x3ff << 10))],
    ["no end bit", ({ words }) => put(words, words[10] / 4 - 1, words[words[10] / 4 - 1] & ~8)],
  ])("names a packet with %s", async (_, damage) => {
    expect(await summaries(await damaged(0, damage, 8))).toEqual([expect.stringMatching(/triangle packet/)]);
  });

  it("accepts an inactive triangle under a NaN box", async () => {
    const capture = await withTrees(sceneOf([{}]), { leafSize: 1 });
    const { children, childBounds, itemPrimitive } = await capture.readTree(0);
    childBounds[children.indexOf(LEAF_BIT) * 6] = Number.NaN;
    expect(await validate(capture)).toHaveLength(1);
    (await capture.readGeometry(0))[0].positions[itemPrimitive[0] * 9] = Number.NaN;
    expect(await validate(capture)).toEqual([]);
  });

  it.each([
    [1023, 0],
    [1024, 1],
  ])("on a chain of %i boxes has %i findings", async (nodeCount, findingCount) => {
    const chain = (tree) => ({
      ...tree,
      nodeCount,
      children: new Uint32Array(nodeCount * 4).map((_, slot) =>
        slot % 4 ? NONE : slot / 4 + 1 < nodeCount ? slot / 4 + 1 : LEAF_BIT,
      ),
      childBounds: new Float32Array(nodeCount * 24).map((_, plane) => (plane % 6 < 3 ? -99 : 99)),
    });
    const capture = await withTrees(sceneOf([{}]), {}, (tree, build) => (build === 1 ? chain(tree) : tree));
    expect(await validate(await readRra((await exportRra(capture)).bytes))).toHaveLength(findingCount);
  });
});

describe("the validator, on instances", () => {
  const flat = IDENTITY.with(5, 0);

  it("accepts inactive, hidden, mirrored and tiny ones", async () => {
    const rows = [
      { blas: NONE, blasAddress: 0n, transform: Array(12).fill(Number.NaN) },
      { mask: 0, transform: flat },
      { transform: IDENTITY.with(0, -1) },
      { transform: IDENTITY.map((value) => value * 1e-9) },
      { transform: [1, 1, 0, 0, -1e-9, 1e-9, 0, 0, 0, 0, 1, 0] },
    ];
    expect(await validate(sceneOf(rows))).toEqual([]);
  });

  it("names each fault once, with its first instance and a count", async () => {
    const rows = [
      {},
      { transform: flat },
      { transform: [1, 2, 3, 0, 0.1, 0.2, 0.3, 0, 0, 1, 1, 0] },
      { transform: IDENTITY.with(3, Number.NaN) },
      { blas: NONE, blasAddress: 0x1234_5600n },
      { blas: 1 },
    ];
    expect(await summaries(sceneOf(rows))).toEqual([
      "singular-transform: Instance 1 of TLAS 1 (mesh: 0 é) has a transform that cannot be inverted. 2 instances have this fault.",
      "singular-transform: Instance 3 of TLAS 1 (mesh: 0 é) has a transform with an infinite or NaN element.",
      "stale-blas: Instance 4 of TLAS 1 points to 0x0000000012345600, where no BLAS lived when the TLAS was built.",
      "stale-blas: Instance 5 of TLAS 1 points to TLAS 1, which is a TLAS.",
    ]);
  });

  it("names a BLAS that was destroyed before a dispatch, but not after", async () => {
    const capture = sceneOf([{}]);
    capture.structures[0].destroyedAt = capture.dispatches[0].sequence + 1;
    expect(await validate(capture)).toEqual([]);
    capture.structures[0].destroyedAt -= 2;
    expect(await summaries(capture)).toEqual([
      expect.stringMatching(/^stale-blas.*destroyed before dispatch 0/),
    ]);
  });
});
