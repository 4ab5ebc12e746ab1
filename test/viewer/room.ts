// A closed room seen from inside: a statue in many overlapping parts, orbs of one name, and an awning under the lamp.

import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { boxCorner } from "../../src/model/boxes.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, GeometryFlag, RayFlag } from "../../src/model/flags.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { createEngine } from "../../src/replay/index.ts";

export const ROOM_SIZE = [64, 40, 1];
export const PART_COUNT = 24;
export const LONG_NAME = "Environment/Props/Interior/Lighting/SM_Orb_Polished_Copper_Large_Left";
/** Instances. The statue's parts follow. */
export const [WALLS, AWNING, FIRST_ORB, LONG_ORB, FIRST_PART] = [0, 1, 2, 4, 5];
export const [LIT, DARK] = [220, 20];
export const CAPTURED_FRAME = 2;
export const [CLEAN_FRAME_NS, RECORDED_FRAME_NS] = [9_000_000, 15_000_000];

const EYE = [0, 2, 5];
const LAMP = [-2.5, 3.9, 0];
const PIPELINE_HASH = 0x600dn;
const BOX_TRIANGLES = [..."046620137751015540267732023310457764"].map(Number);

const triangles = (corners) => [
  { kind: "triangles", flags: GeometryFlag.opaque, positions: Float32Array.from(corners.flat()) },
];
const box = (...bounds) => triangles(BOX_TRIANGLES.map((corner) => boxCorner(bounds, corner)));

/** Every 24th square of a cube's front and back, so that each part has nearly the box of the whole. */
function statuePart(part) {
  const cells = Array.from({ length: 144 }, (_, at) => at).filter(
    (at) => (at * 7 + Math.floor(at / 12)) % PART_COUNT === part,
  );
  const square = (cell, z) => {
    const [x, y] = [1 + (cell % 12) / 6, Math.floor(cell / 12) / 6];
    return [0, 1, 3, 0, 3, 2].map((corner) => [x + (corner & 1) / 6, y + (corner >> 1) / 6, z]);
  };
  return triangles(cells.flatMap((cell) => [...square(cell, 0), ...square(143 - cell, -2)]));
}

const MESHES = [
  ["walls", box(-5, 0, -5, 5, 4, 6)],
  ["awning", box(-3.5, 3.2, -0.6, -1.5, 3.3, 0.6)],
  ["orb", box(-0.6, 0, -3, -0.2, 0.4, -2.6)],
  ["orb", box(0, 0, -3, 0.5, 0.5, -2.5)],
  [LONG_NAME, box(3.6, 0, -3, 4.2, 0.6, -2.4)],
  ...Array.from({ length: PART_COUNT }, (_, part) => [`statue part ${part}`, statuePart(part)]),
];

function raysOf(list) {
  const rays = allocateRays(list.length);
  for (const [row, { origin, direction, tMin, tMax }] of list.entries()) {
    rays.origin.set(origin, row * 3);
    rays.direction.set(direction, row * 3);
    [rays.tMin[row], rays.tMax[row], rays.cullMask[row]] = [tMin, tMax, 0xff];
  }
  return rays;
}

/** A camera ray per launch, and from its hit a shadow ray. Gives which launches are lit. */
async function traceLaunches(dispatch, scene, tlas) {
  const [width, height] = ROOM_SIZE;
  const primary = Array.from({ length: width * height }, (_, launch) => {
    const [x, y] = [((launch % width) + 0.5) / width, (Math.floor(launch / width) + 0.5) / height];
    return {
      launch,
      tlas,
      origin: EYE,
      direction: [(x * 2 - 1) * 0.96, (1 - y * 2) * 0.6, -1],
      tMin: 0,
      tMax: 100,
    };
  });
  const hits = await scene.trace(raysOf(primary));
  const shadow = primary.map((ray, at) => {
    const origin = EYE.map((from, axis) => from + ray.direction[axis] * hits.t[at]);
    return { ...ray, origin, direction: LAMP.map((to, axis) => to - origin[axis]), tMin: 0.001, tMax: 1 };
  });
  const blockers = await scene.trace(raysOf(shadow));
  return primary.map((ray, at) => {
    const [t, instance, primitive, hitKind] = [hits.t, hits.instance, hits.primitive, hits.hitKind].map(
      (it) => it[at],
    );
    const isLit = blockers.instance[at] === NONE;
    dispatch.addRay({ ...ray, outcome: { t, instance, geometry: 0, primitive, hitKind } });
    const flags = RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit;
    dispatch.addRay({ ...shadow[at], flags, outcome: isLit ? "miss" : "occluded" });
    return isLit;
  });
}

/** Twice the size of the dispatch, as after upscaling. */
function pictureOf(lit) {
  const [width, height] = ROOM_SIZE.map((side) => side * 2);
  const launchAt = (pixel) => ((pixel % width) >> 1) + ROOM_SIZE[0] * Math.floor(pixel / width / 2);
  const rgb = Uint8Array.from({ length: width * height * 3 }, (_, at) =>
    lit[launchAt(Math.floor(at / 3))] ? LIT : DARK,
  );
  return { width, height, rgb };
}

/** Five frames, of which one is captured. All BLASes but the first are compacted after they are built. */
export function writeRoom(path, { awningMask = 0xff } = {}) {
  return writeFileAtomically(path, async (file) => {
    const recorder = await Recorder.create(await RayscopeWriter.create(file), { waitForTrigger: true });
    const queue = recorder.tracepoints.addQueue({ name: "graphics" });
    const addSpan = (fields, startNs, lengthNs) =>
      recorder.tracepoints.addSpan({
        queue,
        ...fields,
        beginNs: BigInt(startNs),
        endNs: BigInt(startNs + lengthNs),
      });
    const flags = BuildFlag.preferFastTrace;
    const instances = allocateInstances(MESHES.length);
    for (const [at, [name, geometries]] of MESHES.entries()) {
      const create = (page) =>
        recorder.createStructure({
          name,
          address: BigInt(at * 2 + page) << 16n,
          sizeBytes: 360_500 + at * 4096,
        });
      let blas = create(1);
      recorder.buildBlas(blas, geometries, { flags, batch: 0 });
      if (at > 0) {
        const original = blas;
        blas = create(2);
        recorder.copyStructure(original, blas, { compact: true, batch: at });
        recorder.destroyStructure(original);
      }
      instances.transform.set([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0], at * 12);
      [instances.blasAddress[at], instances.mask[at]] = [blas.address, at === AWNING ? awningMask : 0xff];
    }
    addSpan(
      { stage: "as-build", name: "as_build", batch: 0, args: { n_blas: MESHES.length, n_tlas: 0 } },
      0,
      2e6,
    );
    const tlas = recorder.createStructure({ name: "room", address: 1n << 32n });
    recorder.buildTlas(tlas, instances, { flags });
    recorder.pipelines.register({
      apiHash: PIPELINE_HASH,
      kind: "ray-tracing",
      name: "shadows",
      stages: [],
      groups: [],
    });

    const blases = MESHES.map(([, geometries]) => ({ geometries, flags }));
    const blas = Uint32Array.from(MESHES.keys());
    const scene = await createEngine().load({ flags, blases, instances: { ...instances, blas } });
    for (let frame = 0; frame < 5; frame++) {
      const recording = frame === CAPTURED_FRAME || undefined;
      const [startNs, lengthNs] = [2e6 + frame * 2e7, recording ? RECORDED_FRAME_NS : CLEAN_FRAME_NS];
      if (recording) {
        recorder.startCapture();
        const dispatch = recorder.beginDispatch({ size: ROOM_SIZE, pipelineHash: PIPELINE_HASH });
        recorder.addPicture(pictureOf(await traceLaunches(dispatch, scene, tlas)));
        dispatch.end();
      }
      addSpan({ stage: "frame", name: "frame", recording }, startNs, lengthNs);
      const rays = {
        stage: "RT",
        name: "rays",
        pipelineHash: PIPELINE_HASH,
        dispatch: recording && 0,
        recording,
      };
      addSpan(rays, startNs, lengthNs - 1e6);
      if (recording) recorder.stopCapture();
      recorder.nextFrame();
    }
    return recorder.finish();
  });
}
