import { describe, expect, it } from "vitest";
import { summarize } from "../../src/analysis/statistics/summary.ts";
import { NONE } from "../../src/model/common.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { downwardRay, instancesAt, rayObjects, triangleAt } from "../support/records.ts";

// Above 2^53, where a number would merge neighbours.
const BLAS = 0xffff800000000100n;
const OTHER = 0xffff800000000200n;
const TLAS = 0xffff800000001000n;

async function start(options = {}) {
  const recorder = await Recorder.create(memorySink(), options);
  const create = (address, name) => recorder.createStructure({ address, name, sizeBytes: 256 });
  const trace = (tlas) => recorder.beginDispatch({ size: [1, 1, 1] }).addRay(downwardRay({ tlas }));
  return { recorder, create, trace };
}

const history = (capture) =>
  capture.builds.map((build) => `${build.kind} ${capture.structures[build.structure].name}`);
const heightOf = async (capture, build) => (await capture.readGeometry(build))[0].positions[2];

describe("structures", () => {
  it.each([false, true])(
    "lists one that changes its type as two (waiting for a trigger: %s)",
    async (waitForTrigger) => {
      const { recorder, create, trace } = await start({ waitForTrigger });
      const generic = create(TLAS, "generic");
      recorder.buildBlas(generic, triangleAt(1));
      recorder.buildTlas(generic, instancesAt(0n));
      recorder.startCapture();
      trace(generic);
      const capture = recorder.finish();
      expect(capture.builds.map(({ structure }) => capture.structures[structure].type)).toEqual([
        "blas",
        "tlas",
      ]);
      expect(summarize(capture)).toMatchObject({ blasCount: 0, tlasCount: 1, instanceCount: 1 });
    },
  );

  it("tells apart two lives of one address", async () => {
    const { recorder, create, trace } = await start();
    const tlas = create(TLAS, "world");
    for (const name of ["first", "second"]) {
      const blas = create(BLAS, name);
      recorder.buildBlas(blas, triangleAt(name.length));
      recorder.buildTlas(tlas, instancesAt(BLAS, 0n, OTHER));
      trace(tlas);
      recorder.destroyStructure(blas);
    }
    const capture = recorder.finish();
    for (const [dispatch, name] of ["first", "second"].entries()) {
      const [ray] = await rayObjects(capture, dispatch);
      const { blas } = await capture.readInstances(ray.tlas);
      expect([capture.structures[blas[0]].name, blas[1], blas[2]]).toEqual([name, NONE, NONE]);
    }
    expect(summarize(capture)).toMatchObject({
      tlasCount: 1,
      blasCount: 2,
      instanceCount: 3,
      triangleCount: 2,
    });
  });

  it("keeps from before the trigger only the last full build and the latest update", async () => {
    const { recorder, create, trace } = await start({ waitForTrigger: true });
    const [blas, tlas, gone] = [create(BLAS, "cloth"), create(TLAS, "world"), create(OTHER, "gone")];
    recorder.buildBlas(gone, triangleAt(0));
    recorder.destroyStructure(gone);
    for (let frame = 0; frame < 1000; frame++) {
      recorder.buildBlas(blas, triangleAt(frame), frame % 600 === 0 ? {} : { updateFrom: blas });
      recorder.buildTlas(tlas, instancesAt(BLAS));
      recorder.nextFrame();
    }
    recorder.startCapture();
    trace(tlas);
    const capture = recorder.finish();
    expect(history(capture)).toEqual(["build cloth", "update cloth", "build world"]);
    expect([await heightOf(capture, 0), await heightOf(capture, 1)]).toEqual([600, 999]);
    expect(capture.builds[1]).toMatchObject({ base: 0, updateCount: 399, beforeTrigger: true, frame: 999 });
    expect(capture.structures[0].omittedBuilds).toEqual({ builds: 1, updates: 997, copies: 0 });
    expect(capture.origin).toMatchObject({
      frames: [1000],
      omittedBuilds: { builds: 1001, updates: 997, copies: 0 },
    });
  });

  it("keeps every build of a frame that is chosen only at its first ray", async () => {
    const { recorder, create, trace } = await start({ waitForTrigger: true });
    const [blas, tlas] = [create(BLAS, "rock"), create(TLAS, "world")];
    for (const z of [1, 2, 3]) recorder.buildBlas(blas, triangleAt(z));
    recorder.buildTlas(tlas, instancesAt(BLAS));
    recorder.startCapture();
    trace(tlas);
    const capture = recorder.finish();
    expect(await Promise.all([0, 1, 2].map((build) => heightOf(capture, build)))).toEqual([1, 2, 3]);
    expect(capture.origin.omittedBuilds).toBeUndefined();
  });

  it("carries inputs over to a compacted copy, and does not count the destroyed original", async () => {
    for (const framesBefore of [0, 1]) {
      const { recorder, create, trace } = await start({ waitForTrigger: true });
      const [original, compact, tlas] = [
        create(OTHER, "original"),
        create(BLAS, "compact"),
        create(TLAS, "world"),
      ];
      recorder.buildBlas(original, triangleAt(7), { flags: 6 });
      recorder.copyStructure(original, compact, { compact: true });
      recorder.destroyStructure(original);
      recorder.buildTlas(tlas, instancesAt(BLAS));
      if (framesBefore) recorder.nextFrame();
      recorder.startCapture();
      trace(tlas);
      const capture = recorder.finish();
      expect(history(capture)).toEqual(
        ["build original", "compact compact", "build world"].slice(framesBefore),
      );
      expect(capture.builds.at(-2)).toMatchObject({ flags: 6, source: framesBefore ? undefined : 0 });
      expect(await heightOf(capture, capture.builds.length - 2)).toBe(7);
      expect(summarize(capture)).toMatchObject({ blasCount: 1, triangleCount: 1, structureBytes: 512 });
    }
  });

  it("reads deferred inputs only for the builds that it keeps", async () => {
    const { recorder, create } = await start({ waitForTrigger: true });
    const blas = create(BLAS, "cloth");
    const framesRead = [];
    for (let frame = 0; frame < 5; frame++) {
      recorder.nextFrame();
      recorder.buildBlas(blas, { heldBytes: 36, read: () => framesRead.push(frame) && triangleAt(frame) });
    }
    recorder.startCapture();
    expect(await heightOf(recorder.finish(), 1)).toBe(4);
    expect(framesRead).toEqual([3, 4]);
  });

  it("ends the life of what a build overwrites, on its own device only", async () => {
    const { recorder, create } = await start();
    const [old, elsewhere, next] = [
      create(TLAS, "old"),
      recorder.createStructure({ address: TLAS, device: 1 }),
      create(TLAS, "next"),
    ];
    recorder.buildTlas(old, instancesAt());
    recorder.buildTlas(elsewhere, instancesAt());
    recorder.buildBlas(next, triangleAt(0));
    expect(recorder.findStructure(TLAS)).toBe(next);
    expect(recorder.findStructure(TLAS, 1)).toBe(elsewhere);
    expect(() => recorder.buildTlas(old, instancesAt())).toThrow(/old was built after it was destroyed/);
  });
});
