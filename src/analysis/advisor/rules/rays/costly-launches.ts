import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { launchCoordinates } from "../../../../model/dispatches.ts";
import { formatShare } from "../../../../model/units.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { dispatchCulprit, modelled, title } from "../support/wording.ts";

const TOP = 0.01;
const MIN_SHARE_IN_TOP = 0.25;
const MIN_LAUNCHES = 500;

export const costlyLaunches: Rule = {
  id: "costly-launches",
  summary: "A few launches hold much of the work",
  needs: ["rays", "scene", "replay"],
  yieldsTo: ["long-tail"],
  find(context) {
    const { experiment, baseline } = context.workload;
    if (!experiment || !baseline) return [];
    const { launches } = experiment;
    const { work } = baseline;
    return groupsOf(launches.keys(), (row) => launches[row].dispatch).flatMap((rows): Observation[] => {
      const top = rows.sort((a, b) => work[b] - work[a]).slice(0, Math.ceil(rows.length * TOP));
      const topWork = sumOf(top, (row) => work[row]);
      const share = topWork / sumOf(rows, (row) => work[row]);
      if (rows.length < MIN_LAUNCHES || !(share >= MIN_SHARE_IN_TOP)) return [];
      const { dispatch, launch } = launches[top[0]];
      const object = { ...dispatchCulprit(context, dispatch), launch };
      const place = launchCoordinates(context.capture.dispatches[dispatch].size, launch).join(", ");
      return [
        {
          severity: "hint",
          message: `In ${title(object)}, ${formatShare(TOP, 0)} of the launches do ${formatShare(share, 0)} of the work, and their waves wait for them. The worst in the sample is (${place}).`,
          subject: object,
          objects: [object],
          evidence: [
            modelled(
              "its work against the median",
              work[top[0]] / (work[rows[rows.length >> 1]] || 1),
              "ratio",
            ),
          ],
          fix: "Follow that launch's rays in `rayscope view`. Bound the length of paths and rays, or fix the geometry that they graze.",
          cost: context.workload.shareOf(topWork),
        },
      ];
    });
  },
};
