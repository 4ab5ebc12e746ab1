// A system-wide trace holds the GPU work of every process, each with frames and submits of its own.
import { groupBy, sumOf } from "../../model/collections.ts";
import { type Span, Stage, type Submit } from "../../model/timeline.ts";
import type { WarningLog } from "../../model/warnings.ts";

export interface StageEvent {
  /** Its `queue` and `startNs` are settled once the process is chosen. */
  span: Span;
  queueName: string;
  clock: string;
  timeNs: bigint;
  pid?: number;
}

export interface SubmitEvent {
  id: number;
  /** The `VkQueue`, which no stage event names. */
  handle?: bigint;
  cpuNs: bigint;
  pid?: number;
}

const MAX_NAMED_PROCESSES = 5;

function timeIn(events: readonly StageEvent[], counts: (stage: string) => boolean): number {
  return sumOf(events, ({ span }) => (counts(span.stage) ? span.durationNs : 0));
}

/** The events of the process that traces most. A program with only ray queries shows by its builds. */
export function chooseProcess(events: readonly StageEvent[], warnings: WarningLog): StageEvent[] {
  const [chosen, ...others] = [...groupBy(events, ({ pid }) => pid).values()]
    .map((own) => ({
      own,
      raysNs: timeIn(own, (stage) => stage === Stage.rays),
      buildsNs: timeIn(own, (stage) => stage === Stage.build),
      workNs: timeIn(own, (stage) => stage !== Stage.frame),
    }))
    .sort((a, b) => b.raysNs - a.raysNs || b.buildsNs - a.buildsNs || b.workNs - a.workNs);
  if (others.length > 0) {
    const name = ({ own: [{ pid, queueName }] }: typeof chosen): string =>
      `${pid ?? "unknown"} (${queueName})`;
    const reason = chosen.raysNs + chosen.buildsNs > 0 ? "does the most ray tracing" : "uses the GPU most";
    const names = others.slice(0, MAX_NAMED_PROCESSES).map(name).join(", ");
    warnings.add(
      "trace-other-processes",
      `Times are those of process ${name(chosen)}, which ${reason}. Left out: ${names}${others.length > MAX_NAMED_PROCESSES ? " and more" : ""}. ` +
        "To see another, record with a producer_name_filter for it.",
      others.length,
    );
  }
  return chosen.own;
}

/** Each queue numbers its own submits. Where the numbers collide, submits and spans get new ones. */
export function collectSubmits(sorted: readonly Span[], events: readonly SubmitEvent[]): Submit[] {
  const submitted = sorted.filter(({ submit }) => submit !== undefined);
  const batches = [...groupBy(submitted, ({ queue, submit }) => `${queue} ${submit}`).values()];
  const batchesById = groupBy(batches, ([{ submit }]) => submit);
  const eventsById = groupBy(events, ({ id }): number | undefined => id);
  // A number that only one queue used tells which handle is that queue's.
  const handles = new Map<number, bigint | undefined>();
  for (const [id, [[{ queue }], rival]] of batchesById) {
    const [event, other] = eventsById.get(id) ?? [];
    if (event && !other && !rival) handles.set(queue, event.handle);
  }
  return batches.map((spans, position) => {
    const [{ queue, frame, submit = 0 }] = spans;
    const event = eventsById
      .get(submit)
      ?.find(({ handle }) => handles.has(queue) && handle === handles.get(queue));
    const id = batchesById.size < batches.length ? position : submit;
    for (const span of spans) span.submit = id;
    return { id, queue, frame, cpuNs: event?.cpuNs };
  });
}
