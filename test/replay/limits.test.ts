import { describe, expect, it, vi } from "vitest";
import { NONE } from "../../src/model/common.ts";
import { InputError } from "../../src/model/errors.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { threadPool } from "../../src/node/threads.ts";
import { BUILDERS, createEngine, createReplayServer, reshape } from "../../src/replay/index.ts";
import { Kernel } from "../../src/replay/wasm.ts";
import {
  blasOf,
  moved,
  randomRays,
  randomScene,
  raysOf,
  sceneOf,
  seeded,
  triangles,
  wall,
} from "./scenes.ts";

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

describe("memory", () => {
  it("gives a clear message for a scene beyond 4 GiB", async () => {
    const million = {
      kind: "triangles",
      flags: 0,
      positions: new Float32Array(9),
      indices: new Uint32Array(3e6),
    };
    await expect(engine.load(sceneOf([blasOf(...Array(40).fill(million))]))).rejects.toThrow(
      /too large.*4 GiB/,
    );
    const kernel = new Kernel();
    expect(() => kernel.allocate(2 ** 32)).toThrow(InputError);
  });

  it.each(BUILDERS)("works above 2 GiB, where addresses look negative, with %s", async (builder) => {
    const allocate = Kernel.prototype.allocate;
    vi.spyOn(Kernel.prototype, "allocate").mockImplementationOnce(function (bytes) {
      allocate.call(this, 2.5 * 2 ** 30);
      return allocate.call(this, bytes);
    });
    const random = seeded(15);
    const description = reshape({ builder })(randomScene(random));
    const rays = randomRays(random, 200);
    const outcomes = [];
    for (const one of [createEngine(), engine]) {
      const scene = await one.load(description);
      const tally = scene.createTally({ perPrimitive: true });
      outcomes.push([await scene.trace(rays, { tally }), await tally.finish(), await scene.visits(rays, 30)]);
    }
    expect(Kernel.prototype.allocate).toHaveNthReturnedWith(
      1,
      expect.toSatisfy((address) => address > 2 ** 31),
    );
    vi.restoreAllMocks();
    expect(outcomes[0]).toEqual(outcomes[1]);
  });

  it("is handed out without overlap, and all comes back", () => {
    const kernel = new Kernel();
    const random = seeded(1);
    const first = kernel.borrow(1, (address) => address);
    const blocks = [];
    for (let turn = 0; turn < 2000; turn++) {
      if (random() < 0.45 && blocks.length > 0) {
        kernel.free(blocks.splice(random.below(blocks.length), 1)[0].start);
        continue;
      }
      const size = random.below(3000);
      const start = kernel.allocate(size);
      expect(blocks.some((block) => start < block.start + block.size && block.start < start + size)).toBe(
        false,
      );
      blocks.push({ start, size });
    }
    for (const { start } of blocks) kernel.free(start);
    expect(kernel.allocate(10_000_000)).toBe(first);
  });

  it("is freed on the workers for what no scene shares, and a shared tree is sent once", async () => {
    const requests = [];
    // Messages are copied, as they are for a browser's worker.
    const pool = {
      size: 1,
      start(onMessage) {
        const serve = createReplayServer((reply, transfer) =>
          onMessage(structuredClone(reply, { transfer })),
        );
        const post = (request, transfer) => {
          requests.push(request);
          serve(structuredClone(request, { transfer }));
        };
        return { post, close() {} };
      },
    };
    const pooled = createEngine(pool);
    const [kept, replaced] = [blasOf(triangles(wall(5))), blasOf(triangles(wall(3)))];
    const before = await pooled.load(sceneOf([kept, replaced]));
    const after = await pooled.load(sceneOf([kept, blasOf(triangles(wall(4)))]));
    const distance = async (scene) => (await scene.trace(raysOf([{}]))).t[0];
    expect([await distance(before), await distance(after)]).toEqual([3, 4]);
    const [, , sent] = requests.findLast(({ method }) => method === "load").args;
    expect(sent.map(({ image }) => Boolean(image))).toEqual([false, true]);
    after.release();
    expect(requests.at(-1)).toEqual({ method: "unload", args: [[expect.any(Number), sent[1].id]] });
    expect(await distance(before)).toBe(3);
    await expect(distance(after)).rejects.toThrow("released");
  });
});
