import { describe, expect, it } from "vitest";
import { internalHash } from "../../src/model/digests.ts";
import { memorySink } from "../../src/model/sink.ts";
import { pipelineApiHash } from "../../src/recorder/api-hash.ts";
import { PipelineRegistry } from "../../src/recorder/pipeline-registry.ts";
import { Recorder } from "../../src/recorder/recorder.ts";

const stage = (kind, stackBytes) => ({ kind, entryPoint: "main", stackBytes });
const STAGES = [
  stage("raygen", 24),
  stage("any-hit", 320),
  stage("miss", 8),
  stage("any-hit", 16),
  stage("intersection", 400),
  stage("closest-hit", 40),
  stage("callable", 4),
];
const rayTracing = (apiHash, more = {}) => ({ apiHash, kind: "ray-tracing", stages: STAGES, ...more });

describe("the pipeline registry", () => {
  it("derives internal hashes as RADV does", () => {
    expect(internalHash(0xdedb38a3d7cbce58n, 0)).toBe(0xf828db0d5854afddn);
    expect(internalHash(0xdedb38a3d7cbce58n, 8)).toBe(0x7362e80bc8d46ca5n);
    expect(internalHash(0xa431a7042fe5bfe8n, 9, "blake3")).toBe(0xf0f32182a0094584n);
  });

  it("lists a record per function, then traversal and the prolog", () => {
    const { functions } = new PipelineRegistry().register(rayTracing(7n));
    const record = (name, index, stackBytes, synthetic) => [
      name,
      internalHash(7n, index),
      stackBytes,
      synthetic,
    ];
    expect(functions.map((it) => [it.name, it.internalHash, it.stackBytes, it.synthetic])).toEqual([
      record("rgen_0", 0, 24),
      record("miss_2", 2, 8),
      record("chit_5", 5, 40),
      record("call_6", 6, 4),
      record("traversal", 7, 720, true),
      record("_amdgpu_cs_main", 8, 0, true),
    ]);
  });

  it("gives a compute or graphics pipeline one record under its API hash, and a library none", () => {
    const registry = new PipelineRegistry();
    registry.register({ apiHash: 1n, kind: "compute", stages: [stage("compute")] });
    registry.register({ apiHash: 2n, kind: "graphics", stages: [stage("vertex"), stage("fragment")] });
    registry.register(rayTracing(3n, { library: true }));
    expect(registry.list().map(({ functions }) => functions.map((it) => it.internalHash))).toEqual([
      [1n],
      [2n],
    ]);
  });

  it("forgets a destroyed pipeline, which a capture keeps only if it used it", async () => {
    const recorder = await Recorder.create(memorySink());
    for (const hash of [1n, 2n, 3n, 3n]) recorder.pipelines.register(rayTracing(hash));
    recorder.beginDispatch({ size: [1, 1, 1], pipelineHash: 1n });
    for (const hash of [1n, 2n, 3n]) recorder.pipelines.destroy(hash);
    expect(recorder.pipelines.list().map((it) => it.apiHash)).toEqual([3n]);
    expect(recorder.finish().pipelines.map((it) => it.apiHash)).toEqual([1n, 3n]);
  });

  it("hashes a description by its content and its nesting", () => {
    const hashes = [
      ["a", 1n],
      ["a", 2n],
      [["a"], 1n],
      ["a", 1],
    ].map(pipelineApiHash);
    expect(new Set(hashes).size).toBe(4);
    expect(pipelineApiHash(["a", 1n])).toBe(hashes[0]);
  });
});

describe("tracepoints", () => {
  const LATE_NS = 2n ** 60n;
  const span = (queue, startNs, groupX = 4) => ({
    ...{ queue, stage: "RT", name: "rays", args: { group_x: groupX, group_y: 1, group_z: 1 } },
    ...{ beginNs: LATE_NS + BigInt(startNs), endNs: LATE_NS + BigInt(startNs + 3) },
  });

  it("keeps the captured frames and a few on each side, exactly, without empty launches", async () => {
    const recorder = await Recorder.create(memorySink(), { waitForTrigger: true, timingFrames: 2 });
    const queue = recorder.tracepoints.addQueue({ name: "graphics" });
    for (let frame = 0; frame < 20; frame++) {
      if (frame === 10) recorder.startCapture();
      recorder.tracepoints.addBind({ apiHash: 1n, bindPoint: "ray-tracing" });
      recorder.tracepoints.addSpan(span(queue, frame * 10));
      recorder.tracepoints.addSpan(span(queue, frame * 10 + 5, 0));
      recorder.stopCapture();
      recorder.nextFrame();
    }
    const { timeline, origin } = recorder.finish();
    const rays = timeline.spans.filter(({ name }) => name === "rays");
    expect(rays.map(({ frame, startNs, durationNs }) => [frame, startNs, durationNs])).toEqual(
      [0, 1, 2, 3, 4].map((n) => [8 + n, n * 10, 3]),
    );
    expect(timeline.originNs).toBe(LATE_NS + 80n);
    expect(timeline.binds.map((bind) => timeline.spans[bind.beforeSpan].frame)).toEqual([10]);
    expect(origin.frames).toEqual([10]);
  });

  it("does not count a frame that was begun but never used", async () => {
    const recorder = await Recorder.create(memorySink());
    for (let frame = 0; frame < 2; frame++) {
      recorder.beginDispatch({ size: [1, 1, 1] });
      recorder.nextFrame();
    }
    expect(recorder.finish().origin.frames).toEqual([0, 1]);
  });
});

it("warns where a frame has more events before its trigger than it can hold", async () => {
  const recorder = await Recorder.create(memorySink(), { waitForTrigger: true });
  for (let count = 0; count < 1_000_005; count++) recorder.tracepoints.addBind({ bindPoint: "compute" });
  recorder.startCapture();
  const { timeline, warnings } = recorder.finish();
  expect([timeline.binds.length, warnings]).toMatchObject([4, [{ code: "times-dropped", count: 1_000_001 }]]);
});
