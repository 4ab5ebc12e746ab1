import { groupsOf } from "../../../../model/collections.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix, type Case, structureCulprit, title } from "../support/wording.ts";

export const blasInTlasCall: Rule = {
  id: "blas-in-tlas-call",
  summary: "A TLAS is built in the same call as a BLAS that it holds",
  needs: ["history", "calls"],
  async find(context) {
    const cases: Case[] = [];
    for (const call of groupsOf(
      context.versions.filter(({ batch }) => batch !== undefined),
      ({ batch }) => batch,
    )) {
      const blases = call.filter(({ type }) => type === "blas");
      for (const tlas of blases.length > 0 ? call.filter(({ type }) => type === "tlas") : []) {
        const targets = new Set((await context.instances(tlas.index)).blas);
        const verdict = {
          fault: `is built in the same call as ${title(structureCulprit(context, tlas))}, which holds it and so may read it half built`,
          fix: "Build the BLASes, then place a barrier, then build the TLAS in a call of its own (VUID 03706).",
        };
        const held = buildCases(context, blases, ({ structure }) => targets.has(structure) && verdict);
        for (const one of held) cases.push(one);
      }
    }
    return byFix("error", cases);
  },
};
