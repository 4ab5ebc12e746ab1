// Joins the files of one run, such as RADV's .rra (structures and rays) and .rgp (pipelines and times).
import type { Capture, Origin } from "./capture.ts";
import { groupBy } from "./collections.ts";
import { hex64 } from "./common.ts";
import type { Dispatch } from "./dispatches.ts";
import { InputError } from "./errors.ts";
import type { Pipeline } from "./pipelines.ts";
import { type Span, type Timeline, Tracepoint } from "./timeline.ts";
import { counted } from "./units.ts";
import { type Warning, WarningLog } from "./warnings.ts";

function hasScene({ structures, dispatches }: Capture): boolean {
  return structures.length + dispatches.length > 0;
}

function refuseRivals(captures: readonly Capture[]): void {
  const remedy = "Open them one at a time, or compare them with `rayscope diff`.";
  const positions = (found: Capture[]): string =>
    `files ${captures.indexOf(found[0]) + 1} and ${captures.lastIndexOf(found[1]) + 1}`;
  for (const { format } of captures) {
    const alike = captures.filter((capture) => capture.format === format);
    if (alike.length > 1) {
      throw new InputError(`${positions(alike)} cannot be joined: both have the format ${format}. ${remedy}`);
    }
  }
  const scenes = captures.filter(hasScene);
  if (scenes.length > 1) {
    throw new InputError(`${positions(scenes)} cannot be joined: both hold structures or rays. ${remedy}`);
  }
}

/** A driver's own records say more than those derived from API calls, and the API calls add names and stages. */
function mergePipelines(captures: readonly Capture[]): Pipeline[] {
  const isCompiled = ({ functions }: Pipeline): boolean => functions.some(({ codeBytes }) => codeBytes);
  const merged = new Map<bigint, Pipeline>();
  for (const pipeline of captures.flatMap(({ pipelines }) => pipelines)) {
    const known = merged.get(pipeline.apiHash) ?? pipeline;
    const { functions, instrumented } =
      isCompiled(pipeline) || known.functions.length === 0 ? pipeline : known;
    merged.set(pipeline.apiHash, {
      ...pipeline,
      ...known,
      functions,
      ...(known.instrumented && { instrumented }),
    });
  }
  return [...merged.values()];
}

function positionsByHash(items: readonly { pipelineHash?: bigint }[]): Map<bigint | undefined, number[]> {
  return groupBy(items.keys(), (position) => items[position].pipelineHash);
}

/** An indirect trace's span has no size. */
function fitsSize({ args }: Span, { size }: Dispatch): boolean {
  return [args?.group_x, args?.group_y, args?.group_z].every(
    (count, axis) => count === undefined || Number(count) === size[axis],
  );
}

/** Pairs each pipeline's dispatches with its spans in order, where the two files saw the same launches. */
function linkSpans(dispatches: Dispatch[], timeline: Timeline, log: WarningLog): Timeline {
  const spans = [...timeline.spans];
  const spanPositions = positionsByHash(spans.map((span) => (span.name === Tracepoint.rays ? span : {})));
  for (const [hash, indexes] of positionsByHash(dispatches)) {
    const positions = spanPositions.get(hash)?.sort((a, b) => spans[a].startNs - spans[b].startNs);
    if (hash === undefined || !positions) continue;
    const fits = (index: number, turn: number): boolean =>
      fitsSize(spans[positions[turn]], dispatches[index]);
    if (positions.length !== indexes.length || !indexes.every(fits)) {
      log.add(
        "join-launches-differ",
        `The files saw different launches of pipeline ${hex64(hash)}, so its rays are not tied to its times. ` +
          "Capture the same frame in both, with MESA_VK_TRACE=rra,rgp.",
      );
      continue;
    }
    for (const [turn, index] of indexes.entries()) {
      const span = { ...spans[positions[turn]], dispatch: index };
      spans[positions[turn]] = span;
      dispatches[index] = {
        ...dispatches[index],
        queue: span.queue,
        label: dispatches[index].label ?? span.label,
      };
    }
  }
  return { ...timeline, spans };
}

function warnOfStrangers(main: Capture, others: readonly Capture[], log: WarningLog): void {
  const ids = new Set([main, ...others].flatMap(({ origin }) => origin.device?.deviceId || []));
  if (ids.size > 1)
    log.add("join-devices-differ", "The files come from different GPUs, so not from one run.");
  const listed = new Set(others.flatMap(({ pipelines }) => pipelines.map(({ apiHash }) => apiHash)));
  // AMD's driver gives no hash for a direct dispatch, which says nothing about its run.
  const unmet = main.dispatches.flatMap(({ pipelineHash }) =>
    pipelineHash === undefined || listed.has(pipelineHash) ? [] : [pipelineHash],
  );
  if (listed.size === 0 || unmet.length === 0) return;
  log.add(
    "join-hashes-differ",
    `The other files list no pipeline for ${counted(unmet.length, "dispatch", "dispatches")} of ${main.dispatches.length}` +
      `, such as ${hex64(unmet[0])}. ` +
      "Check that the files come from one run, and that the pipeline lived until they were written.",
    unmet.length,
  );
}

/** Each field comes from the first capture that knows it. */
function mergeOrigins(captures: readonly Capture[]): Origin {
  const fields = captures.toReversed().flatMap(({ origin }) => Object.entries(origin));
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** One list that keeps up with several, since a capture's warnings grow as it is read. */
function follow(lists: readonly Warning[][]): () => Warning[] {
  const all: Warning[] = [];
  const taken = lists.map(() => 0);
  return () => {
    for (const [index, list] of lists.entries()) {
      while (taken[index] < list.length) all.push(list[taken[index]++]);
    }
    return all;
  };
}

/**
 * The result has the format, structures and rays of the one file that holds them, so their positions and
 * allocation ids still hold. The inputs stay as they are.
 */
export function mergeCaptures(captures: readonly Capture[]): Capture {
  if (captures.length === 1) return captures[0];
  refuseRivals(captures);
  const log = new WarningLog();
  const main = captures.find(hasScene) ?? captures[0];
  const others = captures.filter((capture) => capture !== main);
  const ranked = [main, ...others];
  warnOfStrangers(main, others, log);

  // Two timelines of one run would count its time twice.
  const [timed = main, ...alsoTimed] = ranked.filter(({ timeline }) => timeline.spans.length > 0);
  for (const { format } of alsoTimed) {
    log.add(
      "join-times-dropped",
      `Times come from the ${timed.format} file. Open the ${format} file alone to see its own.`,
    );
  }
  const keepsTimeline = timed === main;
  // Queues are positions in the timeline that they came with.
  const requeued = <Item extends { queue?: number }>(items: Item[]): Item[] =>
    keepsTimeline ? items : items.map((item) => ({ ...item, queue: undefined }));
  const dispatches = requeued(main.dispatches);
  const timeline = keepsTimeline ? main.timeline : linkSpans(dispatches, timed.timeline, log);
  const warnings = follow([...captures.map((capture) => capture.warnings), log.list]);
  return {
    format: main.format,
    // Files need not number frames alike, and the numbers choose among the spans.
    origin: { ...mergeOrigins(ranked), frames: timed.origin.frames },
    structures: main.structures,
    builds: requeued(main.builds),
    dispatches,
    pipelines: mergePipelines(ranked),
    pictures: main.pictures,
    timeline,
    get warnings() {
      return warnings();
    },
    readGeometry: (build) => main.readGeometry(build),
    readInstances: (build) => main.readInstances(build),
    readTree: (build) => main.readTree(build),
    readPicture: (picture) => main.readPicture(picture),
    readRays: (dispatch) => main.readRays(dispatch),
  };
}
