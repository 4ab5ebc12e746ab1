import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { BuildFlag, GeometryFlag } from "../../src/model/flags.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { moved, seeded } from "../../test/replay/scenes.ts";

const RAYS_PER_SIDE = 200;
const flags = BuildFlag.preferFastTrace;

export interface LevelSize {
  blases: number;
  trianglesEach: number;
  instances: number;
}

function gridIndices(side: number, triangleCount: number): Uint32Array {
  const indices = new Uint32Array(triangleCount * 3);
  for (let triangle = 0; triangle < triangleCount; triangle++) {
    const cell = triangle >> 1;
    const corner = cell + Math.floor(cell / side);
    indices[triangle * 3] = corner + (triangle & 1 ? side + 2 : 0);
    indices[triangle * 3 + 1] = corner + 1;
    indices[triangle * 3 + 2] = corner + side + 1;
  }
  return indices;
}

function roughGround(side: number, random: () => number): Float32Array {
  const positions = new Float32Array((side + 1) ** 2 * 3);
  for (let vertex = 0; vertex < (side + 1) ** 2; vertex++) {
    positions[vertex * 3] = (vertex % (side + 1)) / side;
    positions[vertex * 3 + 1] = Math.floor(vertex / (side + 1)) / side;
    positions[vertex * 3 + 2] = random() / side;
  }
  return positions;
}

/** Tiles of ground seen from above. Rays enter nearly every BLAS, so that building on demand saves little. */
export function writeLevel(path: string, size: LevelSize): Promise<unknown> {
  return writeFileAtomically(path, async (file) => {
    const recorder = await Recorder.create(await RayscopeWriter.create(file));
    const random = seeded(1);
    const side = Math.ceil(Math.sqrt(size.trianglesEach / 2));
    const indices = gridIndices(side, size.trianglesEach);
    const addressOf = (blas: number): bigint => BigInt(blas + 1) << 32n;
    for (let blas = 0; blas < size.blases; blas++) {
      const structure = recorder.createStructure({ address: addressOf(blas), name: `mesh ${blas}` });
      const positions = roughGround(side, random);
      recorder.buildBlas(structure, [{ kind: "triangles", flags: GeometryFlag.opaque, positions, indices }], {
        flags,
      });
    }
    const instances = allocateInstances(size.instances);
    const across = Math.ceil(Math.sqrt(size.instances));
    instances.mask.fill(0xff);
    for (let instance = 0; instance < size.instances; instance++) {
      instances.transform.set(moved(instance % across, Math.floor(instance / across), 0), instance * 12);
      instances.blasAddress[instance] = addressOf(instance % size.blases);
    }
    const tlas = recorder.createStructure({ address: 0x100n, name: "world" });
    recorder.buildTlas(tlas, instances, { flags });
    const dispatch = recorder.beginDispatch({ size: [RAYS_PER_SIDE, RAYS_PER_SIDE, 1] });
    const place = (pixel: number): number => ((pixel + 0.37) / RAYS_PER_SIDE) * across;
    for (let launch = 0; launch < RAYS_PER_SIDE ** 2; launch++) {
      const origin = [place(launch % RAYS_PER_SIDE), place(Math.floor(launch / RAYS_PER_SIDE)), 5];
      dispatch.addRay({ tlas, launch, origin, direction: [0, 0, -1], tMin: 0, tMax: 10, outcome: "unknown" });
    }
    recorder.finish();
  });
}
