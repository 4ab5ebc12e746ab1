import { BuildFlag } from "../../../../model/flags.ts";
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
    return byFix(
      "error",
      buildCases(
        context,
        updates.map(({ update }) => update),
        () => verdict,
      ),
    );
  },
};
