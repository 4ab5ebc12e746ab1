import { deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { openInPerfetto } from "../../scripts/perfetto.ts";
import { frameTimes } from "../../src/analysis/timing/index.ts";
import { perfettoFormat } from "../../src/formats/perfetto/index.ts";
import { encodeMessage } from "../../src/formats/perfetto/protobuf.ts";
import { loadCompressor } from "../../src/formats/zstd/compress.ts";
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

/** Lists that come in parts and after an event that needs them, and an event that they never name. */
const patchyTrace = () =>
  trace(
    { 8: 100, 53: { 1: 1, 2: 10, 3: 0, 4: 1 } },
    { 53: { 7: { 3: { 1: "Binning" } } } },
    { 53: { 7: { 2: { 1: "GPU queue" } } } },
    { 53: { 7: { 3: { 1: "Render" } } } },
    { 8: 200, 53: { 1: 2, 2: 20, 3: 0, 4: 0 } },
    { 8: 300, 53: { 1: 3, 2: 30, 3: 5, 4: 7 } },
  );

/** One of Intel's writers. Its rows are numbered from 1 and its slices from 11; `events` count in milliseconds. */
function intelProcess(pid, rows, events) {
  const slices = ["frame", "rays", "compute"];
  const names = [
    ...rows.map((name, at) => ({ 1: at + 1, 2: name })),
    ...slices.map((name, at) => ({ 1: at + 11, 2: name })),
  ];
  return [
    { 10: pid, 13: 1, 12: { 23: { 1: 1, 2: pid }, 24: names } },
    ...events.map(([row, name, start, duration, submit]) => ({
      10: pid,
      8: start * 1e6,
      53: { 2: duration * 1e6, 5: 1, 10: submit, 13: row, 14: slices.indexOf(name) + 11 },
    })),
  ];
}

const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();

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
    ["lists in parts, and unnamed events", patchyTrace],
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

  it("adds up lists of names, and keeps the events that have none", async () => {
    const { timeline, warnings } = await open(patchyTrace());
    expect(timeline.spans.map(({ queue, name }) => [timeline.queues[queue].name, name])).toEqual([
      ["GPU queue", "Render"],
      ["GPU queue", "Binning"],
      ["queue 5", "stage 7"],
    ]);
    expect(warnings).toMatchObject([{ code: "trace-unnamed-event" }]);
  });

  it("takes the process that traces from a system-wide trace, with its own frames and submits", async () => {
    const submit = (pid, id, cpuNs) => ({ 10: pid, 8: cpuNs, 65: { 2: { 2: pid, 6: id } } });
    const game = intelProcess(
      100,
      ["game-render0-01-frame", "game-render0-07-RT"],
      repeat(4, (frame) => [
        [1, "frame", frame * 16, 16, frame],
        ...repeat(4, (pass) => [[2, "rays", frame * 16 + pass * 4 + 1, 2, frame]]),
      ]),
    );
    const compositor = intelProcess(
      200,
      ["kwin-render0-01-frame", "kwin-render0-05-compute"],
      repeat(16, (frame) => [
        [1, "frame", frame * 4, 4, frame],
        [2, "compute", frame * 4, 3, frame],
      ]),
    );
    const alone = await open(trace(...game, submit(100, 1, 500)));
    const capture = await open(
      trace(...compositor, submit(200, 1, 400), ...game, submit(100, 1, 500), submit(200, 2, 600)),
    );
    expect(frameTimes(capture).stages.find(({ name }) => name === "RT")).toMatchObject({
      frameCount: 4,
      medianNs: 8e6,
    });
    expect(capture.timeline).toEqual(alone.timeline);
    expect(capture.timeline.submits.map(({ cpuNs }) => cpuNs)).toEqual([
      undefined,
      500n,
      undefined,
      undefined,
    ]);
    expect(capture.warnings[0].message).toMatch(
      /process 100 \(game-render0\).* Left out: 200 \(kwin-render0\)/,
    );
  });

  it("tells apart the submits that two queues number alike", async () => {
    const events = [
      [1, "rays", 10, 1, 0],
      [2, "compute", 20, 1, 0],
      [1, "rays", 30, 1, 1],
    ];
    const submits = [
      [0xb, 0, 2],
      [0xa, 0, 1],
      [0xa, 1, 3],
    ].map(([handle, id, cpuNs]) => ({ 8: cpuNs, 65: { 2: { 4: handle, 6: id } } }));
    const { timeline } = await open(
      trace(...intelProcess(100, ["game-render0-07-RT", "game-compute0-05-compute"], events), ...submits),
    );
    expect(timeline.spans.map(({ submit }) => submit)).toEqual([0, 1, 2]);
    expect(timeline.submits).toEqual([
      { id: 0, queue: 0, cpuNs: 1n },
      { id: 1, queue: 1 },
      { id: 2, queue: 0, cpuNs: 3n },
    ]);
  });

  it.each([
    ["packets compressed with zstd", (bytes, compress) => trace({ 8: 1 }, { 133: compress(bytes) })],
    ["a file compressed with gzip", (bytes) => gzipSync(bytes)],
    ["a file compressed with zstd", (bytes, compress) => compress(bytes)],
  ])("reads %s", async (_, pack) => {
    const { timeline, warnings } = await open(pack(intelTrace(), await loadCompressor()));
    expect([timeline, warnings]).toEqual([(await open(intelTrace())).timeline, []]);
  });

  it("says where gzip data is cut short, and keeps what came before", async () => {
    const spans = repeat(20_000, (index) => span("rays", index * 10, 5));
    const packed = gzipSync(await exported(captureOf(spans), ".pftrace"));
    const capture = await open(packed.subarray(0, packed.length >> 1));
    expect(capture.timeline.spans.length).toBeGreaterThan(1000);
    expect(capture.warnings.at(-1).message).toContain("gzip data is cut short");
    await expect(open(packed.subarray(0, 12))).rejects.toThrow("gzip data is cut short");
  });

  it("reads back an export whose labels take megabytes", async () => {
    const spans = repeat(3000, (index) =>
      span("cmd_buffer_annotation", index * 10, 5, { args: { str: `${index}`.padEnd(500, "x") } }),
    );
    const { timeline, warnings } = await open(await exported(captureOf(spans), ".pftrace"));
    expect([timeline.spans.map(({ args }) => args), warnings]).toEqual([spans.map(({ args }) => args), []]);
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
    const sameProcess = trace({ 10: 1, 79: 99 });
    const capture = await open(
      concatBytes([
        intelTrace(),
        Uint8Array.of(0x0a, 0xff, 0xff, 0xff, 0xff),
        sameProcess,
        whole.slice(0, -3),
      ]),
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
    const packed = trace({ 50: deflateSync(intelTrace()) }, { 133: (await loadCompressor())(patchyTrace()) });
    await expectSurvivesMutations(
      concatBytes([await exported(recordedCapture(), ".pftrace"), packed]),
      async (bytes) => use(await readEverything(perfettoFormat.reader, bytes)),
    );
  });
});
