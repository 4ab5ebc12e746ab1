import { describe, expect, it } from "vitest";
import { frameTimes, timeTotals } from "../../src/analysis/timing/index.ts";
import { timingLines } from "../../src/cli/reports/info/timing.ts";
import { info } from "../../src/library/info.ts";
import { captureOf, recordedCapture, span } from "./support.ts";

const row = (rows, name) => rows.find((each) => each.name === name);
const label = (path, startNs, durationNs) =>
  span("cmd_buffer_annotation", startNs, durationNs, { label: path });

describe("time totals", () => {
  it("counts a build once, whatever phases it has", () => {
    const spans = [
      span("as_encode", 0, 100),
      span("as_build", 0, 100),
      span("as_build", 200, 50),
      span("as_copy", 200, 20),
    ];
    expect(timeTotals(captureOf(spans)).stages).toMatchObject([
      { name: "as-build", spanCount: 3, totalNs: 150 },
    ]);
  });

  it("counts overlapping dispatches each, their time once, and adds up queues", () => {
    const spans = [
      span("rays", 0, 60),
      span("rays", 0, 100),
      span("rays", 90, 30),
      span("rays", 0, 7, { queue: 1 }),
    ];
    expect(timeTotals(captureOf(spans)).stages).toEqual([{ name: "RT", spanCount: 4, totalNs: 127 }]);
  });

  it("covers the captured frames only, and says what overhead each row holds", () => {
    const { stages, pipelines, labels } = timeTotals(recordedCapture());
    const overhead = { recording: true, firstUse: true };
    expect(row(stages, "cmd-buffer")).toMatchObject({ spanCount: 1, totalNs: 900, ...overhead });
    expect(row(stages, "as-build")).toEqual({ name: "as-build", spanCount: 1, totalNs: 100 });
    expect(row(stages, "compute").recording).toBeUndefined();
    expect(pipelines).toEqual([
      { name: "Path tracer", apiHash: 0xfedcba9876543210n, spanCount: 1, totalNs: 500, ...overhead },
    ]);
    expect(labels).toEqual([{ name: 'light, x="1"', spanCount: 1, totalNs: 500, ...overhead }]);
  });

  it("lists labels as a tree, with or without spans of their own", () => {
    const spans = [
      span("rays", 0, 10, { label: "a" }),
      label("read/write", 20, 10),
      span("rays", 22, 5, { label: "read/write" }),
      span("rays", 40, 7, { label: "a/b" }),
    ];
    expect(timeTotals(captureOf(spans)).labels).toEqual([
      { name: "a", spanCount: 2, totalNs: 17 },
      { name: "a/b", spanCount: 1, totalNs: 7 },
      { name: "read/write", spanCount: 1, totalNs: 10 },
    ]);
  });
});

describe("time per frame", () => {
  const cold = [span("as_build", 0, 50, { frame: 0 }), span("rays", 100, 9000, { frame: 0, firstUse: true })];
  const recorded = span("rays", 10_000, 800, { frame: 1, recording: true });

  it("comes from clean frames, with its spread", () => {
    const clean = [40, 10, 30, 20, 100].map((ns, index) =>
      span("rays", 20_000 + 1000 * index, ns, { frame: 2 + index }),
    );
    const times = frameTimes(captureOf([...cold, recorded, ...clean], { origin: { frames: [1] } }));
    expect(times).toMatchObject({ unit: "frame", frameCount: 7, cleanFrameCount: 5 });
    expect(row(times.stages, "RT")).toEqual({
      name: "RT",
      basis: "clean",
      frameCount: 5,
      minNs: 10,
      lowerQuartileNs: 20,
      medianNs: 30,
      upperQuartileNs: 40,
      maxNs: 100,
    });
    expect(row(times.stages, "as-build")).toMatchObject({ basis: "disturbed", frameCount: 1, medianNs: 50 });
  });

  it("leaves out what a program submits after its last frame", () => {
    const frames = [100, 200, 300].flatMap((ns, frame) =>
      ["frame", "cmd_buffer", "rays"].map((name) => span(name, frame * 1000, ns, { frame })),
    );
    const readBack = ["frame", "cmd_buffer"].map((name) => span(name, 3000, 1, { frame: 3 }));
    const times = frameTimes(captureOf([...frames, ...readBack]));
    expect(times).toEqual(frameTimes(captureOf(frames)));
    expect(row(times.stages, "frame")).toMatchObject({ frameCount: 3, medianNs: 200, minNs: 100 });
    // Where no frame has more than command buffers, the last is like the others.
    const bare = frames.filter(({ name }) => name !== "rays");
    expect(frameTimes(captureOf([...bare, ...readBack])).frameCount).toBe(4);
  });

  it("says so where only recording or cold spans exist", () => {
    const rays = (spans) => row(frameTimes(captureOf(spans)).stages, "RT");
    expect(rays([...cold, recorded])).toMatchObject({ basis: "recording", medianNs: 800 });
    expect(rays(cold)).toMatchObject({ basis: "first-use", medianNs: 9000 });
  });

  it("comes from repeats of the same dispatches in a program that never presents", () => {
    const spans = [0, 1, 2].flatMap((repeat) =>
      [
        span("as_build", 0, 5),
        span("rays", 10, repeat === 0 ? 70 : 20 + repeat, { pipelineHash: 1n, recording: repeat === 0 }),
        span("rays", 80, 4, { pipelineHash: 2n }),
      ].map((each, step) => ({
        ...each,
        startNs: each.startNs + 100 * repeat,
        frame: 0,
        submit: 3 * repeat + step,
      })),
    );
    const times = frameTimes(captureOf(spans));
    expect(times).toMatchObject({ unit: "repeat", frameCount: 3, cleanFrameCount: 2 });
    expect(times.stages).toMatchObject([
      { name: "RT", basis: "clean", frameCount: 2, medianNs: 25.5 },
      { name: "as-build", basis: "clean", frameCount: 2, medianNs: 5 },
    ]);
    expect(times.pipelines).toMatchObject([{ name: "0x0000000000000001", medianNs: 21.5 }, { medianNs: 4 }]);
  });

  it("does not take builds in submits of their own for repeats", () => {
    const spans = [0, 1, 2].map((submit) => span("as_build", 10 * submit, 5, { submit }));
    expect(frameTimes(captureOf(spans))).toMatchObject({
      unit: "frame",
      stages: [{ frameCount: 1, medianNs: 15 }],
    });
  });
});

describe("the time tables of info", () => {
  const section = async (capture) => {
    const json = await info({ ...capture, dispatches: [] });
    return { json, lines: timingLines(json, 12) };
  };

  it("show the captured frame beside the clean ones", async () => {
    const { json, lines } = await section(recordedCapture());
    expect(row(json.stages, "RT")).toMatchObject({ spanCount: 1, totalNs: 500 });
    expect(lines.join("\n")).toMatch(/Path tracer +1 +500 ns +500 ns +includes recording/);
    expect(lines.join("\n")).toContain("1 of 2 frames free of recording");
  });

  it("never call the CPU's times GPU times", async () => {
    const spans = [0, 1].map((frame) => span("rays", 10 * frame, 5, { frame }));
    const text = (await section(captureOf(spans, { timeline: { clock: "cpu" } }))).lines.join("\n");
    expect(text).toContain("CPU time per frame");
    expect(text).not.toContain("GPU");
  });

  it("are absent without spans", async () => {
    expect(await section(captureOf([]))).toMatchObject({
      json: { stages: [], timing: undefined },
      lines: [],
    });
  });
});
