// A long capture has millions of spans, which repeat from frame to frame but for a few numbers. Those are
// stored as columns, and the rest of a span once, as a template.
import * as v from "valibot";
import { NONE } from "../../model/common.ts";
import type { Span } from "../../model/timeline.ts";
import { parse } from "../schema.ts";
import type { RowParser } from "./row-parser.ts";

export const SPANS_PER_SEGMENT = 65_536;
const COUNTERS = ["frame", "submit", "dispatch", "batch"] as const;

const floats = v.instance(Float64Array);
const packedSpans = v.object({
  originNs: v.bigint(),
  templates: v.array(v.unknown()),
  template: v.pipe(v.instance(Uint32Array), v.maxLength(SPANS_PER_SEGMENT)),
  startNs: floats,
  durationNs: floats,
  counters: v.record(v.string(), v.instance(Uint32Array)),
});
type PackedSpans = v.InferOutput<typeof packedSpans>;

export function packSpans(spans: readonly Span[], originNs: bigint): PackedSpans {
  const positions = new Map<string, number>();
  const templates: Span[] = [];
  // A driver's ids may be too large for a column. They then stay in the template.
  const counters = COUNTERS.filter((name) =>
    spans.every((span) => (span[name] ?? 0) >>> 0 === (span[name] ?? 0) && span[name] !== NONE),
  );
  const blanks = {
    startNs: 0,
    durationNs: 0,
    ...Object.fromEntries(counters.map((name) => [name, undefined])),
  };
  const template = Uint32Array.from(spans, (span) => {
    const rest: Span = Object.assign({}, span, blanks);
    const key = `${span.pipelineHash}${JSON.stringify({ ...rest, pipelineHash: undefined })}`;
    const known = positions.get(key);
    if (known !== undefined) return known;
    positions.set(key, templates.length);
    return templates.push(rest) - 1;
  });
  return {
    originNs,
    templates,
    template,
    startNs: Float64Array.from(spans, (span) => span.startNs),
    durationNs: Float64Array.from(spans, (span) => span.durationNs),
    counters: Object.fromEntries(
      counters.map((name) => [name, Uint32Array.from(spans, (span) => span[name] ?? NONE)]),
    ),
  };
}

const MAX_TIME_NS = 2 ** 80;

/** Spans with one template share its `args`. Throws on a fault. */
export function unpackSpans(record: unknown, originNs: bigint, rows: RowParser): Span[] {
  const packed = parse(packedSpans, record);
  const { template, startNs, durationNs } = packed;
  const templates = packed.templates.map((value) => rows.one("span", value, "a span"));
  const counters = COUNTERS.filter((name) => packed.counters[name]);
  const columns = [startNs, durationNs, ...counters.map((name) => packed.counters[name])];
  if (columns.some(({ length }) => length !== template.length))
    throw new Error("its columns differ in length");
  const shiftNs = Number(packed.originNs - originNs);
  return Array.from(template, (position, row) => {
    const isTimed =
      Math.abs(startNs[row]) <= MAX_TIME_NS && durationNs[row] >= 0 && durationNs[row] <= MAX_TIME_NS;
    if (!isTimed || position >= templates.length) throw new Error("a span has an invalid time or template");
    // In Node 20, adding to a spread copy gives each object a hidden class of its own.
    const span = Object.assign({}, templates[position]);
    span.startNs = startNs[row] + shiftNs;
    span.durationNs = durationNs[row];
    for (const name of counters)
      if (packed.counters[name][row] !== NONE) span[name] = packed.counters[name][row];
    return span;
  });
}
