import { describe, expect, it } from "vitest";
import { allocateRays, Outcome } from "../../src/model/rays.ts";
import { memorySink } from "../../src/model/sink.ts";
import { RAY_BYTES, Recorder } from "../../src/recorder/recorder.ts";
import { downwardRay, instancesAt, rayObjects } from "../support/records.ts";

describe("ray history", () => {
  it("keeps true launch indices under a scale that does not divide the size", async () => {
    const recorder = await Recorder.create(memorySink(), { resolutionScale: 2 });
    const dispatch = recorder.beginDispatch({ size: [5, 3, 3] });
    for (let launch = 0; launch < 45; launch++) dispatch.addRay(downwardRay({ launch }));
    const capture = recorder.finish();
    expect((await rayObjects(capture, 0)).map((ray) => ray.launch)).toEqual([
      0, 2, 4, 10, 12, 14, 30, 32, 34, 40, 42, 44,
    ]);
    expect(capture.dispatches[0]).toMatchObject({
      size: [5, 3, 3],
      resolutionScale: 2,
      rayCount: 12,
      lostRayCount: 0,
    });
  });

  it("numbers parents across batches and both ways of adding", async () => {
    const recorder = await Recorder.create(memorySink());
    const dispatch = recorder.beginDispatch({ size: [1, 1, 1] });
    dispatch.addRays(allocateRays(3));
    let parent = 2;
    for (let count = 0; count < 5000; count++)
      parent = dispatch.addRay(downwardRay({ parent, outcome: "occluded" }));
    const capture = recorder.finish();
    const rays = await rayObjects(capture, 0);
    expect(rays.slice(3).map((ray) => ray.parent)).toEqual(
      Array.from({ length: 5000 }, (_, index) => index + 2),
    );
    expect(rays[3]).toMatchObject({ outcome: Outcome.hit, t: undefined, primitive: undefined });
    expect(capture.dispatches[0]).toMatchObject({
      rayCount: 5003,
      hitCount: 5000,
      missCount: 0,
      unknownCount: 3,
    });
  });

  it("counts and reports the rays that do not fit", async () => {
    const recorder = await Recorder.create(memorySink(), { bufferBytes: 10 * RAY_BYTES });
    recorder.beginDispatch({ size: [1, 1, 1] }).addRays(allocateRays(8));
    const second = recorder.beginDispatch({ size: [1, 1, 1] });
    expect([0, 1, 2, 3, 4].map(() => second.addRay(downwardRay()))).toEqual([
      0,
      1,
      undefined,
      undefined,
      undefined,
    ]);
    const { dispatches, warnings } = recorder.finish();
    expect(dispatches[1]).toMatchObject({ rayCount: 2, lostRayCount: 3 });
    expect(warnings).toMatchObject([{ code: "rays-lost", count: 3 }]);
  });

  it("refuses a launch outside its dispatch", async () => {
    const dispatch = (await Recorder.create(memorySink())).beginDispatch({ size: [2, 2, 1] });
    expect(() => dispatch.addRay(downwardRay({ launch: 4 }))).toThrow(
      "Launch 4 lies outside the dispatch, which is 2×2×1.",
    );
  });
});

describe("packed end-trace tokens", () => {
  const float = (value) => new Uint32Array(Float32Array.of(value).buffer)[0];
  const common = [
    0x200,
    0xffff8000,
    0,
    0xf0_0102_35,
    ...[1, 2, 3, 0.5, 4, 5, 6, 99].map(float),
    0x0002_0011,
    0x0004_0003,
  ];
  const hit = [5 | (1 << 29), ...common.with(2, 0x0001_0004), 77, 6, 0xfe_000009, float(2.5)];
  const miss = [3, ...common];
  const bytes = new Uint8Array(Uint32Array.from([...hit, ...miss]).buffer);

  async function start() {
    const recorder = await Recorder.create(memorySink());
    recorder.buildTlas(recorder.createStructure({ address: 0xffff800000000200n }), instancesAt());
    return { recorder, dispatches: [0, 1].map(() => recorder.beginDispatch({ size: [4, 2, 1] })) };
  }

  it("reads a hit of 76 bytes and a final miss of 60", async () => {
    const { recorder, dispatches } = await start();
    expect(bytes.length).toBe(76 + 60);
    recorder.addPackedTokens(bytes, dispatches);
    const capture = recorder.finish();
    const shared = {
      ...{ tlas: 0, sbtOffset: 5, sbtStride: 3, missIndex: 0x102, cullMask: 0xf0 },
      ...{ origin: [1, 2, 3], tMin: 0.5, direction: [4, 5, 6], tMax: 99 },
      ...{ iterations: 17, instancesEntered: 2, anyHitCount: 3, intersectionCount: 4 },
    };
    expect(await rayObjects(capture, 0)).toMatchObject([
      { ...shared, launch: 3, flags: 0, outcome: Outcome.miss, t: undefined },
    ]);
    expect(await rayObjects(capture, 1)).toMatchObject([
      {
        ...shared,
        launch: 5,
        flags: 4,
        outcome: Outcome.hit,
        primitive: 77,
        geometry: 6,
        instance: 9,
        hitKind: 0xfe,
        t: 2.5,
      },
    ]);
    expect(capture.dispatches[1].hasDriverCounters).toBe(true);
  });

  it("names the offset of a token that is cut short", async () => {
    const { recorder, dispatches } = await start();
    expect(() => recorder.addPackedTokens(bytes.subarray(0, 130), dispatches)).toThrow(
      "at byte 76 is cut short",
    );
  });
});
