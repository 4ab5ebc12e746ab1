import { expect, test } from "vitest";
import { computeHeatmap } from "../../src/analysis/heatmap/index.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";

const ray = { origin: [0, 0, 0], direction: [0, 2, 0], tMin: 0, tMax: 9, outcome: "miss" };
const hit = { t: 3, instance: 7, geometry: 0, primitive: 0, hitKind: 254 };
const { NaN: none } = Number;

/** 3×3×3 at scale 2, so that a slice has 2×2 cells. */
async function record(options = {}) {
  const recorder = await Recorder.create(memorySink(), { resolutionScale: 2, ...options });
  const dispatch = recorder.beginDispatch({ size: [3, 3, 3], hasDriverCounters: true });
  dispatch.addRay({ ...ray, launch: 18 + 2, outcome: hit, iterations: 10, anyHitCount: 1 });
  dispatch.addRay({ ...ray, launch: 18 + 6 });
  dispatch.addRay({ ...ray, launch: 18 + 2, direction: [1, 0, 0], iterations: 5, anyHitCount: 2 });
  dispatch.addRay({ ...ray, launch: 0, iterations: 99 });
  return recorder.finish();
}

test.each([
  ["rays", [0, 2, 1, 0]],
  ["steps", [0, 15, none, 0]],
  ["any-hits", [0, 3, 0, 0]],
  ["hit-distance", [none, 6, none, none]],
  ["hit-instance", [none, 7, none, none]],
  ["direction", [none, none, none, 0, 1, 0, 0, 1, 0, none, none, none]],
])("%s of a scaled slice", async (metric, values) => {
  const heatmap = await computeHeatmap(await record(), { dispatch: 0, slice: 2, metric });
  expect(heatmap).toMatchObject({ width: 2, height: 2, provenance: "measured" });
  expect([...heatmap.values]).toEqual(values);
});

test("where rays were lost, a launch without any has no value", async () => {
  const heatmap = await computeHeatmap(await record({ bufferBytes: 160 }), {
    dispatch: 0,
    slice: 2,
    metric: "rays",
  });
  expect([...heatmap.values]).toEqual([none, 1, 1, none]);
  expect(heatmap.range).toEqual({ min: 1, max: 1, mean: 1, percentile99: 1 });
});

test("a launch beyond the limit, or a ray of unknown outcome, is not counted as 0", async () => {
  const recorder = await Recorder.create(memorySink());
  const dispatch = recorder.beginDispatch({ size: [4, 1, 1], launchLimit: 3 });
  dispatch.addRay({ ...ray, launch: 0 });
  dispatch.addRay({ ...ray, launch: 1, outcome: "unknown" });
  const { values } = await computeHeatmap(recorder.finish(), { dispatch: 0, metric: "hits" });
  expect([...values]).toEqual([0, none, 0, none]);
});

test("a slice that the scale dropped is refused", async () => {
  await expect(computeHeatmap(await record(), { dispatch: 0, slice: 1, metric: "rays" })).rejects.toThrow(
    "multiple of 2",
  );
});
