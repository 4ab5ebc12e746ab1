import { unionOf } from "../../../../model/boxes.ts";
import { capitalised } from "../../../../model/names.ts";
import { type Box, boxArea } from "../../../../model/space.ts";
import { formatShare } from "../../../../model/units.ts";
import { placements } from "../support/placements.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { instanceCulprit, modelled, title } from "../support/wording.ts";

/** Of the boxes of all else together, a sky's is this many times larger in area. */
const MIN_AREA_RATIO = 16;
const MIN_ENTRY_RATE = 0.9;
const MIN_WORK = 0.05;

function encloses(outer: Box, inner: Box): boolean {
  const margin = Math.max(inner[3] - inner[0], inner[4] - inner[1], inner[5] - inner[2]) / 4;
  return [0, 1, 2].every(
    (axis) => outer[axis] < inner[axis] - margin && outer[3 + axis] > inner[3 + axis] + margin,
  );
}

export const enclosingInstance: Rule = {
  id: "enclosing-instance",
  summary: "A sky or backdrop encloses the scene, so every ray searches it",
  needs: ["scene", "rays", "replay"],
  async find(context) {
    const observations: Observation[] = [];
    for (const { tlas, scene, placed, cost: sceneCost } of await placements(context)) {
      if (!sceneCost || placed.length < 2) continue;
      const outer = placed.reduce((largest, next) => (next.area > largest.area ? next : largest));
      const rest = unionOf(placed.filter((one) => one !== outer).map(({ box }) => box));
      const entryRate = sceneCost.instances.instancesEntered[outer.instance] / sceneCost.rayCount;
      const cost = context.workload.shareOf(outer.work);
      const isSky = outer.area >= boxArea(rest) * MIN_AREA_RATIO && encloses(outer.box, rest);
      if (!isSky || entryRate < MIN_ENTRY_RATE || !cost || cost.share < MIN_WORK) continue;
      const object = instanceCulprit(context, scene, outer.instance);
      observations.push({
        severity: "hint",
        isGuess: true,
        subject: object,
        message: `${capitalised(title(object))} encloses all the others from far away, and ${formatShare(entryRate, 0)} of the rays enter it.`,
        objects: [object],
        evidence: [modelled("rays that enter it", entryRate, "share")],
        fix: "If it is a sky, draw it in the miss shader and leave it out of the TLAS.",
        cost,
        saving: await context.workload.price({ kind: "drop", instances: [outer.instance], tlas }, 0),
      });
    }
    return observations;
  },
};
