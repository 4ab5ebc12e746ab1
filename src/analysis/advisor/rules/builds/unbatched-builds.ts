import { groupsOf } from "../../../../model/collections.ts";
import type { Rule } from "../support/rule.ts";
import { measured, rewrittenCulprits, titles } from "../support/wording.ts";

const MIN_CALLS = 8;
/** A build this large fills a GPU by itself. */
const LARGE_BUILD_PRIMITIVES = 100_000;

export const unbatchedBuilds: Rule = {
  id: "unbatched-builds",
  summary: "Small BLASes are built one call at a time",
  needs: ["history", "calls"],
  find(context) {
    const builds = context.versions.filter(({ type, scratch }) => type === "blas" && scratch);
    const lone = groupsOf(builds, ({ batch }) => batch)
      .filter((call) => call.length === 1 && call[0].primitiveCount < LARGE_BUILD_PRIMITIVES)
      .flat()
      .filter(({ beforeTrigger }) => !beforeTrigger);
    // One call holds builds of one queue, and an address means something on one device only.
    const [worst = []] = groupsOf(lone, ({ frame, queue }) => `${frame} ${queue}`).sort(
      (a, b) => b.length - a.length,
    );
    const objects = rewrittenCulprits(context, worst);
    if (objects.length < MIN_CALLS) return [];
    const sharesScratch = new Set(worst.map(({ scratch }) => scratch?.address)).size < worst.length;
    return [
      {
        severity: "hint",
        message: `In one frame, ${titles(objects)} are built by a call each${sharesScratch ? ", and some share scratch memory" : ""}. Drivers overlap small builds best within one call.`,
        objects,
        evidence: [measured("calls", worst.length)],
        fix: "Pass them to one vkCmdBuildAccelerationStructuresKHR, each with its own scratch range, and put one barrier after it.",
      },
    ];
  },
};
