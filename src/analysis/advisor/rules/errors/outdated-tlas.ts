import { NONE } from "../../../../model/common.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit, structureCulprit, title } from "../support/wording.ts";

export const outdatedTlas: Rule = {
  id: "outdated-tlas",
  summary: "A BLAS changed, and rays use a TLAS from before that",
  needs: ["history"],
  yieldsTo: ["blas-in-tlas-call"],
  async find(context) {
    const { history, versions } = context;
    const cases: Case[] = [];
    const targets = new Map<number, Set<number>>();
    for (const [dispatch, { tlasBuilds, sequence }] of context.capture.dispatches.entries()) {
      for (const tlas of tlasBuilds) {
        const blases = targets.get(tlas) ?? new Set((await context.instances(tlas)).blas);
        targets.set(tlas, blases);
        for (const blas of blases) {
          const now = versions[history.buildAt(blas, sequence) ?? NONE];
          const then = versions[history.buildAt(blas, versions[tlas].sequence) ?? NONE];
          if (now?.type !== "blas" || now.contentHash === then?.contentHash) continue;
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
