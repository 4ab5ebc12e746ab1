// Findings about sampled rays whose outcome is wrong, and so shows in the picture.

import { sumOf } from "../../../../model/collections.ts";
import { Kind } from "../../../paths/kinds.ts";
import type { TracedPaths } from "../../../paths/traced-paths.ts";
import type { Context } from "./context.ts";
import type { Observation } from "./rule.ts";
import { sampledPaths } from "./sampled-paths.ts";
import { type FaultyRay, type Sources, sourcesOf } from "./sources.ts";

/** Of the shadow rays, or of the others. Real scenes have a few such rays, in cracks and on doubled faces. */
const HINT_SHARE = 0.005;
const WARNING_SHARE = 0.02;
/** Fewer in a sample may be chance. */
const MIN_RAYS = 10;

export interface WrongRays<Ray> {
  rays: Ray[];
  /** Their part of the sample's shadow rays, or of its other rays. */
  share: number;
  areShadows: boolean;
  sources: Sources;
}

/** Up to two findings: one for shadow rays, and one for the others. */
export async function reportWrongRays<Ray extends FaultyRay>(
  context: Context,
  search: (paths: TracedPaths, rows: number[]) => Promise<Ray[]>,
  describe: (wrong: WrongRays<Ray>) => Pick<Observation, "message" | "objects" | "evidence" | "fix">,
): Promise<Observation[]> {
  const observations: Observation[] = [];
  for (const areShadows of [true, false]) {
    const parts = (await sampledPaths(context)).map((paths) => ({
      paths,
      rows: [...paths.kind.keys()].filter((row) => (paths.kind[row] === Kind.shadow) === areShadows),
    }));
    const found: Ray[][] = [];
    for (const { paths, rows } of parts) found.push(await search(paths, rows));
    const rays = found.flat();
    const share = rays.length / sumOf(parts, ({ rows }) => rows.length);
    if (rays.length < MIN_RAYS || share < HINT_SHARE) continue;
    observations.push({
      ...describe({ rays, share, areShadows, sources: await sourcesOf(context, rays) }),
      ...(share >= WARNING_SHARE ? { severity: "warning", affectsImage: true } : { severity: "hint" }),
      subject: areShadows ? "shadows" : undefined,
    });
  }
  return observations;
}
