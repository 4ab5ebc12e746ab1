import { describe, expect, it } from "vitest";
import { NONE } from "../../src/model/common.ts";
import { InputError } from "../../src/model/errors.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { threadPool } from "../../src/node/threads.ts";
import { createEngine } from "../../src/replay/index.ts";
import { blasOf, moved, raysOf, sceneOf, triangles, wall } from "./scenes.ts";

const engine = createEngine();
const leaf = (number) => LEAF_BIT + number;

/** Every box holds everything. Leaves are lists of [geometry, primitive]. */
function driverTree(width, nodes, leaves) {
  const children = Uint32Array.from(
    nodes.flatMap((own) => [...own, ...Array(width - own.length).fill(NONE)]),
  );
  let end = 0;
  return {
    provenance: "measured",
    width,
    nodeCount: nodes.length,
    children,
    childBounds: new Float32Array(children.length * 6).map((_, at) => (at % 6 < 3 ? -1000 : 1000)),
    leafStart: Uint32Array.from([[], ...leaves], ({ length }) => {
      end += length;
      return end;
    }),
    itemGeometry: Uint32Array.from(leaves.flat(), ([geometry]) => geometry),
    itemPrimitive: Uint32Array.from(leaves.flat(), ([, primitive]) => primitive),
  };
}

describe("a driver's tree", () => {
  it.each([4, 8])("may be 1,024 deep on both levels and %i wide", async (width) => {
    const comb = (place) => {
      const nodes = Array.from({ length: 1024 }, (_, node) =>
        Array.from({ length: width }, (_, slot) => (slot === place && node < 1023 ? node + 1 : leaf(0))),
      );
      // Only the last node leads to the item.
      nodes[1023][0] = leaf(1);
      return driverTree(width, nodes, [[], [[0, 0]]]);
    };
    // Whichever end of equally near children goes first, one of these fills the stack.
    for (const place of [0, width - 1]) {
      const blas = { ...blasOf(triangles(wall(1))), tree: comb(place) };
      const scene = await engine.load({ ...sceneOf([blas]), tree: comb(place) });
      const results = await scene.trace(raysOf(Array.from({ length: 100 }, () => ({}))));
      expect(new Set(results.t)).toEqual(new Set([1]));
      expect(new Set(results.steps)).toEqual(new Set([2 * (1024 * width + 1)]));
    }
  });

  it("may have large leaves of several geometries, split primitives and items that name nothing", async () => {
    const items = [
      [0, 0],
      [1, 0],
      [0, 1],
      [0, 2],
      [0, 3],
      [0, 4],
      [0, 5],
      [0, 99],
      [7, 0],
    ];
    const tree = driverTree(4, [[leaf(0), leaf(1)]], [items, [[0, 5]]]);
    const blas = { ...blasOf(triangles([9, 8, 7, 6, 5, 4].flatMap(wall)), triangles(wall(10))), tree };
    const tlas = driverTree(
      4,
      [[leaf(0)]],
      [
        [
          [0, 0],
          [0, 5],
          [0, 1],
        ],
      ],
    );
    const scene = await engine.load({ ...sceneOf([blas], [{}, { transform: moved(0, 0, -1) }]), tree: tlas });
    const results = await scene.trace(raysOf([{}]));
    expect([results.t[0], results.instance[0], results.primitive[0]]).toEqual([3, 1, 5]);
    expect([results.steps[0], results.triangleTests[0], results.instancesEntered[0]]).toEqual([8, 16, 2]);
    expect(await scene.visits(raysOf([{}]), 0)).toHaveLength(8);
    expect(scene.blasTrees[0]).toBe(tree);
  });

  it("is entered where a rebraided instance points", async () => {
    const tree = driverTree(4, [[1, leaf(1)], [leaf(0)]], [[[0, 0]], [[0, 1]]]);
    Object.assign(tree, { nodeOffsets: Uint32Array.of(128, 256), leafOffsets: Uint32Array.of(384, 448) });
    const tlas = driverTree(
      4,
      [[leaf(0)]],
      [
        [
          [0, 0],
          [0, 0],
        ],
      ],
    );
    tlas.itemEntry = Uint32Array.of(256 / 8 + 5, 448 / 8);
    const scene = await engine.load({
      ...sceneOf([{ ...blasOf(triangles([2, 1].flatMap(wall))), tree }]),
      tree: tlas,
    });
    expect((await scene.visits(raysOf([{}]), 0)).slice(2)).toEqual([
      { instance: 0, kind: "node", index: 1 },
      { instance: 0, kind: "leaf", index: 0, hitT: 2 },
      { instance: 0, kind: "leaf", index: 1, hitT: 1 },
    ]);
  });

  it.each([
    ["a cycle", [[1], [1, leaf(0)]]],
    ["2⁶⁰ paths", Array.from({ length: 61 }, (_, node) => (node < 60 ? [node + 1, node + 1] : [leaf(0)]))],
  ])("is refused with %s, also from a worker", async (_, nodes) => {
    const pooled = createEngine(threadPool(2));
    const blas = {
      ...blasOf(triangles(Array(3000).fill(1).flatMap(wall))),
      tree: driverTree(4, nodes, [[[0, 0]]]),
    };
    await expect(pooled.load(sceneOf([blas]))).rejects.toThrow(InputError);
    pooled.close();
  });
});
