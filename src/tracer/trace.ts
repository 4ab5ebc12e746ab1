import { BuildFlag, GeometryFlag, InstanceFlag } from "../model/flags.ts";
import { srgbByte } from "../model/pictures.ts";
import type { CaptureSink } from "../model/sink.ts";
import { allocateInstances, type Geometry, type Instances } from "../model/structures.ts";
import { type Span, Stage, Tracepoint } from "../model/timeline.ts";
import { pipelineApiHash } from "../recorder/api-hash.ts";
import type { PipelineDescription } from "../recorder/pipeline-registry.ts";
import { Recorder } from "../recorder/recorder.ts";
import type { Engine } from "../replay/index.ts";
import { chooseView, type View, type ViewOptions } from "./camera.ts";
import { PathTracer } from "./paths.ts";
import type { Mesh, Scene } from "./scene.ts";

export interface TraceSceneOptions extends ViewOptions {
  /** Diffuse bounces after the first hit, 1 by default. */
  bounces?: number;
  /** Paths per pixel, 1 by default. */
  samples?: number;
  /** False leaves the picture out of the capture. */
  image?: boolean;
  /** For `Origin.command`. */
  command?: string[];
  /** Tracing waits for it, which lets a caller give its event loop a turn. */
  onProgress?(done: number, total: number): void | Promise<void>;
}

interface TracedScene<Result> {
  /** What the sink made of the capture. */
  result: Result;
  view: View;
  /** The rendered picture: sRGB red, green and blue per pixel, top row first. */
  picture(): Uint8Array;
}

const BUILD_FLAGS = BuildFlag.preferFastTrace;
const LAUNCHES_PER_WAVE = 32768;

/** Renders a scene on the CPU and records it as a Vulkan renderer's frame would be recorded. */
export async function traceScene<Result>(
  scene: Scene,
  engine: Engine,
  sink: CaptureSink<Result>,
  options: TraceSceneOptions = {},
): Promise<TracedScene<Result>> {
  const { bounces = 1, samples = 1, command = [scene.name] } = options;
  const view = chooseView(scene, options);
  const origin = { command, device: { name: "rayscope's embedded tracer" } };
  const recorder = await Recorder.create(sink, { origin, clock: "cpu" });
  for (const { code, message, count } of scene.warnings.list) recorder.warnings.add(code, message, count);
  const queue = recorder.tracepoints.addQueue({ name: "CPU" });
  const timed = async <Value>(
    span: Omit<Span, "queue" | "startNs" | "durationNs">,
    work: () => Promise<Value>,
  ): Promise<Value> => {
    const beginNs = nowNs();
    const value = await work();
    recorder.tracepoints.addSpan({ ...span, queue, beginNs, endNs: nowNs() });
    return value;
  };
  const buildSpan = { stage: Stage.build, name: Tracepoint.build };

  const blases = scene.meshes.map((mesh, index) => {
    const geometries = meshGeometries(mesh);
    const blas = recorder.createStructure({ name: mesh.name, address: standInAddress(index) });
    recorder.buildBlas(blas, geometries, { flags: BUILD_FLAGS, queue, batch: 0 });
    return { flags: BUILD_FLAGS, geometries };
  });
  await timed({ ...buildSpan, batch: 0, args: { n_tlas: 0, n_blas: blases.length } }, () =>
    Promise.all(blases.map((blas) => engine.blasBytes(blas))),
  );

  const instances = sceneInstances(scene);
  const tlas = recorder.createStructure({ name: "scene", address: standInAddress(blases.length) });
  recorder.buildTlas(tlas, instances, { flags: BUILD_FLAGS, queue, batch: 1 });
  const loaded = await timed({ ...buildSpan, batch: 1, args: { n_tlas: 1, n_blas: 0 } }, () =>
    engine.open({ flags: BUILD_FLAGS, blases, instances }),
  );

  try {
    const pipeline = pathPipeline(bounces);
    const pipelineHash = pipeline.apiHash;
    const { width, height } = view;
    recorder.pipelines.register(pipeline);
    recorder.tracepoints.addBind({ apiHash: pipelineHash, bindPoint: "ray-tracing", queue });
    const dispatch = recorder.beginDispatch({
      size: [width, height, 1],
      pipelineHash,
      queue,
      label: "paths",
    });
    const paths = new PathTracer({ scene, loaded, view, bounces, dispatch, tlas: dispatch.tlasBuild(tlas) });
    const args = { group_x: width, group_y: height, group_z: 1 };
    const span = {
      stage: Stage.rays,
      name: Tracepoint.rays,
      label: "paths",
      args,
      pipelineHash,
      recording: true,
    };
    await timed({ ...span, dispatch: dispatch.index }, async () => {
      for (let first = 0; first < width * height; first += LAUNCHES_PER_WAVE) {
        const count = Math.min(LAUNCHES_PER_WAVE, width * height - first);
        for (let sample = 0; sample < samples; sample++) {
          await paths.traceSample(first, count, sample);
          await options.onProgress?.(first * samples + count * (sample + 1), width * height * samples);
        }
      }
    });
    const picture = (): Uint8Array => Uint8Array.from(paths.radiance, (sum) => displayByte(sum / samples));
    if (options.image !== false) recorder.addPicture({ width, height, rgb: picture(), toneMapped: true });
    return { result: recorder.finish(), view, picture };
  } finally {
    loaded.release();
  }
}

function nowNs(): bigint {
  return BigInt(Math.round(performance.now() * 1e6));
}

/** Instances name their BLAS by address, so each structure gets one, though it is in no GPU's memory. */
function standInAddress(index: number): bigint {
  return BigInt(index + 1) << 24n;
}

function meshGeometries({ parts }: Mesh): Geometry[] {
  return parts.map(({ positions, indices, material }) => ({
    kind: "triangles",
    flags: material.alphaMode === "opaque" ? GeometryFlag.opaque : 0,
    positions,
    indices,
  }));
}

/** Vulkan decides facing in object space, which is glTF's rule for mirrored nodes too, so nothing is flipped. */
function sceneInstances({ meshes, placements }: Scene): Instances {
  const instances = allocateInstances(placements.length);
  instances.mask.fill(0xff);
  for (const [index, { mesh, transform }] of placements.entries()) {
    instances.transform.set(transform, index * 12);
    instances.customIndex[index] = mesh;
    instances.flags[index] = meshes[mesh].doubleSided ? InstanceFlag.cullDisable : 0;
    instances.blasAddress[index] = standInAddress(mesh);
    instances.blas[index] = mesh;
  }
  return instances;
}

/** The tracer's parts under the names of shaders. They are JavaScript, so they have no code hash or stack size. */
function pathPipeline(bounces: number): PipelineDescription {
  return {
    apiHash: pipelineApiHash(["embedded tracer", bounces]),
    kind: "ray-tracing",
    name: "path tracer",
    maxRecursionDepth: bounces + 2,
    stages: [
      { kind: "raygen", entryPoint: "camera" },
      { kind: "miss", entryPoint: "sky" },
      { kind: "miss", entryPoint: "sunlight" },
      { kind: "closest-hit", entryPoint: "shade" },
      { kind: "any-hit", entryPoint: "alphaTest" },
    ],
    groups: [
      { type: "general", general: 0 },
      { type: "general", general: 1 },
      { type: "general", general: 2 },
      { type: "triangles", closestHit: 3, anyHit: 4 },
    ],
  };
}

/** Rolls off highlights. */
function displayByte(radiance: number): number {
  return srgbByte(Math.tanh(radiance));
}
