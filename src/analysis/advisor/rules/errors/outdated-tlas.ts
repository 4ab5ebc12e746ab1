import { NONE, type StructureIndex } from "../../../../model/common.ts";
import type { Context, Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit, structureCulprit, title } from "../support/wording.ts";

function hasChangedSince(context: Context, now: Version, tlas: Version): boolean {
  if (now.sequence < tlas.sequence) return false;
  const known = context.versionsOf(now.structure).filter(({ sequence }) => sequence < now.sequence);
  const differs = (version: Version | undefined): boolean => version?.contentHash !== now.contentHash;
  // The TLAS may have seen a version that the capture does not list. Then only those after it are evidence.
  const isUnlisted = tlas.beforeTrigger && context.capture.structures[now.structure].omittedBuilds;
  return isUnlisted
    ? known.some((version) => version.sequence > tlas.sequence && differs(version))
    : differs(known.findLast(({ sequence }) => sequence < tlas.sequence));
}

/** The structures in a TLAS that were written at any time after it. */
async function writtenAfter(context: Context, tlas: Version): Promise<StructureIndex[]> {
  return [...new Set((await context.instances(tlas.index)).blas)].filter(
    (blas) => (context.versionsOf(blas).at(-1)?.sequence ?? -1) >= tlas.sequence,
  );
}

export const outdatedTlas: Rule = {
  id: "outdated-tlas",
  summary: "A BLAS changed, and rays use a TLAS from before that",
  needs: ["history"],
  yieldsTo: ["blas-in-tlas-call"],
  async find(context) {
    const { history, versions } = context;
    const cases: Case[] = [];
    const targets = new Map<number, number[]>();
    for (const [dispatch, { tlasBuilds, sequence }] of context.capture.dispatches.entries()) {
      for (const tlas of tlasBuilds) {
        const blases = targets.get(tlas) ?? (await writtenAfter(context, versions[tlas]));
        targets.set(tlas, blases);
        for (const blas of blases) {
          const now = versions[history.buildAt(blas, sequence) ?? NONE];
          if (now?.type !== "blas" || !hasChangedSince(context, now, versions[tlas])) continue;
          cases.push({
            object: structureCulprit(context, now),
            fault:
              `was written after ${title(structureCulprit(context, versions[tlas]))} was built, and ` +
              `${title(dispatchCulprit(context, dispatch))} traces that TLAS. Its box there is out of date, so parts may vanish`,
            fix: "Build or update the TLAS after every change to a BLAS that it holds.",
          });
        }
      }
    }
    return byFix("error", cases);
  },
};
