// What test/fixtures/version-2-complete.rayscope holds: the capture of version 1, and every field that version 2 adds.
import { NONE } from "../../src/model/common.ts";
import { versionOneCapture } from "./version-1.ts";

const OPTIONAL_COLUMNS = {
  site: Uint32Array.of(0, 1, 0, NONE),
  shader: Uint16Array.of(1, 0xffff, 2, 1),
  payloadFault: Uint8Array.of(0, 0, 3, 0),
  ticks: Uint8Array.from({ length: 16 }, (_, at) => at * 9),
  activeLanes: Uint8Array.from({ length: 16 }, (_, at) => at * 2),
  innerShader: Uint16Array.of(0xffff, 3, 0xffff, 3),
  innerInstance: Uint32Array.of(NONE, 1, NONE, 0),
  innerGeometry: Uint16Array.of(0xffff, 0, 0xffff, 1),
  callableCount: Uint8Array.of(0, 2, 0, 254),
};

const CLOCK = {
  subgroupSize: 32,
  raylessTicks: 2 ** 33,
  recordingTicks: 700,
  moveCount: 1,
  sums: [
    {
      ...{ activity: 2, site: 1, stage: 3, ticks: 10.5, laneTicks: 21.25, squaredTicks: 220.5 },
      ...{ rayCount: 2, anyHitCount: 3, intersectionCount: 4, callableCount: 5 },
    },
  ],
};

const SOURCES = {
  source: { function: "main", file: "shaders/camera.rgen", line: 12 },
  sites: [{ function: "shoot", file: "paths.glsl", line: 47 }, {}],
  payloadMembers: ["radiance", ""],
};

const PICTURE = {
  frame: 0,
  width: 3,
  height: 2,
  source: "R16G16B16A16_SFLOAT, EXTENDED_SRGB_LINEAR",
  toneMapped: true,
};

export function versionTwoCapture() {
  const capture = versionOneCapture(4);
  const [traced, second, ...others] = capture.dispatches;
  const { hit } = traced.bindingTables;
  const data = Uint8Array.from({ length: hit.groups.length * 4 }, (_, at) => at);
  return {
    ...capture,
    dispatches: [
      { ...traced, bindingTables: { ...traced.bindingTables, hit: { ...hit, data } } },
      {
        ...second,
        pipelineHash: traced.pipelineHash,
        clock: CLOCK,
        otherPipelineHashes: [7n],
        bindingTables: { hit: { ...hit, dataOf: 0 } },
      },
      ...others,
    ],
    pipelines: capture.pipelines.map((pipeline) =>
      pipeline.stages
        ? {
            ...pipeline,
            stages: pipeline.stages.map((stage) => ({
              ...stage,
              ...SOURCES,
              ...(stage.traits && { traits: { ...stage.traits, reordersInvocations: true } }),
            })),
          }
        : pipeline,
    ),
    structures: [
      ...capture.structures.with(0, { ...capture.structures[0], generic: true }),
      { type: "micromap", sizeBytes: 512 },
    ],
    builds: capture.builds.with(1, {
      ...capture.builds[1],
      geometries: capture.builds[1].geometries.map((geometry) => ({
        ...geometry,
        name: "bricks",
        micromap: 4,
      })),
      memoryRaces: [
        { memory: "scratch", writer: "build", build: 0 },
        { memory: "inputs", writer: "transfer" },
      ],
    }),
    pictures: [PICTURE],
    readPicture: async () => ({ ...PICTURE, rgb: Uint8Array.from({ length: 18 }, (_, at) => at * 77) }),
    async *readRays(dispatch) {
      for await (const batch of capture.readRays(dispatch))
        yield dispatch === 1 ? { ...batch, ...OPTIONAL_COLUMNS } : batch;
    },
  };
}

/** What `version-2-dispatches.rayscope` holds: the same, with the fields that a dispatch has gained since. */
export function withLaterDispatchFields() {
  const capture = versionTwoCapture();
  const dispatches = capture.dispatches.with(0, {
    ...capture.dispatches[0],
    launchLimit: 2,
    hasNullTlas: true,
  });
  return { ...capture, dispatches };
}
