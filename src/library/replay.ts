import { type ReplayReport, reportReplay } from "../analysis/traversal/report.ts";
import { WHAT_IF_SAMPLE_RAYS, type WhatIf, type WhatIfReport, whatIf } from "../analysis/what-if/index.ts";
import type { Capture } from "../model/capture.ts";
import type { CaptureReplay, TreeShape } from "../replay/index.ts";
import { checkChoices, type WhatIfOptions } from "./what-if.ts";
import { inPhase, withReplay } from "./work.ts";

export interface ReplayOptions extends WhatIfOptions {
  /** Changes to price as well. With any, only a sample of the rays is replayed by default. */
  changes?: readonly WhatIf[];
  /** Builds every tree so, whatever its flags, and prices that against the trees that the flags ask for. */
  shape?: TreeShape;
}

export interface ReplayResult extends ReplayReport {
  /** Only with `changes` or a `shape`. */
  whatIf?: WhatIfReport;
}

/** Traces the captured rays again: where their work went, and how well that agrees with the recorded hits. */
export async function replay(capture: Capture, options: ReplayOptions = {}): Promise<ReplayResult> {
  const { changes = [], shape, dispatch, pool } = options;
  checkChoices(capture, changes, dispatch);
  const { sampleRays = changes.length > 0 ? WHAT_IF_SAMPLE_RAYS : undefined } = options;
  const whatIfs: readonly WhatIf[] = shape ? [...changes, { kind: "reshape", shape }] : changes;
  return withReplay(capture, options, async (shaped) => {
    const scope = {
      dispatches: dispatch === undefined ? undefined : [dispatch],
      sample: sampleRays === undefined ? undefined : await shaped.sample(sampleRays),
      onProgress: options.onProgress,
    };
    const report = await reportReplay(capture, shaped, inPhase("Replaying", scope));
    if (whatIfs.length === 0) return report;
    const price = (unshaped: CaptureReplay): Promise<WhatIfReport> =>
      whatIf(capture, unshaped, whatIfs, inPhase("Trying", scope));
    return { ...report, whatIf: await (shape ? withReplay(capture, { pool }, price) : price(shaped)) };
  });
}
