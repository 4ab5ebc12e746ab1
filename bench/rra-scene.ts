// A large capture with trees and step counts, as a driver's file has them, and its file in three encodings.

import { RdfFile } from "../src/formats/rdf/file.ts";
import { RdfWriter } from "../src/formats/rdf/writer.ts";
import { ChunkName } from "../src/formats/rra/chunks.ts";
import type { ByteSink, ByteSource } from "../src/model/bytes.ts";
import { type Capture, createCapture } from "../src/model/capture.ts";
import { emptyRayTotals } from "../src/model/dispatches.ts";
import { allocateRays, DRIVER_COUNTERS, Outcome, RAYS_PER_BATCH, type RayBatch } from "../src/model/rays.ts";
import { allocateInstances, type Build, type Geometry } from "../src/model/structures.ts";
import { WarningLog } from "../src/model/warnings.ts";
import { createReplay } from "../src/replay/index.ts";

const DISPATCH_WIDTH = 2000;
const MAX_FRAME_BYTES = 1 << 30;

function terrain(side: number): Geometry {
  const positions = new Float32Array(side * side * 18);
  const corners = [0, 0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1];
  for (let vertex = 0; vertex < side * side * 6; vertex++) {
    const cell = Math.floor(vertex / 6);
    const x = ((cell % side) + corners[(vertex % 6) * 2]) / side;
    const z = (Math.floor(cell / side) + corners[(vertex % 6) * 2 + 1]) / side;
    positions.set([x, Math.sin(x * 37) * Math.cos(z * 23) * 0.05, z], vertex * 3);
  }
  return { kind: "triangles", flags: 1, positions };
}

/** Rays from a camera with results that are made up: only their number and their entropy matter here. */
function* cameraRays(rayCount: number, triangleCount: number): Iterable<RayBatch> {
  for (let firstRay = 0; firstRay < rayCount; firstRay += RAYS_PER_BATCH) {
    const rays = allocateRays(Math.min(RAYS_PER_BATCH, rayCount - firstRay), DRIVER_COUNTERS);
    rays.tlas.fill(1);
    rays.cullMask.fill(0xff);
    rays.tMax.fill(1000);
    rays.instancesEntered?.fill(1);
    for (let row = 0; row < rays.count; row++) {
      const launch = firstRay + row;
      const direction = [(launch % DISPATCH_WIDTH) / DISPATCH_WIDTH - 0.5, -launch / rayCount, 1];
      const length = Math.hypot(...direction);
      rays.launch[row] = launch;
      rays.origin.set([0.5, 1, -1], row * 3);
      rays.direction.set(
        direction.map((value) => value / length),
        row * 3,
      );
      rays.iterations?.fill(10 + (Math.imul(launch, 0x9e3779b1) >>> 27), row, row + 1);
      rays.outcome[row] = launch % 7 < 5 ? Outcome.hit : Outcome.miss;
      if (rays.outcome[row] === Outcome.miss) continue;
      rays.t[row] = length * 1.7;
      rays.instance[row] = 0;
      rays.geometry[row] = 0;
      rays.primitive[row] = (launch >> 1) % triangleCount;
    }
    yield { ...rays, firstRay };
  }
}

/** One BLAS with a triangle to a leaf, as RADV builds it, and one dispatch. */
export async function largeCapture(triangleCount: number, rayCount: number): Promise<Capture> {
  const side = Math.ceil(Math.sqrt(triangleCount / 2));
  const geometries = [terrain(side)];
  const instances = allocateInstances(1);
  instances.transform.set([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]);
  instances.mask.fill(0xff);
  instances.blasAddress.fill(1n << 32n);
  const build = {
    kind: "build",
    flags: 8,
    geometries: [],
    instanceCount: 0,
    contentHash: 0n,
  } satisfies Partial<Build>;
  const capture = createCapture("rayscope", {
    structures: [
      { type: "blas", address: 1n << 32n },
      { type: "tlas", address: 2n << 32n },
    ],
    builds: [
      {
        ...build,
        structure: 0,
        sequence: 0,
        geometries: [{ kind: "triangles", flags: 1, primitiveCount: side * side * 2 }],
      },
      { ...build, structure: 1, sequence: 1, instanceCount: 1 },
    ],
    dispatches: [
      {
        ...emptyRayTotals(),
        kind: "ray-tracing",
        sequence: 2,
        size: [DISPATCH_WIDTH, Math.ceil(rayCount / DISPATCH_WIDTH), 1],
        resolutionScale: 1,
        rayCount,
        lostRayCount: 0,
        tlasBuilds: [1],
        hasDriverCounters: true,
      },
    ],
    readGeometry: async () => geometries,
    readInstances: async () => instances,
    async *readRays() {
      yield* cameraRays(rayCount, triangleCount);
    },
  });
  const replay = createReplay(capture, { shape: { leafSize: 1 } });
  const trees = [await replay.tree(0), await replay.tree(1)];
  replay.close();
  return {
    ...capture,
    builds: capture.builds.map((each) => ({ ...each, hasTree: true })),
    readTree: async (index) => trees[index],
  };
}

/** A copy without rayscope's notes, its chunks stored as RADV has them or each one frame as AMD's driver has. */
export async function reencode(
  source: ByteSource,
  sink: ByteSink,
  encoding: "stored" | "one frame",
): Promise<void> {
  const input = await RdfFile.open(source, new WarningLog());
  const output = await RdfWriter.create(
    sink,
    encoding === "stored" ? { compress: false } : { frameBytes: MAX_FRAME_BYTES },
  );
  for (const chunk of input.chunks.filter(({ name }) => name !== ChunkName.notes)) {
    const header = await input.header(chunk);
    if (encoding === "stored") await output.addStream(chunk.name, chunk.version, input.pieces(chunk), header);
    else output.add(chunk.name, chunk.version, await input.data(chunk, MAX_FRAME_BYTES), header);
  }
  output.finish();
}
