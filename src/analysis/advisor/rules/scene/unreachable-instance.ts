import { NONE } from "../../../../model/common.ts";
import { BuildFlag } from "../../../../model/flags.ts";
import { placements } from "../support/placements.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, instanceCulprit } from "../support/wording.ts";

export const unreachableInstance: Rule = {
  id: "unreachable-instance",
  summary: "No ray's mask matches an instance",
  needs: ["scene", "rays"],
  watch(context) {
    const { builds } = context.capture;
    const masksByBuild = new Uint8Array(builds.length);
    return {
      add({ count, tlas, cullMask }) {
        for (let row = 0; row < count; row++)
          if (tlas[row] !== NONE) masksByBuild[tlas[row]] |= cullMask[row];
      },
      async finish() {
        const cases: Case[] = [];
        for (const { tlas, scene, placed } of await placements(context)) {
          const masks = context.history.buildsOf(tlas).reduce((all, build) => all | masksByBuild[build], 0);
          for (const { instance } of masks === 0 ? [] : placed) {
            const mask = scene.instances.mask[instance];
            // An update cannot leave an instance out, so there a mask of 0 is the way to hide it.
            if (mask & masks || (mask === 0 && scene.flags & BuildFlag.allowUpdate)) continue;
            cases.push({
              object: instanceCulprit(context, scene, instance),
              fault: `has mask 0x${mask.toString(16)}, which no captured ray matches`,
              fix: "If it should be seen, set its mask. If not, leave it out of the TLAS, where it still takes build time and steps.",
            });
          }
        }
        return byFix("hint", cases);
      },
    };
  },
};
