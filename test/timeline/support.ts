import { describe, expect } from "vitest";
import { canGetTraceProcessor, openInPerfetto } from "../../scripts/perfetto.ts";
import { openCapture } from "../../src/formats/table.ts";
import { writeCapture } from "../../src/library/write.ts";
import { BytesSink, bytesSource } from "../../src/model/bytes.ts";
import { createCapture } from "../../src/model/capture.ts";
import { hex64 } from "../../src/model/common.ts";
import { emptyTimeline } from "../../src/model/timeline.ts";
import { readSample } from "../support/samples.ts";

export const LOGS = [
  ...["basic.txt", "basic.json", "basic.csv", "present.txt", "present.json", "unclosed.json"].map(
    (name) => `anv-25.0.7-dg2-${name}`,
  ),
  ...["basic.txt", "basic.json", "basic.csv", "quoted.json", "stall.txt"].map(
    (name) => `anv-26.2.6-dg2-${name}`,
  ),
];

export const logText = (name) => new TextDecoder().decode(readSample(`u_trace/${name}`));
export const open = (content) =>
  openCapture(bytesSource(typeof content === "string" ? Buffer.from(content) : content));

export async function exported(capture, extension) {
  const sink = new BytesSink();
  await writeCapture(capture, extension, sink);
  return sink.bytes();
}

const STAGES = { rays: "RT", compute: "compute", frame: "frame", queue_annotation: "queue" };

export function span(name, startNs, durationNs, more = {}) {
  const stage = STAGES[name] ?? (name.startsWith("as_") ? "as-build" : "cmd-buffer");
  return { queue: 0, stage, name, startNs, durationNs, ...more };
}

export function captureOf(spans, { timeline = {}, ...tables } = {}) {
  const queues = [{ name: "graphics" }];
  return createCapture("rayscope", {
    ...tables,
    timeline: { ...emptyTimeline(), queues, spans, ...timeline },
  });
}

/** What the layer would record: a captured frame, a dormant one, two queues, and text that needs care. */
export function recordedCapture() {
  const label = 'light, x="1"';
  const frame = (number, at, more) =>
    [
      span("frame", at, 900, { submit: undefined, recording: more?.recording }),
      span("cmd_buffer", at, 900),
      span("as_build", at, 100, { args: { n_tlas: 1, n_blas: 2 } }),
      span("cmd_buffer_annotation", at + 200, 500, { label, args: { str: label } }),
      span("rays", at + 200, 500, {
        label,
        pipelineHash: 0xfedcba9876543210n,
        args: { group_x: 8 },
        ...more,
      }),
      span("compute", at + 300, 50, { queue: 1, submit: 2 * number + 1 }),
    ].map((each) => ({ frame: number, submit: 2 * number, ...each }));
  return captureOf([...frame(3, 0, { dispatch: 0, recording: true, firstUse: true }), ...frame(4, 1000)], {
    origin: { command: ["/opt/games/raytracer-demo"], frames: [3] },
    pipelines: [{ apiHash: 0xfedcba9876543210n, kind: "ray-tracing", name: "Path tracer", functions: [] }],
    dispatches: [{ rayCount: 70, hitCount: 50, missCount: 20, lostRayCount: 0, resolutionScale: 1 }],
    timeline: {
      originNs: 2n ** 60n + 1n,
      queues: [{ name: "graphics" }, { name: "compute" }],
      submits: [{ id: 6, queue: 0, frame: 3, cpuNs: 4_999_000n }],
      calibrations: [{ cpuNs: 5_000_000n, gpuNs: 2n ** 60n + 1n }],
    },
  });
}

/** For suites that run Perfetto's trace processor. They skip where it cannot be fetched, but never in CI. */
export const describeWithPerfetto = describe.skipIf(!canGetTraceProcessor() && !process.env.CI);

/** Exports a capture, and checks that Perfetto finds every span: its row, time, name and arguments. */
export async function expectPerfettoRows(capture) {
  const query = await openInPerfetto(await exported(capture, ".pftrace"));
  expect(query("select name, value from stats where value > 0 and severity != 'info'")).toEqual([]);
  const slices = query(`
    select s.ts, s.dur, s.name, t.name as row_name, s.submission_id, s.command_buffer, s.arg_set_id
    from gpu_slice s join track t on t.id = s.track_id where s.name != 'vkQueueSubmit'`);
  const args = query("select arg_set_id, key, string_value from args");
  const { spans, originNs, calibrations, queues } = capture.timeline;
  expect(slices).toHaveLength(spans.length);
  for (const each of spans) {
    const gpuNs = originNs + BigInt(Math.round(each.startNs));
    const clocks = calibrations.findLast((pair) => pair.gpuNs <= gpuNs) ?? calibrations[0];
    const ts = clocks ? gpuNs - clocks.gpuNs + clocks.cpuNs : gpuNs;
    const name = each.args?.str ?? each.name;
    const dur = Math.round(each.startNs + each.durationNs) - Math.round(each.startNs);
    const isOwn = (row) => row.name === name && row.dur === dur && row.row_name.endsWith(each.stage);
    const slice = slices.find((row) => BigInt(row.ts) === ts && isOwn(row));
    expect(slice, `${name} at ${ts}`).toMatchObject({
      row_name: expect.stringMatching(`-\\d\\d-${each.stage}$`),
      submission_id: each.submit ?? 0,
      command_buffer: each.args?.command_buffer_handle ?? 0,
    });
    expect(slice.row_name).toContain(queues[each.queue].name);
    const expected = {
      ...each.args,
      command_buffer_handle: undefined,
      pipeline_hash: each.pipelineHash && hex64(each.pipelineHash),
      pipeline: capture.pipelines.find(({ apiHash }) => apiHash === each.pipelineHash)?.name,
      ray_count: capture.dispatches[each.dispatch]?.rayCount,
    };
    const found = args.filter((row) => row.arg_set_id === slice.arg_set_id);
    for (const [key, value] of Object.entries(expected)) {
      expect(found.find((row) => row.key === key)?.string_value, key).toBe(value?.toString());
    }
  }
  return query;
}
