import { NONE } from "../../../model/common.ts";
import { costAt } from "../../../replay/results.ts";
import { type Box, boxArea, transformAt, transformBox } from "../../what-if/space.ts";
import { workOf } from "../../work.ts";
import { oncePerCheck, type Version } from "./context.ts";
import { blasOf } from "./wording.ts";
import type { Layout } from "./workload.ts";

/** An active instance with its box in the world. */
export interface Placed {
  instance: number;
  blas: Version;
  box: Box;
  area: number;
  /** Of the sampled rays. */
  work: number;
}

/** The instances of each TLAS: costliest first, and without rays largest first. */
export const placements = oncePerCheck(async (context): Promise<(Layout & { placed: Placed[] })[]> => {
  const all = [];
  for (const layout of await context.workload.layouts()) {
    const { scene, cost } = layout;
    const bounds: Box[] = [];
    for (const build of scene.blasBuilds) bounds.push((await context.survey(context.versions[build])).bounds);
    const placed: Placed[] = [];
    for (const [instance, position] of scene.instances.blas.entries()) {
      if (position === NONE) continue;
      const box = transformBox(bounds[position], transformAt(scene.instances.transform, instance));
      const work = cost ? workOf(costAt(cost.instances, instance)) : 0;
      if (box.every(Number.isFinite))
        placed.push({ instance, blas: blasOf(context, scene, instance), box, area: boxArea(box), work });
    }
    all.push({ ...layout, placed: placed.sort((a, b) => b.work - a.work || b.area - a.area) });
  }
  return all;
});
