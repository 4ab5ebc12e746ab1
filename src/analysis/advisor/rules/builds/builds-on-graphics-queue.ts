import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { NONE } from "../../../../model/common.ts";
import { rewrites } from "../support/build-cost.ts";
import type { Rule } from "../support/rule.ts";
import { measured, rewrittenCulprits, titles } from "../support/wording.ts";

/** Less than this is over before a second queue would have repaid its synchronisation. */
const MIN_PRIMITIVES = 50_000;

export const buildsOnGraphicsQueue: Rule = {
  id: "builds-on-graphics-queue",
  summary: "The frame's BLAS builds hold up the graphics queue",
  needs: ["history"],
  vendors: ["amd", "nvidia"],
  find(context) {
    const { queues } = context.capture.timeline;
    const builds = rewrites(context)
      .map(({ after }) => after)
      .filter(({ type, queue }) => type === "blas" && queues[queue ?? NONE]?.kind === "graphics");
    const primitives = groupsOf(builds, ({ frame }) => frame).reduce(
      (most, own) =>
        Math.max(
          most,
          sumOf(own, (build) => build.primitiveCount),
        ),
      0,
    );
    if (primitives < MIN_PRIMITIVES) return [];
    const objects = rewrittenCulprits(context, builds);
    return [
      {
        severity: "hint",
        message: `The graphics queue builds or updates ${titles(objects)}. Builds leave much of a GPU idle, and other work could fill it.`,
        objects,
        evidence: [measured("most primitives built in a frame", primitives)],
        fix: "Move the builds to a compute queue, beside rasterisation that does not need them.",
      },
    ];
  },
};
