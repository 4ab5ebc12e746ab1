// A case records a scene twice: with the fault, and as a near miss. `blames` is the name that the finding must give.

export const LIMITS = {
  maxGeometryCount: 1000,
  maxInstanceCount: 1000,
  maxPrimitiveCount: 100_000,
  scratchAlignmentBytes: 128,
  maxLaunchCount: 1024,
  handleSizeBytes: 32,
  handleAlignmentBytes: 32,
  tableAlignmentBytes: 64,
  maxTableStrideBytes: 4096,
};
export const GPU = {
  origin: { device: { name: "GPU", vendorId: 0x10de, memoryBytes: 2 ** 30, limits: LIMITS } },
};

export const scratch = (address = 0x1000n, sizeBytes = 256) => ({ scratch: { address, sizeBytes } });

export const shader = (kind, traits = {}) => ({
  kind,
  entryPoint: "main",
  traits: {
    tracesRays: kind === "raygen",
    usesRayQueries: false,
    canIgnoreHit: kind === "any-hit",
    hasSideEffects: false,
    instructionCount: 50,
    ...traits,
  },
});

/** Registers a pipeline, and gives the part of a dispatch's description that binds it. */
export function pipeline(stage, stages, fields = {}) {
  const all = [shader("raygen"), ...stages];
  stage.recorder.pipelines.register({
    apiHash: 1n,
    kind: "ray-tracing",
    name: "paths",
    stages: all,
    ...fields,
  });
  return { pipelineHash: 1n };
}

export const table = (groups, strideBytes = 32, fields = {}) => ({
  address: 0x4000n,
  strideBytes,
  sizeBytes: groups.length * strideBytes,
  groups,
  ...fields,
});

/** A case about rays alone: `change(rays, bad)` edits those that were traced on a floor. */
export const rayCase = (severity, change, fields = {}) => ({
  severity,
  blames: "pass",
  script: (stage, bad) => stage.floor({ edit: (rays) => change(rays, bad) }),
  ...fields,
});
