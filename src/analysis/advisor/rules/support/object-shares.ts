import { NONE } from "../../../../model/common.ts";
import { structureName } from "../../../../model/scene.ts";
import { costAt } from "../../../../replay/results.ts";
import { workOf } from "../../../traversal/work.ts";
import type { CheckReport, Culprit, Finding } from "../../findings.ts";
import type { Context } from "./context.ts";
import { Memory } from "./memory.ts";
import { byCost } from "./pricing.ts";

function workShare(
  { workload }: Context,
  { kind, structure, tlasBuild, instance, isPart }: Culprit,
): number | undefined {
  if (kind === "blas" && structure !== undefined && !isPart) return workload.costOf([{ structure }])?.share;
  if (kind !== "instance" || instance === undefined) return undefined;
  const run = workload.baseline?.run.scenes.find(({ captured }) => captured.tlasBuild === tlasBuild);
  return run && workload.shareOf(workOf(costAt(run.cost.instances, instance)))?.share;
}

/** Gives each object that lacks one its own part of the finding's cost. */
export function withObjectShares(context: Context, finding: Finding): Finding {
  const { resource } = finding.cost ?? {};
  const memory = resource === "memory" ? new Memory(context) : undefined;
  const shareOf = (object: Culprit): number | undefined => {
    if (resource === "work") return workShare(context, object);
    const version = context.versions[object.build ?? NONE];
    return version && memory?.costOf([version]).share;
  };
  const objects = finding.objects.map((object) => ({ ...object, share: object.share ?? shareOf(object) }));
  return { ...finding, objects };
}

export function costliestObject(context: Context): CheckReport["costliest"] {
  const blas = byCost(context, context.blases).at(0);
  const cost = blas && context.workload.costOf([blas]);
  return cost && { name: structureName(context.capture, blas.structure), ...cost };
}
