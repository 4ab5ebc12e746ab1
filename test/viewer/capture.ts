// A small scene whose picture is known: three squares side by side, the middle one made of slivers.

import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, GeometryFlag, RayFlag } from "../../src/model/flags.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { scatter } from "../../src/model/scatter.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { createEngine } from "../../src/replay/index.ts";

export const MARKUP_NAME = '</script><!--<img src=x onerror="document.title=`owned`">';
export const SIZE = [96, 32, 1];
export const EYE = [0, 0, 6];
/** Half the height of the picture, one unit in front of the eye. */
export const TANGENT = 0.25;
export const SLIVER_COUNT = 512;
export const PIPELINE_HASH = 0xab38a3d7cbce58n;

const mesh = (corners) => [
  {
    kind: "triangles",
    flags: GeometryFlag.opaque,
    positions: Float32Array.from(corners.flatMap(([x, y]) => [x, y, 0])),
  },
];

/** From -1 to 1, in strips along a diagonal. */
function square(triangleCount) {
  const count = triangleCount / 2;
  if (count === 1)
    return mesh([
      [-1, -1],
      [1, -1],
      [1, 1],
      [-1, -1],
      [1, 1],
      [-1, 1],
    ]);
  const ends = (strip) => {
    const offset = (strip / count) * 4 - 2;
    return offset < 0
      ? [
          [-1, -1 - offset],
          [1 + offset, 1],
        ]
      : [
          [-1 + offset, -1],
          [1, 1 - offset],
        ];
  };
  const strips = Array.from({ length: count }, (_, strip) => [...ends(strip), ...ends(strip + 1)]);
  return mesh(strips.flatMap(([a, b, c, d]) => [a, c, d, a, d, b]));
}

function cameraRays([width, height, depth]) {
  const rays = allocateRays(width * height * depth);
  for (let launch = 0; launch < rays.count; launch++) {
    const x = (((launch % width) + 0.5) / width) * 2 - 1;
    const y = 1 - (((Math.floor(launch / width) % height) + 0.5) / height) * 2;
    rays.origin.set(EYE, launch * 3);
    rays.direction.set([(x * TANGENT * width) / height, y * TANGENT, -1], launch * 3);
  }
  rays.tMax.fill(100);
  rays.cullMask.fill(0xff);
  return rays;
}

/** Every hit traces a shadow ray. A fourth square stands behind the camera, where no ray goes. */
export function writeSquares(path, { slivers = true, size = SIZE, padded = false } = {}) {
  return writeFileAtomically(path, async (file) => {
    const recorder = await Recorder.create(await RayscopeWriter.create(file));
    const flags = BuildFlag.preferFastTrace;
    const blases = [square(2), square(slivers ? SLIVER_COUNT : 4)].map((geometries) => ({
      geometries,
      flags,
    }));
    const structures = [MARKUP_NAME, "slivers"].map((name, at) =>
      recorder.createStructure({ name, address: BigInt(at + 1) << 12n }),
    );
    for (const [at, { geometries }] of blases.entries())
      recorder.buildBlas(structures[at], geometries, { flags });
    if (padded) {
      // 360 KB that do not compress, in a BLAS that no instance uses.
      const positions = Float32Array.from({ length: 90_000 }, (_, at) => scatter(at));
      recorder.buildBlas(
        recorder.createStructure({ address: 0x8000n }),
        [{ kind: "triangles", flags: 0, positions }],
        { flags },
      );
    }
    const instances = allocateInstances(4);
    const placed = [
      [-2.5, 0, 0],
      [0, 0, 1],
      [2.5, 0, 0],
      [0, 9, 0],
    ];
    for (const [at, [x, z, blas]] of placed.entries()) {
      instances.transform.set([1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, z], at * 12);
      instances.blasAddress[at] = structures[blas].address;
      instances.sbtOffset[at] = blas;
    }
    instances.mask.set([1, 2, 4, 8]);
    const tlas = recorder.createStructure({ name: "world", address: 0x9000n });
    recorder.buildTlas(tlas, instances, { flags });

    const names = {
      "view.rgen": "raygen",
      "sky.rmiss": "miss",
      "plain.rchit": "closest-hit",
      "slivers.rchit": "closest-hit",
    };
    recorder.pipelines.register({
      apiHash: PIPELINE_HASH,
      kind: "ray-tracing",
      name: "lighting",
      maxRecursionDepth: 2,
      stages: Object.entries(names).map(([name, kind]) => ({ name, kind, entryPoint: "main" })),
      groups: [0, 1, 2, 3].map((at) =>
        at < 2 ? { type: "general", general: at } : { type: "triangles", closestHit: at },
      ),
    });
    const table = (...groups) => ({
      address: 0x10000n,
      sizeBytes: 64 * groups.length,
      strideBytes: 64,
      groups,
    });
    const dispatch = recorder.beginDispatch({
      size,
      pipelineHash: PIPELINE_HASH,
      bindingTables: { raygen: table(0), miss: table(1), hit: table(2, 3) },
    });
    const blas = Uint32Array.from(placed, (place) => place[2]);
    const scene = await createEngine().load({ flags, blases, instances: { ...instances, blas } });
    const rays = cameraRays(size);
    const hits = await scene.trace(rays);
    for (let launch = 0; launch < rays.count; launch++) {
      const [t, instance, primitive, hitKind] = [hits.t, hits.instance, hits.primitive, hits.hitKind].map(
        (it) => it[launch],
      );
      const direction = rays.direction.subarray(launch * 3, launch * 3 + 3);
      const ray = { launch, tlas, tMin: 0.001, tMax: 100 };
      const outcome = instance === NONE ? "miss" : { t, instance, geometry: 0, primitive, hitKind };
      const parent = dispatch.addRay({ ...ray, origin: EYE, direction, outcome });
      if (instance === NONE) continue;
      const origin = EYE.map((from, axis) => from + direction[axis] * t);
      const shadow = RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit;
      dispatch.addRay({ ...ray, parent, origin, direction: [0.3, 1, 0.5], flags: shadow, outcome: "miss" });
    }
    dispatch.end();

    const queue = recorder.tracepoints.addQueue({ name: "graphics" });
    const span = { queue, stage: "RT", name: "rays", pipelineHash: PIPELINE_HASH, dispatch: 0 };
    recorder.tracepoints.addSpan({ ...span, beginNs: 0n, endNs: 2_500_000n });
    return recorder.finish();
  });
}
