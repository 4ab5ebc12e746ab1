import { sumOf } from "../../../../model/collections.ts";
import type { DispatchIndex } from "../../../../model/common.ts";
import { launchCoordinates } from "../../../../model/dispatches.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import { counted } from "../../../../model/units.ts";
import type { Severity } from "../../findings.ts";
import type { Context } from "./context.ts";
import type { Observation, RayWatcher } from "./rule.ts";
import { dispatchCulprit, measured, titles } from "./wording.ts";

export interface RayFault {
  severity: Severity;
  /** A clause to follow "In 12 rays of dispatch 3,". */
  fault: string;
  fix: string;
  /** The part of all rays that must have the fault. By default one ray is enough. */
  minShare?: number;
}

/** How many rays of a dispatch have the fault, and the first of them. */
interface DispatchTally {
  count: number;
  ray: number;
  launch: number;
}

/** Counts the rays with one fault, and remembers the first of each dispatch. */
export class RayTally {
  readonly #context: Context;
  readonly #byDispatch = new Map<DispatchIndex, DispatchTally>();

  constructor(context: Context) {
    this.#context = context;
  }

  note({ dispatch, firstRay, launch }: RayBatch, row: number): void {
    const known = this.#byDispatch.get(dispatch);
    if (known) known.count++;
    else this.#byDispatch.set(dispatch, { count: 1, ray: firstRay + row, launch: launch[row] });
  }

  /** The one with the most rays at fault, which the report names. */
  get worstDispatch(): DispatchIndex | undefined {
    return this.#worstFirst().at(0)?.[0];
  }

  #worstFirst(): [DispatchIndex, DispatchTally][] {
    return [...this.#byDispatch].sort(([, a], [, b]) => b.count - a.count);
  }

  report({ severity, fault, fix, minShare = 0 }: RayFault): Observation[] {
    const { dispatches } = this.#context.capture;
    const tallies = this.#worstFirst();
    const count = sumOf(tallies, ([, tally]) => tally.count);
    const share = count / sumOf(dispatches, ({ rayCount }) => rayCount);
    if (count === 0 || share < minShare) return [];
    const objects = tallies.map(([dispatch, { ray, launch }]) => ({
      ...dispatchCulprit(this.#context, dispatch),
      ray,
      launch,
    }));
    const [[dispatch, { launch }]] = tallies;
    const place = launchCoordinates(dispatches[dispatch].size, launch).join(", ");
    const message = `In ${counted(count, "ray")} of ${titles(objects)}, ${fault}. The first is at launch (${place}).`;
    const evidence = [measured("rays at fault", count), measured("of all rays", share, "share")];
    return [{ severity, message, objects, evidence, fix }];
  }
}

/** Watches for a fault that shows in a ray by itself. `scan` notes the rows of a batch that have it. */
export function watchFor(
  context: Context,
  fault: RayFault,
  scan: (batch: RayBatch, tally: RayTally) => void,
): RayWatcher {
  const tally = new RayTally(context);
  return { add: (batch) => scan(batch, tally), finish: () => tally.report(fault) };
}
