// The selected launch, for the Rays view and the Scene view alike.

import type { Launch, LaunchKey, LaunchRay } from "../../library/launch.ts";
import { CATEGORY, rgbOf } from "../../library/painting.ts";
import { centreOf, radiusOf } from "../../model/boxes.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import { launchCount } from "../../model/dispatches.ts";
import type { Box } from "../../model/space.ts";
import { add, length, scale, subtract, type Vector } from "../../model/vectors.ts";
import { LineList, type Lines } from "../scene/draw/lines.ts";
import { type Query, useQuery } from "../state/query.ts";
import { currentDispatch, selection } from "../state/selection.ts";
import { switchParameter } from "../state/url.ts";
import { layers } from "./picture.tsx";
import type { RayPath } from "./service.ts";

export const OUTCOME_COLORS = { hit: CATEGORY.red, miss: CATEGORY.sky, unknown: CATEGORY.grey };

export const showsVisits = switchParameter("visits");

export interface SelectedLaunch {
  key?: LaunchKey;
  rays: Query<Launch>;
  /** The selected ray, or else the first, or its blocked shadow ray. */
  ray?: LaunchRay;
  path: Query<RayPath>;
}

export function useLaunch({ dispatches }: CaptureTables): SelectedLaunch {
  const [dispatch, launch] = [currentDispatch.value, selection.launch.value];
  const exists =
    dispatch !== undefined && launch !== undefined && launch < launchCount(dispatches[dispatch].size);
  const key = exists ? { dispatch, launch } : undefined;
  const rays = useQuery("launch", key);
  const all = rays.value?.rays ?? [];
  // Whoever clicks the picture most likely asks why it is dark there.
  const blocked =
    layers.value === "picture" ? all.find((it) => it.occluder && it.previous === all[0].ray) : undefined;
  const ray = all.find((it) => it.ray === selection.ray.value) ?? blocked ?? all.at(0);
  const path = useQuery("rayPath", key && ray && { ...key, ray: ray.ray });
  return { key, rays, ray, path };
}

/** Where a ray hit, or else where it ends or has left the scene. */
export function rayEnd(ray: LaunchRay, bounds: Box): Vector {
  const beyond = (length(subtract(ray.origin, centreOf(bounds))) + radiusOf(bounds)) / length(ray.direction);
  const hitT = ray.outcome === "hit" ? (ray.hit?.t ?? ray.occluder?.t ?? ray.modelled?.t) : undefined;
  const t = hitT !== undefined && Number.isFinite(hitT) ? hitT : Math.min(ray.tMax, beyond);
  return add(ray.origin, scale(ray.direction, t));
}

/** The rays that name this TLAS, with the selected one drawn heavier. */
export function rayLines(
  { rays, ray: selected, path }: SelectedLaunch,
  tlas: BuildIndex,
  bounds: Box,
): Lines[] {
  const [others, chosen, hits] = [new LineList(), new LineList(), new LineList()];
  for (const ray of rays.value?.rays ?? []) {
    if (ray.tlas !== tlas) continue;
    const end = rayEnd(ray, bounds);
    const rgb = rgbOf(ray === selected ? CATEGORY.yellow : OUTCOME_COLORS[ray.outcome]);
    (ray === selected ? chosen : others).add(ray.origin, end, rgb);
    if (ray.outcome === "hit") hits.add(end, end, rgb);
  }
  const visited = showsVisits.value && selected?.tlas === tlas ? path.value?.lines : undefined;
  return [
    ...(visited ? [{ floats: visited, widthPixels: 1, opacity: 0.55, hiddenOpacity: 0.12 }] : []),
    { floats: others.finish(), widthPixels: 1.6, hiddenOpacity: 0.5, outlined: true },
    { floats: chosen.finish(), widthPixels: 2.6, hiddenOpacity: 0.55, outlined: true },
    { floats: hits.finish(), widthPixels: 6, hiddenOpacity: 0.9, outlined: true },
  ];
}
