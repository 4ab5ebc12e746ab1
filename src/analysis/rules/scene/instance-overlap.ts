import { boxArea, emptyBox, growBox, sharedArea } from "../../what-if/space.ts";
import { type Placed, placements } from "../support/placements.ts";
import { judged, mayBeWorthPricing } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { capitalised, groupBy, instanceCulprit, measured, sumOf, titles } from "../support/wording.ts";

// Every pair is compared, so only the costliest instances are.
const COMPARED_INSTANCES = 1500;
/** Two boxes overlap heavily if a ray that meets the larger meets their common part this often. */
const HEAVY_OVERLAP = 0.5;
/** Among so many, less overlap of each pair adds up to as much. */
const THRONG = 12;
const THRONG_OVERLAP = 0.15;
/** Fewer instances than this are a warning only by what merging them saves. */
const CROWD = 4;
const MOST_GROUPS = 4;
const MOST_MERGED_PRIMITIVES = 500_000;

function findGroups(placed: readonly Placed[]): Placed[][] {
  const free = new Set(placed);
  const groups: Placed[][] = [];
  for (const leader of free) {
    const overlaps =
      (least: number) =>
      ({ box, area }: Placed): boolean =>
        sharedArea(leader.box, box) > least * Math.max(leader.area, area);
    const near = [...free].filter(overlaps(THRONG_OVERLAP));
    const group = near.length >= THRONG ? near : near.filter(overlaps(HEAVY_OVERLAP));
    for (const member of group) free.delete(member);
    if (group.length > 1) groups.push(group);
  }
  const workOfGroup = (group: Placed[]): number => sumOf(group, ({ work }) => work);
  return groups.sort((a, b) => workOfGroup(b) - workOfGroup(a) || b.length - a.length);
}

export const instanceOverlap: Rule = {
  id: "instance-overlap",
  summary: "Instances fill the same space, so rays enter them all",
  needs: ["scene"],
  yieldsTo: ["empty-instance-box", "duplicate-instance"],
  async find(context) {
    const { workload } = context;
    const observations: Observation[] = [];
    for (const { tlas, scene, placed } of await placements(context)) {
      // Levels of detail and shadow proxies share their space on purpose, and are told apart by their masks.
      const meshes = placed.filter(({ blas }) => blas.geometries.every(({ kind }) => kind === "triangles"));
      const alike = groupBy(
        meshes.slice(0, COMPARED_INSTANCES),
        ({ instance }) => scene.instances.mask[instance],
      );
      const allPrimitives = sumOf(placed, ({ blas }) => blas.primitiveCount);
      for (const group of alike.flatMap((some) => findGroups(some).slice(0, MOST_GROUPS))) {
        const instances = group.map(({ instance }) => instance);
        const primitives = sumOf(group, ({ blas }) => blas.primitiveCount);
        const cost = workload.shareOf(sumOf(group, ({ work }) => work));
        const isPriced = mayBeWorthPricing(cost) && primitives <= MOST_MERGED_PRIMITIVES;
        const saving = isPriced
          ? await workload.price({ kind: "merge", instances, tlas }, primitives)
          : undefined;
        const objects = instances.map((instance) => instanceCulprit(context, scene, instance));
        const whole = emptyBox();
        for (const { box } of group) growBox(whole, box);
        const depth = sumOf(group, ({ area }) => area) / boxArea(whole);
        const verdict = {
          message:
            `${capitalised(titles(objects))} fill much the same space. ` +
            `A ray that crosses it meets ${depth.toFixed(1)} of their boxes on average, and searches each from its root.`,
          evidence: [
            measured("overlapping instances", group.length),
            measured("primitives in them", primitives),
          ],
          fix: "Build them as one BLAS, with a geometry for each material. Parts that move on their own are better cut so that their boxes lie apart.",
          touched: group.length >= CROWD ? (cost?.share ?? primitives / allPrimitives) : 0,
        };
        observations.push(...judged(verdict, { objects, cost, saving }));
      }
    }
    return observations;
  },
};
