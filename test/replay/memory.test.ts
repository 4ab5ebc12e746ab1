import { afterEach, describe, expect, it, vi } from "vitest";
import { threadPool } from "../../src/node/threads.ts";
import { Bank, Banks } from "../../src/replay/banks.ts";
import {
  createEngine,
  createReplay,
  createReplayServer,
  RESULT_COLUMNS,
  TooLargeError,
} from "../../src/replay/index.ts";
import { HEAP_START } from "../../src/replay/layout.ts";
import { KernelRunner } from "../../src/replay/runner.ts";
import { TallyParts } from "../../src/replay/tally.ts";
import { createMemory } from "../../src/replay/wasm.ts";
import { captureScript } from "./captures.ts";
import { digestOf, SHAPES, variedScene } from "./digests.ts";
import { blasOf, moved, randomRays, raysOf, sceneOf, seeded, triangles, wall } from "./scenes.ts";

/** What the first release gave for seeds 0 and up. */
const RELEASED_DIGESTS = `70eff65b490e 3d5154afb754 55b363ddf952 3cb757fd4257 53a1629a6792 0a34aed88cc8
  c85a81ec35b9 6c23471ac9c1 81567385a58a aee8ae3ef55c 5e3c29c6d4bd 432d348d74fb
  ab96c234ed36 99fc42bfeb32 1eb22c57b362 6043191050fe 6489c2a6a206 1a1ba266016e
  52b9c8b3ffca 07e8fbeb8d70 56ed797b0aea e86671293a15 490e53766338 decfdb79a38b`.split(/\s+/);

/** Workers that share no memory, as in a page opened from disk. */
function copyingPool(size, requests = []) {
  return {
    size,
    start(onMessage) {
      const serve = createReplayServer((reply, transfer) => onMessage(structuredClone(reply, { transfer })));
      const post = (request, transfer) => {
        const copy = structuredClone(request, { transfer });
        requests.push(copy);
        serve(copy);
      };
      return { post, close() {} };
    },
  };
}

async function expectReleasedResults(engine) {
  const digests = [];
  for (const seed of RELEASED_DIGESTS.keys())
    digests.push(await digestOf(engine, seed, SHAPES[seed % SHAPES.length]));
  engine.close();
  expect(digests).toEqual(RELEASED_DIGESTS);
}

function useThreeBanks({ areShared }) {
  const banks = [0, 1, 2].map((index) => new Bank(index, createMemory(areShared)));
  for (const bank of banks) bank.allocate(2.5 * 2 ** 30);
  let turn = 0;
  vi.spyOn(Banks.prototype, "roomFor").mockImplementation(() => banks[turn++ % banks.length]);
}

afterEach(() => vi.restoreAllMocks());

describe("trees, hits, counters and visits are those of the first release", () => {
  it("on one thread", () => expectReleasedResults(createEngine()));

  it("on threads that share memory", () => expectReleasedResults(createEngine(threadPool(2))));

  it("on threads that hold copies", () => expectReleasedResults(createEngine(copyingPool(2))));

  it("with the BLASes spread over three memories, above 2 GiB where addresses look negative", () => {
    useThreeBanks({ areShared: false });
    return expectReleasedResults(createEngine());
  });
});

describe("a table in shared memory", () => {
  const rays = randomRays(seeded(5), 20_003);

  async function resultsAndCost(engine) {
    const scene = await engine.open(variedScene(3, {}));
    const tally = scene.createTally({ perPrimitive: true });
    const results = await scene.replay(rays, { tally });
    const cost = await tally.finish();
    engine.close();
    expect(cost.total.finalHits).toBeGreaterThan(100);
    return JSON.stringify([RESULT_COLUMNS.map((name) => results[name].join()), cost]);
  }

  it.each([false, true])(
    "gives what one thread gives, when two share it; three memories: %s",
    async (isSpread) => {
      const expected = await resultsAndCost(createEngine());
      if (isSpread) useThreeBanks({ areShared: true });
      const requests = [];
      // These workers answer at once, so the second must be let in between the first one's chunks.
      const add = Atomics.add;
      let turn = 0;
      vi.spyOn(Atomics, "add").mockImplementation((...args) => (++turn === 4 ? 2 ** 31 : add(...args)));
      const pool = { ...copyingPool(2, requests), sharesMemory: true };
      expect(await resultsAndCost(createEngine(pool))).toBe(expected);
      expect(requests.filter(({ method }) => method === "traceTable")).toHaveLength(2);
      vi.restoreAllMocks();
      expect(await resultsAndCost(createEngine(threadPool(2)))).toBe(expected);
    },
  );

  it("is freed with its scene, if it was never recycled or its job failed", async () => {
    const bank = new Bank(0, createMemory(true));
    vi.spyOn(Banks.prototype, "roomFor").mockReturnValue(bank);
    const engine = createEngine({ ...copyingPool(2), sharesMemory: true });
    const scene = await engine.load(variedScene(3, {}));
    await scene.replay(rays);
    const usedBytes = bank.usedBytes;
    vi.spyOn(KernelRunner.prototype, "traceTable").mockImplementationOnce(() => {
      throw new Error("broken");
    });
    await expect(scene.replay(rays, { willRecycle: true })).rejects.toThrow("broken");
    expect(bank.usedBytes).toBe(usedBytes);
    await scene.replay(rays, { willRecycle: true });
    expect(bank.usedBytes).toBeGreaterThan(usedBytes + rays.count * 100);
    scene.release();
    expect(bank.usedBytes).toBeLessThan(usedBytes);
  });

  /** Each batch has a ray for each of its TLASes. */
  function captureOf(...batches) {
    const script = captureScript();
    script.blas([triangles(wall(1))]);
    const tlases = [script.tlas([{}]), script.tlas([{}])];
    script.dispatch(
      batches.map((named) => ({
        ...raysOf(named.map(() => ({}))),
        tlas: Uint32Array.from(named, (at) => tlases[at]),
      })),
    );
    return script.finish();
  }
  const fail = () => {
    throw new Error("stopped");
  };

  it("is freed when its run is cancelled, though the scene stays loaded", async () => {
    const bank = new Bank(0, createMemory(true));
    vi.spyOn(Banks.prototype, "roomFor").mockReturnValue(bank);
    const pool = { ...copyingPool(2), sharesMemory: true };
    const replay = createReplay(await captureOf([0], [0], [0]), { pool });
    await replay.run();
    const { usedBytes } = bank;
    for (const options of [{ onProgress: fail }, { onRays: fail }]) {
      await expect(replay.run(options)).rejects.toThrow("stopped");
      expect(bank.usedBytes).toBe(usedBytes);
    }
  });

  /** Its workers answer late. `canStart` says how many there can be. */
  function slowPool(canStart = 2) {
    const { start } = copyingPool(2);
    const pool = { size: 2, sharesMemory: true, busyCount: 0 };
    pool.start = (onMessage) => {
      if (canStart-- === 0) fail();
      const worker = start((reply) => {
        pool.busyCount--;
        onMessage(reply);
      });
      const post = (...args) => {
        pool.busyCount++;
        setTimeout(worker.post, 0, ...args);
      };
      return { ...worker, post };
    };
    return pool;
  }

  it("and its tally outlast the worker, when other rays of the batch fail", async () => {
    const pool = slowPool();
    const replay = createReplay(await captureOf([0, 1]), { pool });
    const change = (scene) => (scene.tlasBuild === 2 ? fail() : scene);
    const free = vi.spyOn(TallyParts.prototype, "free");
    const finished = vi.spyOn(KernelRunner.prototype, "traceTable");
    await expect(replay.run({ change })).rejects.toThrow("stopped");
    expect([pool.busyCount, finished.mock.calls.length]).toEqual([0, 1]);
    expect(free).toHaveBeenCalledAfter(finished);
  });

  it("outlasts the first worker, when the second cannot start", async () => {
    const pool = slowPool(1);
    const scene = await createEngine(pool).open(sceneOf([blasOf(triangles(wall(1)))]));
    await expect(scene.replay(rays)).rejects.toThrow("stopped");
    expect(pool.busyCount).toBe(0);
  });
});

describe("a BLAS", () => {
  it("is built when a ray first enters it, and only then", async () => {
    const build = vi.spyOn(KernelRunner.prototype, "build");
    const blases = [blasOf(triangles(wall(1))), blasOf(triangles(wall(2)))];
    const scene = await createEngine().open(sceneOf(blases, [{}, { blas: 1, transform: moved(100, 0, 0) }]));
    expect(build).toHaveBeenCalledTimes(0);
    expect([...(await scene.trace(raysOf([{}, {}]))).t]).toEqual([1, 1]);
    expect(build).toHaveBeenCalledTimes(1);
    expect([...(await scene.trace(raysOf([{}, { origin: [100, 0, 0] }]))).t]).toEqual([1, 2]);
    expect(build).toHaveBeenCalledTimes(2);
  });

  it("may end where the memory did, though the kernel reads ahead", async () => {
    const bank = new Bank(0, createMemory(false));
    const room = bank.allocate(4_000_000);
    bank.allocate(bank.memory.buffer.byteLength - bank.usedBytes - room.address - 256);
    vi.spyOn(Banks.prototype, "roomFor").mockReturnValue(bank);
    const scene = await createEngine().load(sceneOf([blasOf(triangles([-1, -1, 1, 2, -1, 1, -1, 2, 1]))]));
    bank.free(room);
    expect([...(await scene.trace(raysOf(Array(17).fill({})))).t]).toEqual(Array(17).fill(1));
  });

  it("is refused past the limit", async () => {
    const million = { ...triangles(wall(1)), indices: new Uint32Array(3e6) };
    const opening = createEngine().open(sceneOf([blasOf(...Array(40).fill(million))]));
    await expect(opening).rejects.toThrow(TooLargeError);
    await expect(opening).rejects.toThrow(/40,000,000 primitives.*Split it/);
  });

  it("is sent once to a worker that holds copies, however many scenes have it", async () => {
    const requests = [];
    const engine = createEngine(copyingPool(1, requests));
    const kept = blasOf(triangles(wall(5)));
    const before = await engine.load(sceneOf([kept, blasOf(triangles(wall(3)))]));
    const after = await engine.load(sceneOf([kept, blasOf(triangles(wall(4)))]));
    const distance = async (scene) => (await scene.trace(raysOf([{}]))).t[0];
    expect([await distance(before), await distance(after)]).toEqual([3, 4]);
    after.release();
    expect(await distance(before)).toBe(3);
    await expect(distance(after)).rejects.toThrow("released");
    // A TLAS and two BLASes, then the other TLAS and its own BLAS.
    expect(requests.map(({ args: [job] }) => job.banks[0].missing.length)).toEqual([3, 2, 0]);
  });
});

it("hands out memory without overlap, and all comes back", () => {
  const bank = new Bank(0, createMemory(false));
  const random = seeded(1);
  const first = HEAP_START;
  const blocks = [];
  for (let turn = 0; turn < 2000; turn++) {
    if (random() < 0.45 && blocks.length > 0) {
      bank.free(blocks.splice(random.below(blocks.length), 1)[0]);
      continue;
    }
    const block = bank.allocate(random.below(3000));
    const overlaps = ({ address, bytes }) =>
      block.address < address + bytes && address < block.address + block.bytes;
    expect(blocks.some(overlaps)).toBe(false);
    blocks.push(block);
  }
  for (const block of blocks) bank.free(block);
  expect(bank.allocate(10_000_000).address).toBe(first);
  expect(() => bank.allocate(2 ** 32)).toThrow(TooLargeError);
});
