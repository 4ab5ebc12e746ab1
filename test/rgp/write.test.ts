import { describe, expect, it } from "vitest";
import { createCapture } from "../../src/model/capture.ts";
import { emptyTimeline } from "../../src/model/timeline.ts";
import { layerCapture, RAYS, spanOf } from "./captures.ts";
import { chunksOf, codesOf, readRgp, rgpSample, spansNamed, writeRgp } from "./support.ts";

async function throughRgp(capture) {
  const { bytes, warnings } = await writeRgp(capture);
  return { again: await readRgp(bytes), bytes, warnings };
}

const commands = ({ timeline }) =>
  timeline.spans
    .filter(({ name, frame }) => ["rays", "compute", "as_build", "as_copy"].includes(name) && frame !== 6)
    .map(({ startNs, ...span }) => ({ ...span, gpuNs: timeline.originNs + BigInt(startNs) }));

describe("writing a capture as .rgp", () => {
  it("writes RADV's chunks in RADV's order, and a file that passes through", async () => {
    const { again, bytes, warnings } = await throughRgp(layerCapture());
    expect(chunksOf(bytes).map(({ type }) => type)).toEqual([7, 0, 3, 9, 10, 11, 5, 6, 1, 2]);
    expect([warnings, again.warnings]).toEqual([[], []]);
    expect(again.origin).toEqual({ device: { name: "llvmpipe" }, createdAt: "2026-03-04T05:06:07" });
    expect((await writeRgp(again)).bytes).toEqual(bytes);
  });

  it("keeps the registry, and invents no addresses, code, registers or waves", async () => {
    const capture = layerCapture();
    const { again } = await throughRgp(capture);
    const { stages, ...rayTracing } = capture.pipelines[2];
    expect(again.pipelines[2]).toEqual(rayTracing);
    const outline = ({ apiHash, kind, functions }) => [
      apiHash,
      kind,
      functions.map((it) => [it.name, it.role]),
    ];
    expect(again.pipelines.map(outline)).toEqual(capture.pipelines.map(outline));
  });

  it("keeps the captured frame's commands to the nanosecond", async () => {
    const capture = layerCapture();
    const { again } = await throughRgp(capture);
    expect(commands(again)).toEqual(commands(capture));
    expect(spansNamed(again, "rays")).toHaveLength(3);
    expect(spansNamed(again, "cmd_buffer")[0].durationNs).toBe(9000);
    expect(again.timeline.calibrations).toEqual(capture.timeline.calibrations);
    expect(again.timeline.submits[0].cpuNs).toBe(55n);
    expect(again.timeline.queues.map(({ kind }) => kind)).toEqual(["graphics", "compute"]);
  });

  it("writes untimed dispatches as events that read back without times", async () => {
    const { again } = await throughRgp({ ...layerCapture(), timeline: emptyTimeline() });
    expect(again.timeline).toMatchObject({ spans: [], binds: [{ apiHash: RAYS, bindPoint: "ray-tracing" }] });
    expect(again.warnings).toMatchObject([{ code: "trace-untimed", count: 2 }]);
  });

  it("times command buffers by their own spans, not by what else their submits hold", async () => {
    const capture = layerCapture();
    capture.timeline.spans = [
      spanOf("cmd-buffer", "cmd_buffer", 0, 100),
      spanOf("cmd-buffer", "cmd_buffer", 10, 20),
      spanOf("cmd-buffer", "cmd_buffer", 300, 50),
      spanOf("blorp", "blorp", 400, 900, { submit: 1 }),
    ];
    const { again } = await throughRgp(capture);
    expect(again.timeline.spans.map((it) => [it.startNs, it.durationNs, it.submit])).toEqual([
      [0, 100, 0],
      [300, 50, 0],
    ]);
  });

  it("does not stretch a label over the gap between two command buffers", async () => {
    const capture = layerCapture();
    capture.timeline.spans = [0, 1000].flatMap((startNs) => [
      spanOf("cmd-buffer", "cmd_buffer", startNs, 100),
      spanOf("RT", "rays", startNs + 10, 80, { label: "shadows" }),
    ]);
    const { again } = await throughRgp(capture);
    expect(spansNamed(again, "cmd_buffer_annotation").map(({ durationNs }) => durationNs)).toEqual([80, 80]);
  });

  it("says what it cannot hold", async () => {
    const capture = layerCapture();
    capture.timeline.clock = "cpu";
    capture.timeline.spans = [
      spanOf("RT", "rays", 0, 100, { recording: true }),
      spanOf("RT", "rays", 60, 100),
    ];
    const { again, warnings } = await throughRgp(capture);
    expect(codesOf(warnings)).toEqual(["rgp-spans-clipped", "rgp-cpu-times", "rgp-recording-times"]);
    expect(spansNamed(again, "rays").map(({ durationNs }) => durationNs)).toEqual([60, 100]);
    expect(again.timeline.clock).toBe("cpu");
  });

  it("refuses a capture with neither pipelines nor times", async () => {
    await expect(writeRgp(createCapture("rra", {}))).rejects.toThrow(/has neither/);
  });
});

describe("writing a driver's capture again", () => {
  it("keeps its commands and register counts", async () => {
    const capture = await readRgp(rgpSample("26.2.6-navi31-mock"));
    const { again } = await throughRgp({ ...capture });
    expect(commands(again)).toEqual(commands(capture));
    const figures = ({ pipelines }) =>
      pipelines.flatMap(({ functions }) => functions.map(({ address, codeBytes, ...rest }) => rest));
    expect(figures(again)).toEqual(figures(capture));
  });
});
