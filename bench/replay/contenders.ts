import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BufferAttribute, BufferGeometry, DoubleSide, Ray } from "three";
import { MeshBVH, SAH } from "three-mesh-bvh";
import { fromRoot, isStale } from "../../scripts/paths.ts";
import { findProgram, toolchain } from "../../scripts/toolchain.ts";
import { bytesOf } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, GeometryFlag } from "../../src/model/flags.ts";
import { RAYS_PER_BATCH, type RayBatch, sliceRays } from "../../src/model/rays.ts";
import { threadPool } from "../../src/node/threads.ts";
import { mapAhead } from "../../src/replay/batches.ts";
import { createEngine } from "../../src/replay/index.ts";
import { sceneOf } from "../../test/replay/scenes.ts";
import type { BenchScene } from "./inputs.ts";

export interface Traced {
  seconds: number;
  /** Infinity or NaN for a miss. */
  t: Float32Array;
  /** `NONE` for a miss. */
  primitive: Uint32Array;
}

/** A mesh that one of the libraries has built. */
export interface Contender {
  buildSeconds: number;
  trace(rays: RayBatch): Promise<Traced>;
  close(): void;
}

export type Clock = "wall" | "cpu";

function secondsOn(clock: Clock): number {
  const { user, system } = process.cpuUsage();
  return clock === "cpu" ? (user + system) / 1e6 : performance.now() / 1000;
}

/** Goes the way of a capture: batches, two levels, per-ray counters, and cost per instance and geometry. */
export async function rayscope(
  { meshes, placements }: BenchScene,
  clock: Clock,
  threads = 1,
): Promise<Contender> {
  const engine = createEngine(threadPool(threads));
  const flags = BuildFlag.preferFastTrace;
  const blases = meshes.map((mesh) => ({
    geometries: [{ kind: "triangles", flags: GeometryFlag.opaque, ...mesh }],
    flags,
  }));
  const instances = placements?.map(({ mesh, transform }) => ({ blas: mesh, transform }));
  const buildStart = secondsOn(clock);
  const scene = await engine.open({ ...sceneOf(blases, instances), flags });
  await Promise.all(blases.map((blas) => engine.blasBytes(blas)));
  return {
    buildSeconds: secondsOn(clock) - buildStart,
    async trace(rays) {
      const batchCount = Math.ceil(rays.count / RAYS_PER_BATCH);
      const startOf = (index: number): number => Math.round((index * rays.count) / batchCount);
      const batches = Array.from({ length: batchCount }, (_, index) =>
        sliceRays(rays, startOf(index), startOf(index + 1)),
      );
      // Filled, as in embree.c, so that the time holds no page faults of the benchmark's own.
      const [t, primitive] = [new Float32Array(rays.count).fill(1), new Uint32Array(rays.count).fill(1)];
      const start = secondsOn(clock);
      const tally = scene.createTally();
      let row = 0;
      const replay = (batch: RayBatch) => scene.replay(batch, { tally, willRecycle: true });
      for await (const part of mapAhead(batches, 2 * threads, replay)) {
        t.set(part.t, row);
        primitive.set(part.primitive, row);
        row += part.count;
        scene.recycle(part);
      }
      await tally.finish();
      return { seconds: secondsOn(clock) - start, t, primitive };
    },
    close: () => engine.close(),
  };
}

export function threeMeshBvh({ meshes: [{ positions, indices }] }: BenchScene, clock: Clock): Contender {
  const geometry = new BufferGeometry()
    .setAttribute("position", new BufferAttribute(positions, 3))
    .setIndex(new BufferAttribute(indices.slice(), 1));
  const buildStart = secondsOn(clock);
  const bvh = new MeshBVH(geometry, { strategy: SAH });
  return {
    buildSeconds: secondsOn(clock) - buildStart,
    async trace({ count, origin, direction }) {
      const t = new Float32Array(count);
      const ray = new Ray();
      const start = secondsOn(clock);
      for (let row = 0; row < count; row++) {
        ray.origin.fromArray(origin, row * 3);
        ray.direction.fromArray(direction, row * 3);
        t[row] = bvh.raycastFirst(ray, DoubleSide)?.distance ?? Number.NaN;
      }
      // Its build reorders the triangles, so only distances can be compared.
      return { seconds: secondsOn(clock) - start, t, primitive: new Uint32Array(count).fill(NONE) };
    },
    close() {},
  };
}

function compileEmbreeProgram(): string {
  const prefix = fromRoot(".cache/embree");
  const [source, program] = [fromRoot("bench/replay/embree.c"), fromRoot("build/bench/embree")];
  if (!existsSync(join(prefix, "include/embree4/rtcore.h"))) {
    const installer = findProgram(["micromamba", "mamba", "conda"]);
    if (!installer) throw new Error("The benchmark gets Embree from conda-forge. Install micromamba first.");
    const options = ["create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "embree=4"];
    execFileSync(installer, options, { stdio: ["ignore", process.stderr, process.stderr] });
  }
  if (isStale(program, [source])) {
    mkdirSync(fromRoot("build/bench"), { recursive: true });
    const library = [`-I${prefix}/include`, `-L${prefix}/lib`, `-Wl,-rpath,${prefix}/lib`, "-lembree4"];
    execFileSync(toolchain().compiler ?? "cc", ["-O2", "-pthread", source, "-o", program, ...library], {
      stdio: "inherit",
    });
  }
  return program;
}

/** The counts of meshes and instances; each mesh's counts, positions and indices; each instance's mesh and matrix. */
function sceneBytes({ meshes, placements = [] }: BenchScene): Uint8Array {
  const parts = [
    Uint32Array.of(meshes.length, placements.length),
    ...meshes.flatMap(({ positions, indices }) => [
      Uint32Array.of(positions.length / 3, indices.length / 3),
      positions,
      indices,
    ]),
    ...placements.flatMap(({ mesh, transform }) => [Uint32Array.of(mesh), Float32Array.from(transform)]),
  ];
  return Buffer.concat(parts.map(bytesOf));
}

export async function embree(scene: BenchScene, clock: Clock, threads = 1): Promise<Contender> {
  const program = compileEmbreeProgram();
  const folder = mkdtempSync(join(tmpdir(), "rayscope-bench-"));
  const write = (name: string, values: Float32Array | Uint8Array): string => {
    writeFileSync(join(folder, name), values);
    return join(folder, name);
  };
  const child = spawn(program, [write("scene", sceneBytes(scene)), clock], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const readSeconds = async (): Promise<number> => {
    const { done, value } = await lines.next();
    if (done) throw new Error("The Embree program ended early");
    return Number(value);
  };
  let written: RayBatch | undefined;
  return {
    buildSeconds: await readSeconds(),
    async trace(rays) {
      const { count, origin, direction } = rays;
      if (rays !== written) {
        const valueAt = (at: number): number =>
          (at % 6 < 3 ? origin : direction)[Math.floor(at / 6) * 3 + (at % 3)];
        write(
          "rays",
          new Float32Array(count * 6).map((_, at) => valueAt(at)),
        );
        written = rays;
      }
      child.stdin.write(`${threads}\n${join(folder, "rays")}\n${join(folder, "hits")}\n`);
      const seconds = await readSeconds();
      const { buffer } = new Uint8Array(readFileSync(join(folder, "hits")));
      const [floats, words] = [new Float32Array(buffer), new Uint32Array(buffer)];
      return {
        seconds,
        t: new Float32Array(count).map((_, row) => floats[row * 2]),
        primitive: new Uint32Array(count).map((_, row) => words[row * 2 + 1]),
      };
    },
    close() {
      child.stdin.end();
      rmSync(folder, { recursive: true });
    },
  };
}
