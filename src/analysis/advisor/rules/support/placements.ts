import { groupsOf } from "../../../../model/collections.ts";
import { NONE, type StructureIndex } from "../../../../model/common.ts";
import { memoize } from "../../../../model/memoize.ts";
import { type Box, boxArea, movedBox, transformAt, transformHash } from "../../../../model/space.ts";
import type { CapturedScene } from "../../../../replay/index.ts";
import { costAt } from "../../../../replay/results.ts";
import { workOf } from "../../../traversal/work.ts";
import type { Context, Version } from "./context.ts";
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
export const placements = memoize(async (context: Context): Promise<(Layout & { placed: Placed[] })[]> => {
  const all = [];
  for (const layout of await context.workload.layouts()) {
    const { scene, cost } = layout;
    const bounds: Box[] = [];
    for (const build of scene.blasBuilds) bounds.push((await context.survey(context.versions[build])).bounds);
    const placed: Placed[] = [];
    for (const [instance, position] of scene.instances.blas.entries()) {
      if (position === NONE) continue;
      const box = movedBox(bounds[position], transformAt(scene.instances.transform, instance));
      const work = cost ? workOf(costAt(cost.instances, instance)) : 0;
      if (box.every(Number.isFinite))
        placed.push({ instance, blas: blasOf(context, scene, instance), box, area: boxArea(box), work });
    }
    all.push({ ...layout, placed: placed.sort((a, b) => b.work - a.work || b.area - a.area) });
  }
  return all;
});

/** Those that have the BLAS, transform, mask and flags of an earlier instance. */
export function exactRepeats({ instances }: CapturedScene, placed: readonly Placed[]): Placed[] {
  const { transform, mask, flags } = instances;
  const keyOf = ({ instance, blas }: Placed): string =>
    `${blas.index} ${mask[instance]} ${flags[instance]} ${transformAt(transform, instance)}`;
  // Numbers sort the many instances roughly, so that few need a key of text.
  return groupsOf(placed, ({ blas, box }) => blas.index + box[0] + 3 * box[1] + 7 * box[2])
    .flatMap((near) => (near.length > 1 ? groupsOf(near, keyOf) : []))
    .flatMap((equal) => equal.sort((a, b) => a.instance - b.instance).slice(1));
}

/** The BLASes that deform, or whose instances in a TLAS are seen to move. They cannot be baked. */
export async function movingBlases(context: Context, tlas: StructureIndex): Promise<Set<StructureIndex>> {
  const deforming = context.blases.filter((blas) => {
    const versions = context.versionsOf(blas.structure);
    return blas.updateCount || versions.some(({ contentHash }) => contentHash !== blas.contentHash);
  });
  const moving = new Set(deforming.map(({ structure }) => structure));
  let first: Float64Array | undefined;
  for (const [{ index }] of groupsOf(context.versionsOf(tlas), ({ contentHash }) => contentHash)) {
    const { blas, transform } = await context.instances(index);
    // Engines list their instances in a new order each frame, which a sum does not mind.
    const sums = new Float64Array(context.capture.structures.length);
    for (const [instance, structure] of blas.entries())
      if (structure !== NONE) sums[structure] += transformHash(transform, instance);
    first ??= sums;
    for (const [structure, sum] of sums.entries())
      if (sum && first[structure] && sum !== first[structure]) moving.add(structure);
  }
  return moving;
}
