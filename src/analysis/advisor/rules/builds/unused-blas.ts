import { buildSaving, rewrites } from "../support/build-cost.ts";
import { Memory } from "../support/memory.ts";
import type { Rule } from "../support/rule.ts";
import { agreeing, countedBuilds, measured, structureCulprit, titles } from "../support/wording.ts";

const MIN_MEMORY = 0.01;

export const unusedBlas: Rule = {
  id: "unused-blas",
  summary: "A BLAS is kept, or kept up to date, though no TLAS holds it",
  needs: ["scene", "inputs"],
  async find(context) {
    if (context.tlases.length === 0) return [];
    const instanced = await context.instanced();
    const unused = context.blases.filter((blas) => !instanced.has(blas.structure) && context.isAlive(blas));
    const structures = new Set(unused.map(({ structure }) => structure));
    const builds = rewrites(context)
      .map(({ after }) => after)
      .filter(({ structure }) => structures.has(structure));
    const memory = new Memory(context);
    const cost = memory.costOf(unused);
    // A generic structure is here only because it is still written, so the program has a use for it.
    const canFree = unused.some(({ structure }) => !context.capture.structures[structure].generic);
    if (builds.length === 0 && (!canFree || cost.share < MIN_MEMORY)) return [];
    const objects = unused
      .sort((a, b) => b.primitiveCount - a.primitiveCount)
      .map((blas) => structureCulprit(context, blas));
    const upkeep =
      builds.length > 0 ? `, yet ${agreeing(objects, "it", "they")} had ${countedBuilds(builds)}` : "";
    return [
      {
        severity: "hint",
        message: `No TLAS of the captured frames holds ${titles(objects)}${upkeep}.`,
        objects,
        evidence: [measured("unused BLASes", unused.length)],
        fix: [
          builds.length > 0 && "Skip the builds and updates of what is culled.",
          canFree && "Free what will not come back, such as the original of a compacted copy.",
        ]
          .filter(Boolean)
          .join(" "),
        isGuess: true,
        cost,
        saving: builds.length > 0 ? buildSaving(context, builds) : undefined,
      },
    ];
  },
};
