import type { CaptureTables } from "../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { matchesPattern, suggestion } from "../../model/names.ts";
import type { RayBatch } from "../../model/rays.ts";
import { PATH_KINDS, type PathKind } from "./kinds.ts";
import { siteNames } from "./site-names.ts";
import { PathTracker } from "./tracker.ts";

type OneOrSeveral<Value> = Value | readonly Value[];

/** Chooses the rays that meet every field. */
export interface RayFilter {
  kind?: OneOrSeveral<PathKind>;
  bounce?: OneOrSeveral<number>;
  /** By number, or by source such as `camera.rgen:47`, in which `*` stands for any text. */
  site?: OneOrSeveral<number | string>;
}

/** Whether to keep a ray, by its `Kind`, bounce and site. */
export type RayTest = (kind: number, bounce: number, site: number) => boolean;

function listOf<Value extends number | string>(values: OneOrSeveral<Value> | undefined): readonly Value[] {
  return typeof values === "object" ? values : values === undefined ? [] : [values];
}

export function isFiltered({ kind, bounce, site }: RayFilter): boolean {
  return [kind, bounce, site].some((values) => listOf(values).length > 0);
}

/** Such as `kind shadow; bounce 1, 2`. Empty where it keeps every ray. */
export function describeFilter(filter: RayFilter): string {
  return (["kind", "bounce", "site"] as const)
    .filter((field) => listOf<number | string>(filter[field]).length > 0)
    .map((field) => `${field} ${listOf<number | string>(filter[field]).join(", ")}`)
    .join("; ");
}

const picksSite = (wanted: number | string, site: number, name: string): boolean =>
  typeof wanted === "number" ? wanted === site : matchesPattern(wanted, name);

/** Refuses a value that no ray of these dispatches can have, which would otherwise read as a count of 0. */
export function checkFilter(
  tables: CaptureTables,
  filter: RayFilter,
  dispatches: Iterable<DispatchIndex> = tables.dispatches.keys(),
): void {
  for (const kind of listOf(filter.kind)) {
    if (!PATH_KINDS.includes(kind))
      throw new InputError(`there is no kind of ray "${kind}". ${suggestion(String(kind), PATH_KINDS)}`);
  }
  for (const bounce of listOf(filter.bounce)) {
    if (!(Number.isInteger(bounce) && bounce >= 0))
      throw new InputError(`a bounce is a whole number from 0, not ${bounce}.`);
  }
  const known =
    listOf(filter.site).length > 0 ? [...dispatches].map((index) => siteNames(tables, index)) : [];
  for (const wanted of listOf(filter.site)) {
    if (known.some((names) => names.some((name, site) => picksSite(wanted, site, name)))) continue;
    const names = [...new Set(known.flat())];
    throw new InputError(
      names.length === 0
        ? "the capture does not say which site traced its rays. Choose them by kind or bounce."
        : `there is no site "${wanted}". ${suggestion(String(wanted), names)}`,
    );
  }
}

export function rayTest(tables: CaptureTables, dispatch: DispatchIndex, filter: RayFilter): RayTest {
  const kinds = listOf(filter.kind).map((kind) => PATH_KINDS.indexOf(kind));
  const bounces = listOf(filter.bounce);
  const wantedSites = listOf(filter.site);
  const keepsSite = siteNames(tables, dispatch).map((name, site) =>
    wantedSites.some((wanted) => picksSite(wanted, site, name)),
  );
  return (kind, bounce, site) =>
    (kinds.length === 0 || kinds.includes(kind)) &&
    (bounces.length === 0 || bounces.includes(bounce)) &&
    (wantedSites.length === 0 || keepsSite[site] === true);
}

/** Gives the function that lists the chosen rows of each batch of a dispatch, in order. Absent for an empty filter. */
export function rayChooser(
  tables: CaptureTables,
  dispatch: DispatchIndex,
  filter: RayFilter,
): ((rays: RayBatch) => number[]) | undefined {
  if (!isFiltered(filter)) return undefined;
  const tracker = new PathTracker();
  const keeps = rayTest(tables, dispatch, filter);
  return (rays) => {
    const { kind, bounce } = tracker.follow(rays);
    const rows: number[] = [];
    for (let row = 0; row < rays.count; row++)
      if (keeps(kind[row], bounce[row], rays.site?.[row] ?? NONE)) rows.push(row);
    return rows;
  };
}
