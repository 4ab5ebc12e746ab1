import { chooseInstances, chooseStructures } from "../analysis/what-if/choose.ts";
import {
  whatIf as tryWhatIfs,
  WHAT_IF_SAMPLE_RAYS,
  type WhatIf,
  type WhatIfReport,
} from "../analysis/what-if/index.ts";
import type { Capture, CaptureTables } from "../model/capture.ts";
import type { DispatchIndex, StructureIndex } from "../model/common.ts";
import { requireDispatch } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import { type WorkOptions, withReplay } from "./work.ts";

export { describeWhatIf } from "../analysis/what-if/index.ts";

export interface WhatIfOptions extends WorkOptions {
  /** Replays only this dispatch. */
  dispatch?: DispatchIndex;
}

/** Each option with its what-if, in the order in which they apply: what repairs a mesh, then what regroups meshes. */
const KINDS = {
  drop: "drop",
  opaque: "opaque",
  rebuild: "rebuild",
  fastTrace: "fast-trace",
  dropDegenerate: "drop-degenerate",
  align: "align",
  splitTriangles: "split-triangles",
  split: "split",
  merge: "merge",
} as const;

/** The command line's what-if options. Each text names objects as it does there. */
export type NamedWhatIfs = Partial<Record<keyof typeof KINDS, string[]>> & { firstHit?: boolean };

/** Finds the objects that the names mean. */
export async function chooseWhatIfs(capture: Capture, named: NamedWhatIfs): Promise<WhatIf[]> {
  const chosen = (Object.keys(KINDS) as (keyof typeof KINDS)[]).flatMap((option) =>
    (named[option] ?? []).map(async (text): Promise<WhatIf> => {
      const kind = KINDS[option];
      if (kind === "drop" || kind === "merge") return { kind, ...chooseInstances(capture, text) };
      const takesTlas = kind === "rebuild" || kind === "fast-trace";
      return {
        kind,
        structures: await chooseStructures(capture, text, takesTlas ? ["blas", "tlas"] : ["blas"]),
      };
    }),
  );
  const changes = await Promise.all(chosen);
  return named.firstHit ? [...changes, { kind: "first-hit" }] : changes;
}

/** Refuses changes and a dispatch that the capture does not have. */
export function checkChoices(
  tables: CaptureTables,
  changes: readonly { kind: string; structures?: StructureIndex[] }[],
  dispatch?: DispatchIndex,
): void {
  if (dispatch !== undefined) requireDispatch(tables.dispatches, dispatch);
  const named = changes.flatMap(({ structures = [] }) => structures);
  const missing = named.find((index) => !tables.structures[index]);
  if (missing !== undefined) {
    throw new InputError(`the capture has no structure ${missing}. Give a position in its structures.`);
  }
}

/** Prices changes to the scene, all applied together, by replaying a sample of the rays before and after. */
export async function whatIf(
  capture: Capture,
  changes: readonly WhatIf[],
  options: WhatIfOptions = {},
): Promise<WhatIfReport> {
  const { dispatch, sampleRays = WHAT_IF_SAMPLE_RAYS, onProgress } = options;
  checkChoices(capture, changes, dispatch);
  const dispatches = dispatch === undefined ? undefined : [dispatch];
  return withReplay(capture, options, async (replay) =>
    tryWhatIfs(capture, replay, changes, { dispatches, sample: await replay.sample(sampleRays), onProgress }),
  );
}
