import { expect, it } from "vitest";
import { loadContentHasher } from "../../src/model/hashes.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { PipelineTable } from "../../src/vulkan/state/pipelines.ts";
import { ShaderTable } from "../../src/vulkan/state/shaders.ts";

const FACTS = { controlAddress: 256n, device: { limits: { handleSizeBytes: 32 } } };
const [COMPUTE_STAGE, COMPUTE_PIPELINE, KEPT_FRAMES] = [0x20, 1, 10];

const stageOf = (byte, constants = []) => ({
  stageBit: COMPUTE_STAGE,
  entryPoint: "main",
  code: new Uint8Array(4).fill(byte),
  codeConcernsRays: true,
  constants,
});

it("instruments the same code with the same constants once", async () => {
  const jobs = [];
  const pool = { run: async (_, job) => jobs.push(job) && { problem: "it is no shader" } };
  const shaders = new ShaderTable(FACTS, await loadContentHasher(), pool);
  const constants = [{ id: 3, value: Uint8Array.of(1) }];
  for (const stage of [stageOf(1), stageOf(2), stageOf(1), stageOf(1, constants), stageOf(1, constants)])
    expect((await shaders.prepare(stage, false).change).warnings).toHaveLength(1);
  expect(jobs.map((job) => [job.code[0], job.constants.size])).toEqual([
    [1, 0],
    [2, 0],
    [1, 1],
  ]);
});

it("knows which pipeline a reused handle named at an earlier submit, for as long as its times may come", async () => {
  const table = new PipelineTable(await Recorder.create(memorySink()), FACTS, undefined, KEPT_FRAMES);
  const nothing = new Uint8Array();
  const live = (id, frame) => {
    const parts = { stages: [], groups: [], libraries: [], state: Uint8Array.of(id) };
    table.onDescribed({ id, bindPoint: COMPUTE_PIPELINE, flags: 0, maxRecursionDepth: 0, ...parts });
    table.onCreated({ id, handle: 7n, instrumented: true, groupHandles: nothing, stackSizes: [] });
    table.onDestroyed({ handle: 7n, frame });
  };
  const idsAtSubmits = () => [15, 25, 35].map((submitId) => table.get(7n, submitId)?.id);
  live(10, 1);
  live(20, 1 + KEPT_FRAMES);
  expect(idsAtSubmits()).toEqual([10, 20, 20]);
  live(30, 2 + KEPT_FRAMES);
  expect(idsAtSubmits()).toEqual([undefined, 20, 30]);
});
