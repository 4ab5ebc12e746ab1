import { createCapture } from "../../src/model/capture.ts";
import { emptyRayTotals } from "../../src/model/dispatches.ts";
import { emptyTimeline } from "../../src/model/timeline.ts";
import { PipelineRegistry } from "../../src/recorder/pipeline-registry.ts";

export const RAYS = 0xfedcba9876543210n;
export const QUERIES = 0xabn;

export const sized = (group_x, group_y, group_z) => ({ group_x, group_y, group_z });

export function dispatchOf(pipelineHash, size, rayCount = 0) {
  const fixed = { kind: "ray-tracing", sequence: 0, resolutionScale: 1, lostRayCount: 0, tlasBuilds: [] };
  return { ...fixed, ...emptyRayTotals(), pipelineHash, size, rayCount };
}

export function spanOf(stage, name, startNs, durationNs, rest = {}) {
  return { queue: 0, stage, name, startNs, durationNs, frame: 7, submit: 0, ...rest };
}

/** What the layer would make of one frame of a small program. */
export function layerCapture() {
  const registry = new PipelineRegistry();
  const stage = (kind, stackBytes, name) => ({ kind, stackBytes, name, entryPoint: "main" });
  registry.register({ apiHash: QUERIES, kind: "compute", stages: [stage("compute")] });
  registry.register({ apiHash: 5n, kind: "graphics", stages: [stage("vertex"), stage("fragment")] });
  registry.register({
    apiHash: RAYS,
    kind: "ray-tracing",
    name: "path tracer ☀",
    instrumented: true,
    stages: [
      stage("raygen", 96, "camera.rgen"),
      stage("miss", 0),
      stage("any-hit", 16),
      stage("closest-hit"),
    ],
  });
  const traced = { pipelineHash: RAYS, label: "frame/früh" };
  return createCapture("rayscope", {
    origin: { device: { name: "llvmpipe" }, createdAt: "2026-03-04T05:06:07.000Z", frames: [7] },
    pipelines: registry.list(),
    dispatches: [dispatchOf(RAYS, [64, 32, 1], 3000), dispatchOf(RAYS, [17, 5, 3], 255)],
    timeline: {
      ...emptyTimeline(),
      originNs: 2n ** 60n + 1n,
      queues: [
        { name: "main", kind: "graphics" },
        { name: "async", kind: "compute" },
      ],
      submits: [{ id: 0, queue: 0, cpuNs: 55n }],
      calibrations: [{ cpuNs: 50n, gpuNs: 2n ** 60n }],
      spans: [
        spanOf("RT", "rays", 0, 10, { ...traced, frame: 6, args: sized(1, 1, 1) }),
        spanOf("cmd-buffer", "cmd_buffer", 100, 9000),
        spanOf("as-build", "as_build", 200, 300, { args: { n_tlas: 0, n_blas: 2 }, label: "frame" }),
        spanOf("as-build", "as_build", 500, 250, { args: { n_tlas: 0, n_blas: 2 }, label: "frame" }),
        spanOf("as-build", "as_copy", 800, 50, { label: "frame" }),
        spanOf("RT", "rays", 1000, 4001, { ...traced, args: sized(64, 32, 1) }),
        spanOf("compute", "compute", 1500, 700, {
          queue: 1,
          submit: 1,
          pipelineHash: QUERIES,
          args: sized(9, 1, 1),
        }),
        spanOf("RT", "rays", 6000, 77, { ...traced, args: sized(17, 5, 3) }),
        spanOf("RT", "rays", 2 ** 37, 5, { submit: 2 }),
      ],
    },
  });
}
