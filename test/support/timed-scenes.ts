// Gives the rays of the small scenes the times that instrumented shaders would.
import { allocateRays } from "../../src/model/rays.ts";
import { ACTIVITY_COUNT, Activity, payloadFault, tickCode } from "../../src/model/shader-times.ts";
import { TIME_COLUMNS } from "../../src/model/time-sums.ts";
import { Stage } from "../../src/model/timeline.ts";
import { grid, record, shifted, shrunk } from "./scenes.ts";

const stage = (kind, name, fields = {}) => ({
  kind,
  name,
  entryPoint: "main",
  codeHash: BigInt(name.length),
  traits: {
    tracesRays: kind === "raygen",
    usesRayQueries: false,
    canIgnoreHit: false,
    hasSideEffects: false,
    instructionCount: 50,
  },
  ...fields,
});

export const STAGES = [
  stage("raygen", "shaders/camera.rgen", {
    sites: [{ file: "shaders/camera.rgen", line: 47, function: "shoot" }],
  }),
  stage("closest-hit", "mesh.rchit", { payloadMembers: ["t", "normal"] }),
  stage("closest-hit", "glass.rchit"),
  stage("any-hit", "leaf.rahit"),
];
export const [MESH, GLASS, LEAF] = [1, 2, 3];
export const NAN_NORMAL = payloadFault(1, "nan");
export const PASS_NS = 2_048_000;

const codeOf = (ticks) => tickCode(new Uint32Array(Float32Array.of(ticks).buffer)[0]);

/**
 * Traces a row of four walls, or `blases`, in a pass of `PASS_NS`. Each ray takes 768 ticks in traversal and 128 in each
 * of two shaders, in full subgroups of 32, but for what `timesOf(rays, row)` returns.
 */
export async function timedPass(
  scene,
  timesOf = () => ({}),
  { blases, stages = STAGES, clock, passNs = PASS_NS, ...options } = {},
) {
  scene.recorder.pipelines.register({ apiHash: 1n, kind: "ray-tracing", name: "paths", stages });
  const walls = () =>
    [0, 1, 2, 3].map((at) => ({
      blas: scene.blas(
        `wall ${at}`,
        grid(1).map((value, axis) => (axis % 3 === 0 ? (value + at) / 4 : value)),
      ),
      sbtOffset: at,
    }));
  const edit = (rays) => {
    const blank = allocateRays(rays.count, ["site", "shader", "payloadFault", ...TIME_COLUMNS]);
    Object.assign(rays, { ...blank, ...rays });
    rays.site.fill(0);
    rays.callableCount.fill(0);
    for (let row = 0; row < rays.count; row++) {
      const {
        shader = MESH,
        lanes = 32,
        fault = 0,
        anyHits = 0,
        isUntimed,
        ...given
      } = timesOf(rays, row) ?? {};
      [rays.shader[row], rays.payloadFault[row], rays.anyHitCount[row]] = [shader, fault, anyHits];
      if (isUntimed) continue;
      const ticks = { traversal: 768, shader: given.shaderTicks ?? 128, inner: 0, launch: 128, ...given };
      for (const [name, activity] of Object.entries(Activity)) {
        rays.ticks[row * ACTIVITY_COUNT + activity] = codeOf(ticks[name]);
        rays.activeLanes[row * ACTIVITY_COUNT + activity] =
          name === "shader" || name === "inner" ? lanes : 32;
      }
      if (ticks.inner > 0)
        [rays.innerShader[row], rays.innerInstance[row], rays.innerGeometry[row]] = [LEAF, 0, 0];
    }
  };
  const counters = {
    subgroupSize: 32,
    raylessTicks: 0,
    recordingTicks: 0,
    moveCount: 0,
    sums: [],
  };
  await scene.show(blases ?? walls(), {
    side: 128,
    pipelineHash: 1n,
    clock: { ...counters, ...clock },
    edit,
    ...options,
  });
  const { tracepoints } = scene.recorder;
  const span = { stage: Stage.rays, name: "rays", pipelineHash: 1n, dispatch: 0, label: "pass" };
  tracepoints.addSpan({
    ...span,
    queue: tracepoints.addQueue({ name: "main" }),
    beginNs: 0n,
    endNs: BigInt(passNs),
  });
}

export const timedCapture = (timesOf, options) => record((scene) => timedPass(scene, timesOf, options));

export const tiles = (scene) =>
  Array.from({ length: 64 }, (_, tile) =>
    scene.blas(`tile ${tile}`, shifted(shrunk(grid(1), 1 / 8), (tile % 8) / 8, (tile >> 3) / 8)),
  );
