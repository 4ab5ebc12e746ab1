import { sumOf } from "../../../../model/collections.ts";
import type { DispatchIndex } from "../../../../model/common.ts";
import { launchCoordinates } from "../../../../model/dispatches.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import { counted } from "../../../../model/units.ts";
import { selectLaunches } from "../../../launches/select.ts";
import { tracePaths } from "../../../paths/traced-paths.ts";
import type { Severity } from "../../findings.ts";
import type { Context } from "./context.ts";
import type { Observation, RayWatcher } from "./rule.ts";
import { faultyRay, type Sources, sourcesOf, surfaceAt } from "./sources.ts";
import { dispatchCulprit, measured, titles } from "./wording.ts";

export interface RayFault {
  severity: Severity;
  /** A clause to follow "In 12 rays of dispatch 3,". */
  fault: string;
  fix: string;
  /** The part of all rays that must have the fault. By default one ray is enough. */
  minShare?: number;
  /** Adds the sites that traced such rays, and the objects that their paths last hit. */
  namesSource?: boolean;
}

const MAX_EXAMPLES = 1024;

/** How many rays of a dispatch have the fault. */
interface DispatchTally {
  count: number;
  /** The first of them, and every `step`-th after it. */
  examples: { ray: number; launch: number }[];
  step: number;
}

/** Counts the rays with one fault, and remembers some of each dispatch. */
export class RayTally {
  readonly #context: Context;
  readonly #byDispatch = new Map<DispatchIndex, DispatchTally>();

  constructor(context: Context) {
    this.#context = context;
  }

  note({ dispatch, firstRay, launch }: RayBatch, row: number): void {
    const tally = this.#byDispatch.get(dispatch) ?? { count: 0, examples: [], step: 1 };
    if (tally.count === 0) this.#byDispatch.set(dispatch, tally);
    if (tally.count++ % tally.step !== 0) return;
    if (tally.examples.push({ ray: firstRay + row, launch: launch[row] }) < MAX_EXAMPLES) return;
    tally.examples = tally.examples.filter((_, at) => at % 2 === 0);
    tally.step *= 2;
  }

  /** The one with the most rays at fault, which the report names. */
  get worstDispatch(): DispatchIndex | undefined {
    return this.#worstFirst().at(0)?.[0];
  }

  #worstFirst(): [DispatchIndex, DispatchTally][] {
    return [...this.#byDispatch].sort(([, a], [, b]) => b.count - a.count);
  }

  /** Reads the worst dispatch again, for the paths that led to its examples. */
  async #sources(): Promise<Sources> {
    const [[dispatch, { examples }]] = this.#worstFirst();
    const launches = new Set(examples.map(({ launch }) => launch));
    const { batches, numbers } = await selectLaunches(this.#context.capture, { dispatch, launches });
    const { rays, previous } = tracePaths(batches, { hasParents: true });
    const faulty = new Set(examples.map(({ ray }) => ray));
    const rows = [...numbers.keys()].filter((row) => faulty.has(numbers[row]));
    return sourcesOf(
      this.#context,
      rows.map((row) => faultyRay(rays, row, surfaceAt(rays, previous[row], rays.tlas[previous[row]]))),
    );
  }

  async report({ severity, fault, fix, minShare = 0, namesSource }: RayFault): Promise<Observation[]> {
    const { dispatches } = this.#context.capture;
    const tallies = this.#worstFirst();
    const count = sumOf(tallies, ([, tally]) => tally.count);
    const share = count / sumOf(dispatches, ({ rayCount }) => rayCount);
    if (count === 0 || share < minShare) return [];
    const objects = tallies.map(([dispatch, { examples }]) => ({
      ...dispatchCulprit(this.#context, dispatch),
      ...examples[0],
    }));
    const [[dispatch, { examples }]] = tallies;
    const sources = namesSource ? await this.#sources() : undefined;
    const lastHit = sources?.objectList ? ` Their paths last hit ${sources.objectList}.` : "";
    const place = launchCoordinates(dispatches[dispatch].size, examples[0].launch).join(", ");
    const message = `In ${counted(count, "ray")} of ${titles(objects)}, ${fault}.${lastHit}${sources?.siteSentence ?? ""} The first is at launch (${place}).`;
    const evidence = [measured("rays at fault", count), measured("of all rays", share, "share")];
    return [{ severity, message, objects: [...objects, ...(sources?.objects ?? [])], evidence, fix }];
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
