// Finds the sets of instances that an engineer could build as one BLAS, to stop them from overlapping.
import { unionOf } from "../../../../model/boxes.ts";
import { groupsOf } from "../../../../model/collections.ts";
import { type Box, boxArea, sharedArea, transformHash } from "../../../../model/space.ts";
import type { CapturedScene } from "../../../../replay/index.ts";
import type { Placed } from "./placements.ts";

/** Two boxes overlap heavily if a ray that meets the larger meets their common part this often. */
const HEAVY_OVERLAP = 0.5;
/** Among so many, less overlap of each pair adds up to as much. */
const THRONG = 12;
const THRONG_OVERLAP = 0.15;
/** A set takes in what lies at least half inside its box, unless that is so small that rays seldom meet it. */
const INSIDE = 0.5;
const MIN_AREA_INSIDE = 0.01;

interface Bounded {
  box: Box;
  area: number;
}

interface Cluster extends Bounded {
  members: Placed[];
}

function overlap(a: Bounded, b: Bounded): number {
  return sharedArea(a.box, b.box) / Math.max(a.area, b.area) || 0;
}

function joined(clusters: readonly Cluster[]): Cluster {
  const box = unionOf(clusters.map((cluster) => cluster.box));
  return { box, area: boxArea(box), members: clusters.flatMap(({ members }) => members) };
}

/** One round, largest box first, so that the result does not depend on the rays. */
function gather(clusters: readonly Cluster[]): Cluster[] {
  const free = new Set(clusters.toSorted((a, b) => b.area - a.area));
  const gathered: Cluster[] = [];
  for (const leader of free) {
    free.delete(leader);
    const near = [...free].filter((other) => overlap(leader, other) > THRONG_OVERLAP);
    const rivals =
      near.length + 1 >= THRONG ? near : near.filter((other) => overlap(leader, other) > HEAVY_OVERLAP);
    for (const rival of rivals) free.delete(rival);
    const core = joined([leader, ...rivals]);
    const isInside = ({ box, area }: Cluster): boolean =>
      area > core.area * MIN_AREA_INSIDE && sharedArea(core.box, box) > area * INSIDE;
    const inside = core.members.length > 1 ? [...free].filter(isInside) : [];
    for (const other of inside) free.delete(other);
    gathered.push(joined([core, ...inside]));
  }
  return gathered;
}

/** Goes on until the sets no longer overlap each other, so that merging them leaves nothing more to merge. */
export function overlappingSets(placed: readonly Placed[]): Placed[][] {
  let clusters = placed.map((one): Cluster => ({ box: one.box, area: one.area, members: [one] }));
  for (let count = Infinity; clusters.length < count; ) {
    count = clusters.length;
    clusters = gather(clusters);
  }
  return clusters.map(({ members }) => members).filter(({ length }) => length > 1);
}

/** Instances of one BLAS that lie on top of each other. Trees in a wood, whose crowns only touch, are no pile. */
export function piles(placed: readonly Placed[]): Placed[][] {
  const free = new Set(placed);
  const found: Placed[][] = [];
  for (const leader of free) {
    const pile = [...free].filter((other) => overlap(leader, other) > HEAVY_OVERLAP);
    for (const member of pile) free.delete(member);
    if (pile.length > 1) found.push(pile);
  }
  return found;
}

/**
 * Takes the instances of each BLAS, and finds BLASes that overlap and always have the same transforms: the parts of
 * one model, as the trunk and the leaves of a tree.
 */
export function modelsInParts({ instances }: CapturedScene, byBlas: readonly Placed[][]): Placed[][][] {
  const parts = byBlas.map((placed) => {
    const places = placed.map(({ instance }) => transformHash(instances.transform, instance));
    const lowest = places.reduce((least, place) => Math.min(least, place));
    const key = `${places.length} ${places.reduce((sum, place) => sum + place)}`;
    return { placed, key, probe: placed[places.indexOf(lowest)] };
  });
  return groupsOf(parts, ({ key }) => key)
    .filter((model) =>
      model.some((a) => model.some((b) => a !== b && overlap(a.probe, b.probe) > THRONG_OVERLAP)),
    )
    .map((model) => model.map(({ placed }) => placed));
}
