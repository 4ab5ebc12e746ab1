import type { Dispatch } from "../../../../model/dispatches.ts";
import { GeometryFlag } from "../../../../model/flags.ts";
import type { ShaderStage } from "../../../../model/pipelines.ts";
import type { GeometryInfo } from "../../../../model/structures.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const needlessNoDuplicateFlag: Rule = {
  id: "needless-no-duplicate-flag",
  summary: "Geometry forbids repeated any-hit calls, though they would do no harm",
  needs: ["scene", "shaders"],
  find(context) {
    const stages = context.capture.pipelines.flatMap((pipeline) => pipeline.stages ?? []);
    const mayCount = ({ kind, traits }: ShaderStage): boolean =>
      traits?.usesRayQueries || (kind === "any-hit" && traits?.hasSideEffects !== false);
    const isUnknown = (dispatch: Dispatch): boolean => !context.pipelineOf(dispatch)?.stages;
    if (stages.some(mayCount) || context.capture.dispatches.some(isUnknown)) return [];
    const isFlagged = ({ flags }: GeometryInfo): boolean =>
      (flags & (GeometryFlag.opaque | GeometryFlag.noDuplicateAnyHit)) === GeometryFlag.noDuplicateAnyHit;
    const verdict = {
      fault:
        "forbids repeated any-hit calls, which keeps the driver from splitting its triangles, yet no any-hit shader has a side effect",
      fix: "Clear VK_GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR.",
    };
    return byFix(
      "hint",
      buildCases(context, context.blases, ({ geometries }) => geometries.some(isFlagged) && verdict),
    );
  },
};
