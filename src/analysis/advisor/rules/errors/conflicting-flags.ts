import { BuildFlag, InstanceFlag } from "../../../../model/flags.ts";
import { hasUnreadInstances } from "../../../validation/gaps.ts";
import { placements } from "../support/placements.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix, instanceCulprit } from "../support/wording.ts";

const BOTH_PREFERENCES = BuildFlag.preferFastTrace | BuildFlag.preferFastBuild;
const BOTH_OPACITIES = InstanceFlag.forceOpaque | InstanceFlag.forceNoOpaque;

export const conflictingFlags: Rule = {
  id: "conflicting-flags",
  summary: "Build or instance flags contradict each other",
  needs: ["scene"],
  async find(context) {
    const verdict = {
      subject: "build",
      fault: "prefers both fast tracing and fast building",
      fix: "Choose one of the two (VUID 03796).",
    };
    const cases = buildCases(
      context,
      context.versions,
      ({ flags }) => (flags & BOTH_PREFERENCES) === BOTH_PREFERENCES && verdict,
    );
    for (const { scene, placed } of await placements(context)) {
      if (hasUnreadInstances(context.capture, scene.tlasBuild)) continue;
      for (const { instance } of placed) {
        if ((scene.instances.flags[instance] & BOTH_OPACITIES) !== BOTH_OPACITIES) continue;
        cases.push({
          object: instanceCulprit(context, scene, instance),
          subject: "instance",
          fault: "is forced to be both opaque and not opaque, which drivers resolve differently",
          fix: "Set at most one of the instance's two opacity flags.",
        });
      }
    }
    return byFix("error", cases);
  },
};
