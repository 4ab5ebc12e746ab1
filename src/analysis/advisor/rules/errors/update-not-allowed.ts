import { BuildFlag } from "../../../../model/flags.ts";
import { lacksBuilds } from "../../../validation/gaps.ts";
import type { Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { updatesWithSources } from "../support/updates.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const updateNotAllowed: Rule = {
  id: "update-not-allowed",
  summary: "An update starts from a structure that does not allow it",
  needs: ["history"],
  find(context) {
    const updates = updatesWithSources(context).filter(
      ({ source }) => !(source.flags & BuildFlag.allowUpdate),
    );
    const verdict = {
      fault: "is updated from a version that was not built to allow updates",
      fix: "Set VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_UPDATE_BIT_KHR in the first build and in every update (VUID 03667).",
    };
    const fromNothing = {
      subject: "source",
      fault: "is updated from a structure that is null, destroyed or not yet built",
      fix: "Build it first, and name that version in srcAccelerationStructure (VUIDs 04630 and 03667).",
    };
    const knowsAllBuilds = context.versions.some(({ scratch }) => scratch) && !lacksBuilds(context.capture);
    // The first update after a build has that as its base, which a capture always keeps.
    const lacksSource = ({ kind, updateCount, base }: Version): boolean =>
      knowsAllBuilds && kind === "update" && updateCount === 1 && base === undefined;
    return byFix("error", [
      ...buildCases(
        context,
        updates.map(({ update }) => update),
        () => verdict,
      ),
      ...buildCases(context, context.versions.filter(lacksSource), () => fromNothing),
    ]);
  },
};
