// Values of Vulkan's enumerations that rayscope does not know.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { NONE } from "../../src/model/common.ts";
import { loadContentHasher } from "../../src/model/hashes.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { PipelineType } from "../../src/vulkan/protocol/commands.ts";
import { PipelineTable } from "../../src/vulkan/state/pipelines.ts";
import { ShaderTable } from "../../src/vulkan/state/shaders.ts";
import { bytesFor, open } from "../format/support.ts";

const FACTS = { controlAddress: 256n, device: { limits: { handleSizeBytes: 32 } } };
const [FRAGMENT, RAYGEN, SUBPASS_SHADING, CLUSTER_CULLING, NEWER_GROUP] = [0x10, 0x100, 0x4000, 0x80000, 1e9];

async function recordPipelines() {
  const recorder = await Recorder.create(memorySink());
  const shaders = new ShaderTable(FACTS, await loadContentHasher(), undefined);
  const table = new PipelineTable(recorder, FACTS, shaders, 1);
  const create = async (id, bindPoint, stageBits, groups = []) => {
    const code = new Uint8Array(4);
    const stages = stageBits.map((stageBit) => ({ stageBit, entryPoint: "main", code, constants: [] }));
    const rest = { flags: 0, maxRecursionDepth: 0, libraries: [], state: code, concernsRays: true };
    const reply = await table.onDescribed({ id, bindPoint, stages, groups, ...rest });
    table.onCreated({ id, handle: BigInt(id), instrumented: true, groupHandles: [], stackSizes: [] });
    return reply;
  };
  await create(1, PipelineType.compute, [SUBPASS_SHADING]);
  await create(2, PipelineType.graphics, [CLUSTER_CULLING, FRAGMENT]);
  const group = { groupType: NEWER_GROUP, shaders: [0, NONE, NONE, NONE] };
  const reply = await create(3, PipelineType.rayTracing, [RAYGEN], [group]);
  return { reply, bytes: await bytesFor(await recorder.finish()) };
}

it.each([
  ["today's file", async () => (await recordPipelines()).bytes],
  ["a stored file", () => readFileSync(fromRoot("test/fixtures/version-2-unknown-kinds.rayscope"))],
])("keeps unknown stages and groups in their places, in %s", async (_, read) => {
  const { pipelines, warnings } = await open(await read());
  expect(warnings).toEqual([]);
  expect(pipelines.map(({ stages }) => stages.map(({ kind }) => kind))).toEqual([
    ["unknown"],
    ["unknown", "fragment"],
    ["raygen"],
  ]);
  expect(pipelines[0].functions[0].role).toBe("unknown");
  expect(pipelines[2].groups).toEqual([{ type: "unknown", general: 0 }]);
});

it("adds no closest-hit shader to a group of an unknown type", async () => {
  expect((await recordPipelines()).reply.addedClosestHit).toHaveLength(0);
});
