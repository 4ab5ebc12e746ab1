// What a span leads to, and why it leads to less than it ran.

import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { type Span, Stage, Tracepoint } from "../../model/timeline.ts";
import { counted, formatCount, formatRuns } from "../../model/units.ts";

export interface SpanLinks {
  builds: BuildIndex[];
  /** Those that the span ran, listed or not. Absent where the file does not say. */
  buildCount?: number;
  /** The same pipeline's dispatch in a frame whose rays were recorded. */
  recordedTwin?: DispatchIndex;
  note?: string;
}

function buildsNote({ builds }: CaptureTables, listedCount: number, ranCount: number): string | undefined {
  if (listedCount >= ranCount) return undefined;
  if (builds.length === 0) return "This file holds the times of builds, but not what they built.";
  const subject =
    listedCount > 0
      ? `The other ${formatCount(ranCount - listedCount)} are`
      : ranCount > 1
        ? `These ${formatCount(ranCount)} builds are`
        : "This build is";
  return (
    `${subject} not in the file. It keeps only the versions that a captured frame sees, and so not one that was ` +
    "compacted, built again or destroyed before that frame, or made after it."
  );
}

export function linksOf(capture: CaptureTables, span: Span): SpanLinks {
  const { batch, args, pipelineHash } = span;
  const { builds, dispatches, origin } = capture;
  if (span.stage === Stage.build) {
    const own = [...builds.keys()].filter((at) => batch !== undefined && builds[at].batch === batch);
    const isCall = span.name === Tracepoint.build || span.name === Tracepoint.copy;
    const buildCount = Number(args?.n_blas ?? 0) + Number(args?.n_tlas ?? 0) || undefined;
    return {
      builds: own,
      buildCount,
      note: isCall ? buildsNote(capture, own.length, buildCount ?? 1) : undefined,
    };
  }
  if (span.dispatch !== undefined) return { builds: [] };
  const twin = dispatches.findIndex((it) => pipelineHash !== undefined && it.pipelineHash === pipelineHash);
  if (span.stage !== Stage.rays && twin < 0) return { builds: [] };
  const { frames = [] } = origin;
  const note =
    frames.length > 0 && !frames.includes(span.frame ?? -1)
      ? `This span has only its time. Rays were recorded in ${counted(frames.length, "frame")}: ${formatRuns(frames)}.`
      : "This file holds the time of this span, but none of its rays.";
  return { builds: [], recordedTwin: twin < 0 ? undefined : twin, note };
}
