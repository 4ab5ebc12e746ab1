import {
  byStart,
  endNs,
  groupSpans,
  isLabel,
  type Span,
  Stage,
  type Timeline,
} from "../../model/timeline.ts";

export const LANE_PIXELS = 22;
const TRACK_GAP_PIXELS = 8;
const QUEUE_TITLE_PIXELS = 26;
/** Deeper spans share the last lane. */
const MAX_LANES = 12;

const STAGE_ORDER: readonly string[] = [
  Stage.frame,
  Stage.queue,
  Stage.commandBuffer,
  Stage.build,
  Stage.rays,
  Stage.compute,
  Stage.renderPass,
];

/** One stage of one queue. Spans that nest or overlap lie in lanes one under another. */
export interface Track {
  /** Set on the first track of a queue. */
  queueName?: string;
  stage: string;
  top: number;
  /** Positions in `Timeline.spans`, in order of start. */
  lanes: number[][];
}

export interface Tracks {
  tracks: Track[];
  height: number;
  startNs: number;
  endNs: number;
}

export function layOutTracks({ spans, queues }: Timeline): Tracks {
  const byTrack = new Map<string, { queue: number; stage: string; lanes: number[][] }>();
  const order = [...spans.keys()].sort((a, b) => byStart(spans[a], spans[b]));
  for (const index of order) {
    const { queue, stage, startNs } = spans[index];
    const track = byTrack.get(`${queue} ${stage}`) ?? { queue, stage, lanes: [] };
    byTrack.set(`${queue} ${stage}`, track);
    const free =
      track.lanes.find((lane) => endNs(spans[lane[lane.length - 1]]) <= startNs) ??
      track.lanes[MAX_LANES - 1];
    if (free) free.push(index);
    else track.lanes.push([index]);
  }
  const rank = (stage: string): number =>
    STAGE_ORDER.includes(stage) ? STAGE_ORDER.indexOf(stage) : STAGE_ORDER.length;
  const sorted = [...byTrack.values()].sort((a, b) => a.queue - b.queue || rank(a.stage) - rank(b.stage));
  let height = 0;
  const tracks = sorted.map(({ queue, stage, lanes }, at): Track => {
    const isFirst = sorted[at - 1]?.queue !== queue;
    const top = height + (isFirst ? QUEUE_TITLE_PIXELS : 0);
    height = top + lanes.length * LANE_PIXELS + TRACK_GAP_PIXELS;
    return { queueName: isFirst ? (queues[queue]?.name ?? `Queue ${queue}`) : undefined, stage, top, lanes };
  });
  const startNs = spans[order[0]].startNs;
  return {
    tracks,
    height,
    startNs,
    endNs: spans.reduce((last, span) => Math.max(last, endNs(span)), startNs + 1),
  };
}

export function spanTitle(span: Span): string {
  if (isLabel(span)) return String(span.args?.str ?? span.label ?? span.name);
  if (span.stage === Stage.frame && span.frame !== undefined) return `frame ${span.frame}`;
  return span.name;
}

/** The span of a lane that is nearest to a moment, within `slackNs`. */
export function spanAt(
  spans: readonly Span[],
  lane: readonly number[],
  ns: number,
  slackNs: number,
): number | undefined {
  let best: number | undefined;
  let least = slackNs;
  for (const index of lane) {
    const gap = Math.max(spans[index].startNs - ns, ns - endNs(spans[index]), 0);
    if (gap <= least) [best, least] = [index, gap];
  }
  return best;
}

export interface FrameWindow {
  frame: number;
  startNs: number;
  durationNs: number;
}

/** From the first span of each of these frames to its last. */
export function frameWindows(spans: readonly Span[], frames: readonly number[]): FrameWindow[] {
  const wanted = new Set<number | undefined>(frames);
  const groups = groupSpans(spans, ({ frame }) => (wanted.has(frame) ? frame : undefined));
  return [...groups].map(([frame, own]) => {
    const startNs = own.reduce((first, span) => Math.min(first, span.startNs), Infinity);
    return {
      frame,
      startNs,
      durationNs: own.reduce((last, span) => Math.max(last, endNs(span)), 0) - startNs,
    };
  });
}
