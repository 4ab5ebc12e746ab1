import { timedRayCount } from "../../../../model/time-sums.ts";
import { formatShare } from "../../../../model/units.ts";
import type { Observation, Rule } from "../support/rule.ts";
import {
  mainObjects,
  shaderTitle,
  sureShare,
  timedShaders,
  timeShare,
  watchProfiles,
} from "../support/shader-times.ts";
import { measured, titles } from "../support/wording.ts";

const MAX_CALLS_PER_RAY = 0.05;
const MAX_LANE_SHARE = 0.5;
const HINT_SHARE = 0.05;
const WARNING_SHARE = 0.1;
const RARE_KINDS = new Set(["closest-hit", "miss", "callable"]);

export const rareSlowShader: Rule = {
  id: "rare-slow-shader",
  summary: "Few rays run a slow shader, and their subgroups wait for them",
  needs: ["clocks", "rays"],
  watch: (context) =>
    watchProfiles(context, (profiles) =>
      timedShaders(context).flatMap((shader): Observation[] => {
        const { culprit, pass, part, share, margin } = shader;
        const { callCount = 0, activeLaneShare = 1 } = part;
        const dispatch = context.capture.dispatches[pass.dispatch ?? -1];
        const callsPerRay = dispatch ? callCount / timedRayCount(dispatch) : Number.NaN;
        const isRare =
          RARE_KINDS.has(part.kind) && callsPerRay <= MAX_CALLS_PER_RAY && activeLaneShare <= MAX_LANE_SHARE;
        if (!isRare || sureShare(shader) < HINT_SHARE) return [];
        const objects = mainObjects(context, profiles, shader);
        const idle = 1 - activeLaneShare;
        return [
          {
            severity: sureShare(shader) >= WARNING_SHARE ? "warning" : "hint",
            message: `The ${shaderTitle(part)} runs for only ${formatShare(callsPerRay)} of the rays${objects.length > 0 ? `, mostly on ${titles(objects)}` : ""}, yet takes ${formatShare(share, 0)} of the ray tracing time: ${formatShare(idle, 0)} of the lanes wait while it runs.`,
            objects: [culprit, ...objects],
            subject: culprit,
            evidence: [measured("calls", callCount), measured("active lanes", activeLaneShare, "share")],
            fix: "Make it cheaper, or gather its calls into full subgroups: reorder invocations by hit object, or queue these hits for a pass of their own. The saving is that of full subgroups, without the cost of gathering.",
            cost: timeShare(share),
            saving: { resource: "time", share: share * idle, margin: margin * idle, provenance: "modelled" },
          },
        ];
      }),
    ),
};
