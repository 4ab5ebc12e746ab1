// Which figures can be too low in a capture that says, by a warning, that it lacks something.

import type { Warning } from "../../model/warnings.ts";
import { FIGURES, type Source } from "../diff/figures.ts";
import { isTime, type LimitedFigure } from "./read.ts";

type Figures = (figure: LimitedFigure) => boolean;

function from(...sources: Source[]): Figures {
  return (figure) => !isTime(figure) && sources.includes(FIGURES[figure].source);
}

export const countsRays = from("rays", "replay");

/** A shader's share is summed over rays. A dispatch is counted whether or not its rays were kept. */
export const needsAllRays: Figures = (figure) =>
  figure === "share" || (figure !== "dispatchCount" && from("rays", "replay", "outcomes")(figure));

/** A compute pass counts as a dispatch, and its time as tracing, only if it is seen to trace. */
const needsAllTraces: Figures = (figure) =>
  needsAllRays(figure) || figure === "dispatchCount" || figure === "traceTime";

/** A build that the layer does not follow has no span either. */
const needsAllGpuBuilds: Figures = (figure) =>
  from("structures", "builds", "replay")(figure) || (isTime(figure) && figure !== "traceTime");

/** The codes of warnings, by the figures that they put in doubt. A code may be in several rows. */
const LOSSES: [Figures, codes: string[]][] = [
  [
    () => true,
    [
      "file-damaged",
      "rgp-damaged",
      "rgp-truncated",
      "capture-failed",
      "capture-stopped",
      "program-failed",
      "device-lost",
      "disk-full",
      "download-failed",
      "gpu-memory",
      "special-submit",
      "submits-unfinished",
      // Of a scene file, whose lost faces change every ray.
      "bad-index",
      "bad-line",
      "bad-vertex",
    ],
  ],
  [
    isTime,
    [
      "log-damaged",
      "log-too-long",
      "no-timestamps",
      "rgp-no-gpu-times",
      "timeline-full",
      "times-dropped",
      "trace-damaged",
      "trace-markers-skipped",
      "trace-packets-lost",
      "trace-unnamed-event",
      "trace-unreadable",
      "trace-untimed",
      "trace-waves-unfinished",
    ],
  ],
  [(figure) => figure === "share", ["shader-times-lost"]],
  [needsAllRays, ["counter-wrapped", "launches-unrecorded", "rays-lost", "rays-unfinished"]],
  [
    needsAllTraces,
    [
      "launch-unknown",
      "pipeline-binary",
      "pipeline-unchanged",
      "query-stage",
      "shader-object",
      "shader-unchanged",
      "unknown-structure",
    ],
  ],
  [needsAllGpuBuilds, ["indirect-build", "structure-unknown"]],
  [from("builds"), ["builds-summarised", "host-build"]],
  [
    from("structures", "replay"),
    ["copy-of-unbuilt", "deserialised-structure", "host-build", "inputs-lost", "tree-damaged"],
  ],
  [from("replay"), ["geometry-unrecorded", "inputs-missing", "tlas-missing", "tlas-unknown"]],
  [from("pipelines"), ["rgp-code-missing", "rgp-correlation-missing"]],
];

/** `extension-unrecorded` names its extension only in its message. */
const EXTENSION_LOSSES: [Figures, name: RegExp][] = [
  [() => true, /VK_NV_ray_tracing\b/],
  [needsAllGpuBuilds, /_acceleration_structure\b/],
];

export function mayLower({ code, message }: Warning, figure: LimitedFigure): boolean {
  return code === "extension-unrecorded"
    ? EXTENSION_LOSSES.some(([lowers, name]) => lowers(figure) && name.test(message))
    : LOSSES.some(([lowers, codes]) => lowers(figure) && codes.includes(code));
}
