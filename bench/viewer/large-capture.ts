import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, GeometryFlag } from "../../src/model/flags.ts";
import { allocateRays, type RayBatch } from "../../src/model/rays.ts";
import { allocateInstances, type Geometry } from "../../src/model/structures.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { createEngine } from "../../src/replay/index.ts";

export interface LargeScene {
  blasCount: number;
  /** Of the square field of instances. */
  side: number;
  width: number;
  height: number;
  raysPerLaunch: number;
}

const RINGS = 25;
const SECTORS = 50;
const ROWS_PER_BAND = 32;
const SPACING = 3;

/** A lumpy ball of 2,500 triangles. */
function boulder(seed: number): Geometry[] {
  const positions: number[] = [];
  const indices: number[] = [];
  for (let ring = 0; ring <= RINGS; ring++) {
    for (let sector = 0; sector < SECTORS; sector++) {
      const [polar, turn] = [((ring + 0.2) / (RINGS + 0.4)) * Math.PI, (sector / SECTORS) * 2 * Math.PI];
      const radius = 1 + 0.2 * Math.sin(polar * 5 + seed) * Math.cos(turn * 3 + seed * seed);
      positions.push(
        ...[Math.sin(polar) * Math.cos(turn), Math.cos(polar), Math.sin(polar) * Math.sin(turn)].map(
          (it) => it * radius,
        ),
      );
      const [here, next] = [sector, (sector + 1) % SECTORS].map((it) => ring * SECTORS + it);
      if (ring < RINGS) indices.push(here, next, here + SECTORS, next, next + SECTORS, here + SECTORS);
    }
  }
  return [
    {
      kind: "triangles",
      flags: GeometryFlag.opaque,
      positions: new Float32Array(positions),
      indices: new Uint32Array(indices),
    },
  ];
}

/** Jittered camera rays for some rows of the picture. */
function band({ side, width, height, raysPerLaunch }: LargeScene, firstRow: number): RayBatch {
  const rays = allocateRays(Math.min(ROWS_PER_BAND, height - firstRow) * width * raysPerLaunch);
  const eye = [0, side * 0.4, side * 1.6];
  for (let row = 0; row < rays.count; row++) {
    const launch = firstRow * width + Math.floor(row / raysPerLaunch);
    const jitter = ((row % raysPerLaunch) + 0.5) / raysPerLaunch;
    const x = ((launch % width) + jitter - width / 2) / height;
    const y = 0.5 - (Math.floor(launch / width) + jitter) / height;
    rays.launch[row] = launch;
    rays.origin.set(eye, row * 3);
    rays.direction.set([x, 0.8 * y - 0.6, -0.6 * y - 0.8], row * 3);
  }
  rays.tMax.fill(1e4);
  rays.cullMask.fill(0xff);
  return rays;
}

export function writeLargeCapture(path: string, large: LargeScene): Promise<unknown> {
  return writeFileAtomically(path, async (file) => {
    const { blasCount, side, width, height } = large;
    const recorder = await Recorder.create(await RayscopeWriter.create(file));
    const flags = BuildFlag.preferFastTrace;
    const blases = Array.from({ length: blasCount }, (_, seed) => ({ flags, geometries: boulder(seed) }));
    const addressOf = (blas: number): bigint => BigInt(blas + 1) << 20n;
    for (const [at, { geometries }] of blases.entries()) {
      recorder.buildBlas(
        recorder.createStructure({ name: `boulder ${at}`, address: addressOf(at) }),
        geometries,
        { flags },
      );
    }
    const instances = allocateInstances(side * side);
    for (let at = 0; at < instances.count; at++) {
      const [x, z] = [at % side, Math.floor(at / side)].map((cell) => (cell - side / 2) * SPACING);
      instances.transform.set([1, 0, 0, x, 0, 1, 0, Math.sin(at), 0, 0, 1, z], at * 12);
      instances.blas[at] = (at * 7) % blasCount;
      instances.blasAddress[at] = addressOf(instances.blas[at]);
    }
    instances.mask.fill(0xff);
    const scene = await createEngine().load({
      flags,
      blases,
      instances: { ...instances, blas: instances.blas.slice() },
    });
    const tlas = recorder.createStructure({ name: "field", address: addressOf(blasCount) });
    recorder.buildTlas(tlas, instances, { flags });

    const dispatch = recorder.beginDispatch({ size: [width, height, 1] });
    for (let firstRow = 0; firstRow < height; firstRow += ROWS_PER_BAND) {
      const rays = band(large, firstRow);
      const { t, instance, primitive, hitKind } = await scene.trace(rays);
      for (let row = 0; row < rays.count; row++) {
        const hit = {
          t: t[row],
          instance: instance[row],
          geometry: 0,
          primitive: primitive[row],
          hitKind: hitKind[row],
        };
        dispatch.addRay({
          launch: rays.launch[row],
          tlas,
          origin: rays.origin,
          direction: rays.direction.subarray(row * 3, row * 3 + 3),
          tMin: 0,
          tMax: rays.tMax[row],
          outcome: instance[row] === NONE ? "miss" : hit,
        });
      }
    }
    dispatch.end();
    return recorder.finish();
  });
}
