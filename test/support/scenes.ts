// Small scenes that go through the recorder and are traced by the engine. Meshes lie in the unit square of the
// x-y plane, and rays come straight down on it from z = 5.
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, GeometryFlag } from "../../src/model/flags.ts";
import { allocateRays, Outcome } from "../../src/model/rays.ts";
import { memorySink } from "../../src/model/sink.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { createEngine } from "../../src/replay/index.ts";
import { IDENTITY, seeded, triangles } from "../replay/scenes.ts";

export { boxes, moved, triangles } from "../replay/scenes.ts";

/** The corners of a square of `columns` by `rows` cells, each of two triangles. */
export function grid(columns, rows = columns) {
  return Array.from({ length: columns * rows }, (_, cell) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    const [x0, x1, y0, y1] = [column / columns, (column + 1) / columns, row / rows, (row + 1) / rows];
    return [x0, y0, 0, x1, y0, 0, x1, y1, 0, x0, y0, 0, x1, y1, 0, x0, y1, 0];
  }).flat();
}

/** Applies `move(x, y, z, corner)` to every corner. */
export const warped = (corners, move) =>
  Array.from({ length: corners.length / 3 }, (_, corner) =>
    move(...corners.slice(corner * 3, corner * 3 + 3), corner),
  ).flat();

export const shifted = (corners, dx, dy = 0, dz = 0) =>
  warped(corners, (x, y, z) => [x + dx, y + dy, z + dz]);
export const shrunk = (corners, size) => warped(corners, (x, y, z) => [x * size, y * size, z * size]);

/** Turns the square by 45° into the diamond that touches its sides. */
export const diagonal = (corners) => warped(corners, (x, y, z) => [(x + y) / 2, (y - x + 1) / 2, z]);
export const slivers = (strips) => diagonal(grid(strips, 1));

const engine = createEngine();

class Stage {
  #addresses = 0n;
  #contents = new Map();
  #rows = [];

  constructor(recorder) {
    this.recorder = recorder;
  }

  create(name, sizeBytes) {
    this.#addresses += 1n << 24n;
    return this.recorder.createStructure({ name, sizeBytes, address: this.#addresses });
  }

  /** `content` is corners, a geometry or several. By default it is built for fast tracing. */
  blas(name, content, { sizeBytes, ...options } = {}) {
    return this.build(this.create(name, sizeBytes), content, options);
  }

  build(blas, content, options = {}) {
    const geometries = typeof content[0] === "number" ? [triangles(content)] : [content].flat();
    this.recorder.buildBlas(blas, geometries, { flags: BuildFlag.preferFastTrace, ...options });
    this.#contents.set(blas, geometries);
    return blas;
  }

  update(blas, content, options = {}) {
    return this.build(blas, content, { flags: BuildFlag.allowUpdate, updateFrom: blas, ...options });
  }

  compact(blas, sizeBytes) {
    const copy = this.create(blas.name, sizeBytes);
    this.recorder.copyStructure(blas, copy, { compact: true });
    this.recorder.destroyStructure(blas);
    this.#contents.set(copy, this.#contents.get(blas));
    return copy;
  }

  /** Builds the scene's one TLAS. Each row is a BLAS, or `{ blas, transform, mask, flags, sbtOffset }`. */
  tlas(rows, options = {}) {
    this.top ??= this.create("scene", 256);
    this.#rows = rows.map((row) => ("blas" in row ? row : { blas: row }));
    this.recorder.buildTlas(this.top, this.#instances(), { flags: BuildFlag.preferFastTrace, ...options });
    return this;
  }

  #instances() {
    const instances = allocateInstances(this.#rows.length);
    for (const [
      row,
      { blas, transform = IDENTITY, mask = 0xff, flags = 0, sbtOffset = 0, customIndex = 0 },
    ] of this.#rows.entries()) {
      instances.transform.set(transform, row * 12);
      instances.mask[row] = mask;
      instances.flags[row] = flags;
      instances.sbtOffset[row] = sbtOffset;
      instances.customIndex[row] = customIndex;
      instances.blasAddress[row] = blas?.address ?? 0n;
      instances.blas[row] = this.#contents.has(blas) ? [...this.#contents.keys()].indexOf(blas) : NONE;
    }
    return instances;
  }

  /**
   * One ray a launch, on `side` by `side` launches. `aim(rays)` changes them before they are traced and
   * `edit(rays)` after; `accept` stands in for any-hit and intersection shaders.
   */
  async trace({ side = 32, aim, edit, accept, ...description } = {}) {
    const dispatch = this.recorder.beginDispatch({ size: [side, side, 1], label: "pass", ...description });
    const random = seeded(side);
    const rays = allocateRays(side * side);
    for (let row = 0; row < rays.count; row++) {
      rays.launch[row] = row;
      rays.origin.set(
        [((row % side) + random()) / side, (Math.floor(row / side) + random()) / side, 5],
        row * 3,
      );
      rays.direction.set([0, 0, -1], row * 3);
    }
    rays.tMax.fill(1000);
    rays.cullMask.fill(0xff);
    rays.tlas.fill(dispatch.tlasBuild(this.top));
    aim?.(rays);
    const blases = [...this.#contents.values()].map((geometries) => ({ geometries, flags: 0 }));
    const scene = await engine.load({ blases, instances: this.#instances(), flags: 0 });
    const results = await scene.trace(rays, { accept });
    scene.release();
    for (const name of ["t", "instance", "geometry", "primitive", "hitKind"]) rays[name].set(results[name]);
    rays.anyHitCount.set(results.anyHitCandidates);
    rays.intersectionCount.set(results.proceduralCandidates);
    rays.outcome.set(results.instance.map((instance) => (instance === NONE ? Outcome.miss : Outcome.hit)));
    edit?.(rays);
    dispatch.addRays(rays);
  }

  /** Builds the TLAS and traces it. */
  show(rows, options) {
    return this.tlas(rows).trace(options);
  }

  /** A plain floor, for tests that are about something else. */
  floor(options) {
    return this.show([this.blas("floor", grid(4))], options);
  }

  /** Ends the frame and traces the next, `count` times, after calling `each(frame)`. */
  async frames(count, each) {
    for (let frame = 1; frame <= count; frame++) {
      this.recorder.nextFrame();
      each?.(frame);
      await this.trace({ side: 16 });
    }
  }
}

/** Runs `script(stage)` and gives the capture, or what another sink makes of it. */
export async function record(script, { sink = memorySink(), ...options } = {}) {
  const recorder = await Recorder.create(sink, options);
  await script(new Stage(recorder));
  return recorder.finish();
}

export const seeThrough = (corners, flags = 0) => triangles(corners, flags & ~GeometryFlag.opaque);
