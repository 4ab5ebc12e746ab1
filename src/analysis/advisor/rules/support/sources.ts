// Where faulty rays come from: the site that traced them, and the objects that they have in common.

import { groupsOf } from "../../../../model/collections.ts";
import { type BuildIndex, type DispatchIndex, NONE } from "../../../../model/common.ts";
import { launchCoordinates } from "../../../../model/dispatches.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import { formatShare } from "../../../../model/units.ts";
import { siteNames } from "../../../paths/site-names.ts";
import type { Culprit } from "../../findings.ts";
import type { Context } from "./context.ts";
import { dispatchCulprit, structureCulprit, title } from "./wording.ts";

const MAX_NAMED = 3;
/** An object or site with a smaller part of the rays is not worth naming, unless it has the largest. */
const MIN_NAMED_SHARE = 0.1;

export interface Surface {
  tlasBuild: BuildIndex;
  instance: number;
  geometry: number;
  primitive: number;
}

export interface FaultyRay {
  dispatch: DispatchIndex;
  launch: number;
  site?: number;
  /** Where its path last hit, or whatever else the fault is laid to. */
  surface?: Surface;
}

export function surfaceAt(
  hits: Pick<RayBatch, "instance" | "geometry" | "primitive">,
  row: number,
  tlasBuild: BuildIndex,
): Surface | undefined {
  if (row === NONE || hits.instance[row] === NONE) return undefined;
  return {
    tlasBuild,
    instance: hits.instance[row],
    geometry: hits.geometry[row],
    primitive: hits.primitive[row],
  };
}

export function faultyRay(rays: RayBatch, row: number, surface: Surface | undefined): FaultyRay {
  return { dispatch: rays.dispatch, launch: rays.launch[row], site: rays.site?.[row], surface };
}

/** The largest group first. Rays without a key are in none. */
function largestGroups<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] {
  const keyed = items.filter((item) => keyOf(item) !== undefined);
  return groupsOf(keyed, keyOf).sort((a, b) => b.length - a.length);
}

/** `a`, or `a (62%), b (20%) and c (11%)`. */
function listed(parts: readonly { name: string; share: number }[]): string | undefined {
  const named = parts.filter(({ share }, at) => at === 0 || share >= MIN_NAMED_SHARE).slice(0, MAX_NAMED);
  const texts = named.map(({ name, share }) => (share === 1 ? name : `${name} (${formatShare(share, 0)})`));
  return texts.length > 1 ? `${texts.slice(0, -1).join(", ")} and ${texts.at(-1)}` : texts[0];
}

export interface Sources {
  /** Each has the most rays first, and points to one of those. */
  dispatches: Culprit[];
  objects: Culprit[];
  /** `BLAS "urn" (90%) and BLAS "floor" (10%)`. Absent where no ray has a surface. */
  objectList?: string;
  /** ` They are traced at camera.rgen:47.`, or empty where the file does not say. */
  siteSentence: string;
  /** Such as `(12, 40, 0)`: a launch with the fault, on the first of `objects` if there is one. */
  place: string;
}

export async function sourcesOf(context: Context, faulty: readonly FaultyRay[]): Promise<Sources> {
  const { capture, history, versions } = context;
  const placed: (FaultyRay & { build?: BuildIndex; structure?: number })[] = [];
  for (const ray of faulty) {
    const { surface, dispatch } = ray;
    const tlas = surface && capture.builds[surface.tlasBuild] && (await context.instances(surface.tlasBuild));
    const blas = (surface && tlas?.blas[surface.instance]) ?? NONE;
    const build = blas === NONE ? undefined : history.buildAt(blas, capture.dispatches[dispatch].sequence);
    placed.push({ ...ray, build, structure: build === undefined ? undefined : blas });
  }
  const byObject = largestGroups(placed, ({ structure }) => structure);
  const objects = byObject.map(([{ build = 0, surface, dispatch, launch }]): Culprit => {
    return { ...structureCulprit(context, versions[build]), ...surface, dispatch, launch };
  });
  const names = capture.dispatches.map((_, dispatch) => siteNames(capture, dispatch));
  const nameOf = ({ dispatch, site = NONE }: FaultyRay): string | undefined => names[dispatch][site];
  const shareOf = ({ length }: readonly FaultyRay[]): number => length / faulty.length;
  const siteList = listed(
    largestGroups(faulty, nameOf).map((rays) => ({ name: nameOf(rays[0]) ?? "", share: shareOf(rays) })),
  );
  const [example] = byObject[0] ?? faulty;
  return {
    dispatches: largestGroups(faulty, ({ dispatch }) => dispatch).map(([{ dispatch, launch }]) => ({
      ...dispatchCulprit(context, dispatch),
      launch: dispatch === example.dispatch ? example.launch : launch,
    })),
    objects,
    objectList: listed(objects.map((object, at) => ({ name: title(object), share: shareOf(byObject[at]) }))),
    siteSentence: siteList ? ` They are traced at ${siteList}.` : "",
    place: `(${launchCoordinates(capture.dispatches[example.dispatch].size, example.launch).join(", ")})`,
  };
}
