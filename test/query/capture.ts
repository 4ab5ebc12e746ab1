import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { GeometryFlag, HitKind, RayFlag } from "../../src/model/flags.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";

export const FORMULA_NAME = '=HYPERLINK("x"),\u001b[31m\'; DROP TABLE rays; --';
export const SHEAR = [1, 0.5, 0, 10, 0, -2, 0.25, 0, 0, 0, 3, 0];

const moved = (x) => [1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0];

/** A right triangle of area 3 times `size`, and an inactive one. */
function wall(size) {
  const positions = Float32Array.of(0, 0, 0, 2 * size, 0, 0, 0, 3, 0, Number.NaN, 0, 0);
  return [
    { kind: "triangles", flags: GeometryFlag.opaque, positions, indices: Uint32Array.of(0, 1, 2, 3, 1, 2) },
  ];
}

/** Two dispatches, between which the wall is built again at twice the size. */
export function writeSmallCapture(path) {
  return writeFileAtomically(path, async (file) => {
    const recorder = await Recorder.create(await RayscopeWriter.create(file));
    const blas = recorder.createStructure({ name: "wall 壁", address: 0xffff800000001000n, sizeBytes: 5e9 });
    const boxes = recorder.createStructure({ name: FORMULA_NAME, address: 0x2000n });
    const tlas = recorder.createStructure({ address: 0x3000n });
    recorder.buildBlas(blas, wall(1));
    recorder.buildBlas(boxes, [{ kind: "aabbs", flags: 0, boxes: Float32Array.of(0, 0, 0, 1, 2, 3) }]);
    const instances = allocateInstances(4);
    instances.transform.set([...moved(0), ...SHEAR, ...moved(20), ...moved(30)]);
    instances.blasAddress.set([blas.address, blas.address, boxes.address, 0n]);
    instances.mask.fill(0xff);
    recorder.buildTlas(tlas, instances);

    const pipelineHash = 0xab38a3d7cbce58n;
    const stages = [{ kind: "raygen", entryPoint: "main", stackBytes: 24 }];
    recorder.pipelines.register({ apiHash: pipelineHash, kind: "ray-tracing", name: "lighting", stages });
    const ray = {
      tlas,
      origin: [0.5, 0.5, 4],
      direction: [0, 0, -2],
      tMin: 0.001,
      tMax: Number.POSITIVE_INFINITY,
    };
    const hit = { t: 2, instance: 0, geometry: 0, primitive: 0, hitKind: HitKind.frontFacing };

    const first = recorder.beginDispatch({ size: [3, 2, 2], pipelineHash });
    const parent = first.addRay({ ...ray, launch: 1, outcome: hit, anyHitCount: 2 });
    const flags = RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit;
    const child = first.addRay({ ...ray, launch: 1, parent, flags, outcome: "occluded", anyHitCount: 3 });
    first.addRay({ ...ray, launch: 1, parent: child, direction: [0, 1, 0], outcome: "miss" });
    first.addRay({ ...ray, launch: 11, origin: [Number.NaN, 0, 0], outcome: "unknown" });
    first.end();

    recorder.buildBlas(blas, wall(2));
    const second = recorder.beginDispatch({ size: [1, 1, 1], hasDriverCounters: true });
    second.addRay({ ...ray, launch: 0, outcome: hit, iterations: 77, instancesEntered: 1 });

    const queue = recorder.tracepoints.addQueue({ name: "graphics" });
    recorder.tracepoints.addSpan({
      queue,
      stage: "RT",
      name: "rays",
      beginNs: 5n,
      endNs: 6000000005n,
      pipelineHash,
      dispatch: 0,
    });
    return recorder.finish();
  });
}
