import { deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { openInPerfetto } from "../../scripts/perfetto.ts";
import { perfettoFormat } from "../../src/formats/perfetto/index.ts";
import { encodeMessage } from "../../src/formats/perfetto/protobuf.ts";
import { concatBytes } from "../../src/model/bytes.ts";
import { openFile } from "../../src/node/files.ts";
import { LONG, sometimesUsingCapture } from "../format/support.ts";
import { exampleCapture } from "../support/example-captures.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { readSample } from "../support/samples.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import {
  captureOf,
  describeWithPerfetto,
  expectPerfettoRows,
  exported,
  LOGS,
  logText,
  open,
  recordedCapture,
  span,
} from "./support.ts";

/** Fields from an object whose keys are field numbers. An array is a repeated field. */
const fields = (message) =>
  Object.entries(message).flatMap(([number, values]) =>
    [values].flat().map((value) => [Number(number), value.constructor === Object ? fields(value) : value]),
  );
const trace = (...packets) => encodeMessage(fields({ 1: packets.map((packet) => ({ 10: 7, ...packet })) }));

/** As Intel's driver writes: a hashed clock id, names interned late, and children before their parents. */
function intelTrace() {
  const clock = 0x8badf00d;
  const dynamic = 2n ** 32n;
  const names = ["app-render0-07-RT", "app-render0-02-cmd-buffer", "app-render0-05-compute", "rays"];
  const event = (start, duration, row, name, more = {}) => ({
    8: start,
    58: clock,
    53: { 1: start, 2: duration, 5: 1, 10: 9, 13: row, 14: name, ...more },
  });
  return trace(
    {
      8: 1,
      13: 1,
      12: { 23: { 1: 1, 2: 99, 3: 2 }, 24: names.map((name, index) => ({ 1: index + 1, 2: name })) },
    },
    {
      6: {
        1: [
          { 1: 6, 2: 10_000 },
          { 1: clock, 2: 1000 },
        ],
      },
    },
    { 8: 10_050, 65: { 2: { 1: 5, 6: 9 } } },
    event(1200, 300, 1, 4, { 6: { 1: "group_x", 2: "64" } }),
    {
      12: {
        24: [
          { 1: dynamic, 2: "shadows" },
          { 1: dynamic + 1n, 2: "compute(32)" },
        ],
      },
    },
    event(1100, 500, 2, dynamic),
    event(1700, 40, 3, dynamic + 1n),
  );
}

/** As Android's drivers write: lists of names in the first event, and times on the boot clock. */
const listedTrace = () =>
  trace(
    { 8: 1, 53: { 7: { 2: { 1: "GPU queue" }, 3: [{ 1: "Binning" }, { 1: "Render" }] } } },
    { 8: 500, 53: { 1: 1, 2: 70, 3: 0, 4: 1 } },
  );

describeWithPerfetto("Perfetto's trace processor", () => {
  describeWithVulkan("on the example", () => {
    it("finds every span of a capture", async () => {
      await expectPerfettoRows(await openFile(await exampleCapture()));
    });
  });

  describe("on drivers' files", () => {
    it.each(LOGS)("finds every span of %s", async (name) => {
      await expectPerfettoRows(await open(logText(name)));
    });

    it("finds every span of a thread trace", async () => {
      await expectPerfettoRows(await open(readSample("rgp/radv-26.2.6-navi31-mock-frame.rgp.xz")));
    });
  });

  it("finds a capture's rows, nesting, arguments and submits on the CPU's clock", async () => {
    const query = await expectPerfettoRows(recordedCapture());
    const rows = query(`
      select s.ts, s.dur, s.name, s.depth, t.name as track, extract_arg(s.arg_set_id, 'ray_count') as rays
      from gpu_slice s join track t on t.id = s.track_id where s.submission_id = 6 order by s.ts, t.name`);
    expect(rows.map(Object.values)).toEqual([
      [4_999_000, 0, "vkQueueSubmit", 0, "Vulkan Events", null],
      [5_000_000, 900, "cmd_buffer", 0, "raytracer--graphics-02-cmd-buffer", null],
      [5_000_000, 100, "as_build", 0, "raytracer--graphics-06-as-build", null],
      [5_000_200, 500, 'light, x="1"', 1, "raytracer--graphics-02-cmd-buffer", null],
      [5_000_200, 500, "rays", 0, "raytracer--graphics-07-RT", "70"],
    ]);
  });

  it("finds spans that start at zero, overlap, or last a fraction of a nanosecond", async () => {
    const spans = [
      span("rays", 0, 10.4),
      span("rays", 0, 20),
      span("rays", 15, 30),
      span("compute", 50.6, 0.1),
    ];
    await expectPerfettoRows(captureOf(spans, { timeline: { clock: "cpu" } }));
  });

  it.each([
    ["Intel's layout", intelTrace],
    ["the layout with lists of names", listedTrace],
  ])("reads the same times as rayscope from %s", async (_, build) => {
    const query = await openInPerfetto(build());
    const { spans, originNs, calibrations } = (await open(build())).timeline;
    const shiftNs = Number(originNs + (calibrations[0]?.cpuNs ?? 0n) - (calibrations[0]?.gpuNs ?? 0n));
    expect(spans.map(({ startNs, durationNs }) => ({ ts: startNs + shiftNs, dur: durationNs }))).toEqual(
      query("select ts, dur from gpu_slice where name != 'vkQueueSubmit' order by ts"),
    );
  });
});

describe("reading Perfetto traces", () => {
  it("gives the stages, labels and submits of Intel's layout", async () => {
    const { format, timeline, warnings } = await open(intelTrace());
    expect([format, warnings]).toEqual(["perfetto", []]);
    expect(timeline).toMatchObject({
      originNs: 1100n,
      queues: [{ name: "app-render0" }],
      submits: [{ id: 9, cpuNs: 10_050n }],
      spans: [
        span("cmd_buffer_annotation", 0, 500, { label: "shadows" }),
        span("rays", 100, 300, { label: "shadows", args: { group_x: 64 } }),
        span("compute", 600, 40),
      ],
    });
    expect(timeline.spans[2].label).toBeUndefined();
  });

  it("takes the names of other drivers' slices for stages", async () => {
    expect((await open(listedTrace())).timeline).toMatchObject({
      queues: [{ name: "GPU queue" }],
      spans: [{ stage: "Render", durationNs: 70 }],
    });
  });

  it("keeps the names of sequences apart, and puts their events on one clock", async () => {
    const sequence = (id, name, gpuNs) => [
      {
        10: id,
        13: 1,
        59: { 58: 64 },
        12: {
          24: [
            { 1: 1, 2: `gpu${id}` },
            { 1: 2, 2: name },
          ],
        },
      },
      {
        10: id,
        6: {
          1: [
            { 1: 6, 2: 5000 },
            { 1: 64, 2: gpuNs },
          ],
        },
      },
    ];
    const event = (id, start) => ({ 10: id, 8: start, 53: { 2: 10, 13: 1, 14: 2 } });
    const bytes = trace(
      ...sequence(1, "rays", 100),
      ...sequence(2, "compute", 9000),
      event(1, 110),
      event(2, 9040),
    );
    expect((await open(bytes)).timeline.spans).toEqual([
      span("rays", 0, 10),
      span("compute", 30, 10, { queue: 1 }),
    ]);
  });

  it("reads compressed packets, and skips megabytes of other data", async () => {
    const other = trace({ 1: new Uint8Array(3 << 20) });
    const bytes = concatBytes([
      trace({ 8: 1 }),
      other,
      other,
      other,
      trace({ 50: deflateSync(intelTrace()) }),
    ]);
    const capture = await open(bytes);
    expect(capture.warnings).toEqual([]);
    expect(capture.timeline).toEqual((await open(intelTrace())).timeline);
  });

  it("names the offset of damage, and reads on behind it", async () => {
    const whole = await exported(recordedCapture(), ".pftrace");
    const capture = await open(
      concatBytes([intelTrace(), Uint8Array.of(0x0a, 0xff, 0xff, 0xff, 0xff), whole.slice(0, -3)]),
    );
    expect(capture.timeline.spans).toHaveLength(3 + 11);
    expect(capture.warnings[0].message).toContain(`At offset ${intelTrace().length}, 5 bytes`);
    expect(capture.warnings.filter(({ code }) => code === "trace-damaged")).toHaveLength(2);
  });

  it("stops unpacking a file that would grow a thousandfold", async () => {
    const packed = (bytes) => trace({ 50: deflateSync(bytes) });
    const swollen = packed(trace({ 1: new Uint8Array(30 << 20) }));
    const capture = await open(concatBytes([intelTrace(), ...Array(4).fill(swollen), packed(intelTrace())]));
    expect(capture.timeline.spans).toHaveLength(3);
    expect(capture.warnings.at(-1).message).toContain("compressed packets are damaged or too large");
  });

  it("refuses a trace without GPU events, and names what to record", () =>
    expect(open(trace({ 8: 1 }, { 8: 2 }))).rejects.toThrow("gpu.renderstages"));

  it("survives damage", LONG, async () => {
    const use = sometimesUsingCapture(2);
    const packed = trace({ 50: deflateSync(intelTrace()) });
    await expectSurvivesMutations(
      concatBytes([await exported(recordedCapture(), ".pftrace"), packed]),
      async (bytes) => use(await readEverything(perfettoFormat.reader, bytes)),
    );
  });
});
