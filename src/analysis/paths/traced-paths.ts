import { NONE } from "../../model/common.ts";
import type { RayBatch } from "../../model/rays.ts";
import { joinRays } from "../../replay/sample.ts";
import { type Paths, PathTracker } from "./tracker.ts";

/** Some whole launches of one dispatch in one batch, so that `previous` names a row. */
export interface TracedPaths extends Paths {
  rays: RayBatch;
}

/** With `hasParents`, the batches are numbered from 0 without gaps and `parent` goes by those numbers. */
export function tracePaths(batches: readonly RayBatch[], { hasParents = false } = {}): TracedPaths {
  const rays = { ...joinRays(batches), firstRay: 0 };
  if (!hasParents) rays.parent.fill(NONE);
  return { rays, ...new PathTracker().follow(rays) };
}
