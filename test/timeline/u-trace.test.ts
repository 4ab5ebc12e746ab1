import { describe, expect, it } from "vitest";
import { frameTimes, timeTotals } from "../../src/analysis/timing/index.ts";
import { uTraceFormat } from "../../src/formats/u-trace/index.ts";
import { writeCapture } from "../../src/library/write.ts";
import { decodeText } from "../../src/model/bytes.ts";
import { LONG, sometimesUsingCapture } from "../format/support.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { captureOf, exported, LOGS, logText, open, recordedCapture, span } from "./support.ts";

const use = sometimesUsingCapture(20);
const spansOf = async (content) => (await open(content)).timeline.spans;
const named = (spans, name) => spans.filter((each) => each.name === name);
const messages = (capture) => capture.warnings.map(({ message }) => message).join("\n");
const stage = (capture, name) => timeTotals(capture).stages.find((each) => each.name === name);

/** A text log of one batch, from `[time, text]` pairs. */
function textLog(events, ending = "END OF FRAME 0") {
  const lines = events.map(([time, text], index) => {
    const difference = time - events[Math.max(index - 1, 0)][0];
    return `${`${time}`.padStart(16, "0")} ${difference < 0 ? "" : "+"}${difference}: ${text}\n`;
  });
  return `+----- NS -----+\n${lines.join("")}ELAPSED: 0 ns\n${ending}\n`;
}

describe("the driver's u_trace logs", () => {
  it.each(LOGS)("%s gives a span per pair of events", async (name) => {
    const text = logText(name);
    const capture = await open(text);
    const unpairedFrameEnds = name.includes("present") ? 1 : 0;
    expect(capture.format).toBe("u_trace");
    expect(capture.timeline.spans).toHaveLength(text.match(/intel_end_/g).length - unpairedFrameEnds);
    const codes = name === "anv-25.0.7-dg2-basic.csv" ? ["arguments-missing"] : [];
    expect(capture.warnings.map(({ code }) => code)).toEqual(codes);
  });

  it("has the times, launch sizes, phases and labels that the log prints", async () => {
    const capture = await open(logText("anv-25.0.7-dg2-basic.txt"));
    const { spans, originNs } = capture.timeline;
    expect(originNs).toBe(224340300225n);
    expect(named(spans, "rays")[0]).toEqual({
      ...span("rays", 224343222360 - 224340300225, 122396),
      args: { group_x: 64, group_y: 32, group_z: 1 },
      label: "frame/mid",
      frame: 0,
      submit: 0,
    });
    expect(stage(capture, "RT")).toEqual({ name: "RT", spanCount: 4, totalNs: 2 * (122396 + 27396) });
    const buildsNs = 973021 + 973177 + 972709 + 973021 + 973177 + 972709;
    expect(stage(capture, "as-build")).toMatchObject({ spanCount: 6, totalNs: buildsNs });
    expect(stage(capture, "as-build").tracepoints).toHaveLength(6);
    expect(stage(capture, "cmd-buffer")).toMatchObject({ spanCount: 2, totalNs: 2 * 3092187 });
    expect(timeTotals(capture).labels.map(({ name }) => name)).toEqual([
      "frame",
      "frame/build",
      "frame/mid",
      "frame/post",
    ]);
    expect(frameTimes(capture)).toMatchObject({ unit: "repeat", frameCount: 2 });
  });

  it.each([
    ["anv-25.0.7-dg2-basic.txt", "anv-25.0.7-dg2-basic.json"],
    ["anv-25.0.7-dg2-present.txt", "anv-25.0.7-dg2-present.json"],
    ["anv-26.2.6-dg2-basic.txt", "anv-26.2.6-dg2-basic.json"],
    ["anv-26.2.6-dg2-basic.txt", "anv-26.2.6-dg2-basic.csv"],
  ])("%s and %s agree", async (one, other) => {
    // Each log is of a run of its own, with other addresses.
    const read = (name) => spansOf(logText(name).replace(/(handle\W+)\d+/g, "$11"));
    expect(await read(other)).toEqual(await read(one));
  });

  it("numbers presented frames, and pairs their spans across batches", async () => {
    const spans = await spansOf(logText("anv-25.0.7-dg2-present.txt"));
    expect(named(spans, "rays").map(({ frame }) => frame)).toEqual([0, 0, 1, 1, 2, 2]);
    expect(named(spans, "frame").map(({ frame, durationNs }) => [frame, durationNs])).toEqual([
      [1, 224353486058 - 224347393142],
      [2, 224361579339 - 224355486423],
    ]);
  });

  it("recovers a label with quotes and a stall's free text", async () => {
    expect(named(await spansOf(logText("anv-26.2.6-dg2-quoted.json")), "rays")[0].label).toBe(
      'frame/trace "primary"',
    );
    expect(named(await spansOf(logText("anv-26.2.6-dg2-stall.txt")), "stall")[1].args).toEqual({
      unstructured: "+cs_stall+eop : before UpdateBuffer",
    });
  });

  describe.each(["txt", "json", "csv"])("in the .%s form", (form) => {
    const original = () => logText(`anv-26.2.6-dg2-basic.${form}`);

    it.each([
      ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
      ["a byte-order mark", (text) => `\ufeff${text}`],
      ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
      ["an empty first line", (text) => `\n${text}`],
      ["spaces trimmed", (text) => text.replace(/ +$/gm, "")],
      [
        "the program's output",
        (text) => `Loading {scene} 1, 2\n${text.replace(/(end_rays.*\n)/g, "$1fps: 60\nsaving... ")}\nbye\n`,
      ],
    ])("reads the same with %s", async (_, change) => {
      expect(await spansOf(change(original()))).toEqual(await spansOf(original()));
    });

    it("names the line of an event that lost its partner, and keeps the rest", async () => {
      const lines = original().split("\n");
      const begin = lines.findIndex((line) => line.includes("begin_rays"));
      lines[lines.findIndex((line) => line.includes("end_rays"))] = "###";
      const capture = await open(lines.join("\n"));
      expect(messages(capture)).toContain(`At line ${begin + 1}, intel_begin_rays has no end`);
      expect(stage(capture, "RT").spanCount).toBe(3);
    });

    it("survives damage", LONG, () =>
      expectSurvivesMutations(Buffer.from(original().slice(0, 6000)), async (bytes) => {
        const capture = await readEverything(uTraceFormat.reader, bytes);
        await use(capture);
        for (const { totalNs } of timeTotals(capture).stages) expect(totalNs).toBeGreaterThanOrEqual(0);
      }),
    );
  });

  it("reads JSON that a formatter has rewritten, and the arrays of several devices", async () => {
    const text = logText("anv-25.0.7-dg2-present.json");
    expect(await spansOf(JSON.stringify(JSON.parse(text)))).toEqual(await spansOf(text));
    const { timeline } = await open(text + text);
    expect(named(timeline.spans, "rays").map(({ queue }) => queue)).toEqual([
      0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1,
    ]);
  });

  it.each([
    ["anv-26.2.6-dg2-basic.txt", ".txt"],
    ["anv-26.2.6-dg2-stall.txt", ".txt"],
    ["anv-26.2.6-dg2-basic.json", ".json"],
  ])("writes %s again byte for byte", async (name, extension) => {
    expect(decodeText(await exported(await open(logText(name)), extension))).toBe(logText(name));
  });

  it.each(LOGS)("%s keeps its times through each written form", async (name) => {
    const capture = await open(logText(name));
    for (const extension of [".txt", ".json", ".pftrace"]) {
      const again = await open(await exported(capture, extension));
      expect(timeTotals(again)).toEqual(timeTotals(capture));
      expect(frameTimes(again)).toEqual(frameTimes(capture));
    }
  });
});

describe("u_trace logs", () => {
  it("reads the older launch size, and a label that looks like arguments", async () => {
    const spans = await spansOf(
      textLog([
        [10, "intel_begin_cmd_buffer_annotation"],
        [20, "intel_begin_rays"],
        [50, "intel_end_rays: group=1920x1080x1"],
        [60, "intel_end_cmd_buffer_annotation: str=a, level=2, "],
      ]),
    );
    expect(spans[1]).toMatchObject({
      label: "a, level=2",
      args: { group_x: 1920, group_y: 1080, group_z: 1 },
    });
  });

  it("reads indented events, contexts, a late first frame and other drivers' names", async () => {
    const events = (name) => [
      [10, `   radv_begin_${name} `],
      [30, `   radv_end_${name} `],
    ];
    const text =
      textLog(events("TraceRaysKHR"), "END OF FRAME 7 (ctx 0)") +
      textLog(events("Blit"), "END OF FRAME 2 (ctx 1)");
    expect(await spansOf(text)).toMatchObject([
      { stage: "RT", frame: 7, queue: 0, durationNs: 20 },
      { stage: "Blit", frame: 2, queue: 1 },
    ]);
  });

  it("notices a changed digit and a cut line", async () => {
    const text = textLog(
      [10, 30, 40, 90].map((time, index) => [time, `intel_${index % 2 ? "end" : "begin"}_rays`]),
    );
    expect(messages(await open(text.replace("0030", "0035")))).toContain(
      "At line 3, the time does not follow",
    );
    expect(messages(await open(text.slice(0, text.lastIndexOf("ys"))))).toContain(
      "At line 5, the last line is unfinished",
    );
  });

  it("reads CSV that a spreadsheet has saved, but takes no number with separators for a row", async () => {
    const rows =
      '"0";"0";"1000";"intel_begin_rays";;\n"0";"0";"1500";"intel_end_rays";"group_x=4";" group_y=2"\n';
    expect(await spansOf(`frame;batch;time_ns;event\n${rows}`)).toMatchObject([
      { durationNs: 500, args: { group_x: 4, group_y: 2 } },
    ]);
    const grouped =
      'frame,batch,time_ns,event,\n0,0,"1,000,100",intel_begin_rays,\n0,0,"1,001,200",intel_end_rays,\n';
    await expect(open(grouped)).rejects.toThrow("At line 2, the row is not");
  });

  it.each([
    [
      "event,time_ns,frame,batch,,",
      "intel_begin_rays,1000,3,0,,",
      "intel_end_rays,1500,3,0,group_x=4, group_y=2",
    ],
    [
      ";;Event;Time_ns;Batch;Frame",
      ";;intel_begin_rays;1000;0;3",
      'group_y=2;"group_x=4";intel_end_rays;1500;0;3',
    ],
    [
      ",frame,batch,time_ns,event,args",
      "0,3,0,1000,intel_begin_rays,",
      '1,3,0,1500,intel_end_rays,"group_x=4, group_y=2"',
    ],
    [
      "frame,note,batch,event,time_ns",
      "3,slow,0,intel_begin_rays,1000",
      "3,,0,intel_end_rays,1500,group_x=4,group_y=2",
    ],
  ])("finds the columns of CSV by the heading %s", async (...lines) => {
    const { timeline, warnings } = await open(`${lines.join("\n")}\n`);
    expect([timeline.spans, warnings]).toEqual([
      [span("rays", 0, 500, { frame: 3, submit: 0, args: { group_x: 4, group_y: 2 } })],
      [],
    ]);
  });

  it.each([".txt", ".json"])("refuses to write a %s log that is too long to read", async (extension) => {
    const args = { str: "x".repeat(60_000) };
    const spans = Array.from({ length: 4600 }, (_, at) => span("compute", at * 10, 5, { frame: at, args }));
    await expect(writeCapture(captureOf(spans), extension, { write() {} })).rejects.toThrow(
      "Export to .pftrace",
    );
  });

  it("refuses a log without spans, and JSON that is neither Mesa's nor valid", async () => {
    await expect(open("frame,batch,time_ns,event,\n")).rejects.toThrow("holds no complete span");
    await expect(open('[{"frame":0,"batches":[{"events":[')).rejects.toThrow("not valid JSON");
    await expect(open('{"frame": 1, "name": "settings"}')).rejects.toThrow("not a capture");
  });

  it.each([".txt", ".json", ".pftrace"])(
    "%s keeps what a recorded capture knows of its times",
    async (extension) => {
      const capture = recordedCapture();
      const again = await open(await exported(capture, extension));
      expect(again.warnings).toEqual([]);
      expect(again.origin.frames).toEqual([3]);
      expect(timeTotals(again)).toEqual(timeTotals(capture));
      expect(frameTimes(again)).toEqual(frameTimes(capture));
      expect(named(again.timeline.spans, "rays")[0].args).toMatchObject({
        pipeline: "Path tracer",
        ray_count: 70,
      });
    },
  );

  it.each([".txt", ".json"])("%s keeps overlapping spans apart, and labels as text", async (extension) => {
    const text = 'a"\n0000000000000001 +0: intel_begin_rays';
    const spans = [
      span("rays", 0, 10, { label: "implied/path" }),
      span("rays", 5, 10),
      span("cmd_buffer_annotation", 20, 5, { label: text, args: { str: text } }),
    ];
    const bytes = await exported(captureOf(spans, { timeline: { clock: "cpu" } }), extension);
    const again = await open(bytes);
    expect(again.warnings).toEqual([]);
    expect(again.timeline.clock).toBe("cpu");
    expect(again.timeline.spans).toMatchObject([spans[0], spans[1], { startNs: 20 }]);
    if (extension === ".json")
      expect(JSON.parse(decodeText(bytes))[0].batches[0].events[5].params.str).toBe(text);
  });

  it.each([".txt", ".json", ".pftrace"])("%s refuses a capture without times", (extension) =>
    expect(exported(captureOf([]), extension)).rejects.toThrow("holds no times"),
  );
});
