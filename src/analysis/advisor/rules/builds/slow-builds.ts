import { groupsOf } from "../../../../model/collections.ts";
import { byStart, Stage } from "../../../../model/timeline.ts";
import { formatDuration } from "../../../../model/units.ts";
import { busyNs } from "../../../timing/span-time.ts";
import { buildWork } from "../support/build-cost.ts";
import type { Rule } from "../support/rule.ts";
import { measured, partOf, rewrittenCulprits } from "../support/wording.ts";

const BUDGET_NS = 2e6;

export const slowBuilds: Rule = {
  id: "slow-builds",
  summary: "The builds of a frame take over 2 ms on a GPU",
  needs: ["times", "frames"],
  find(context) {
    const { timeline, origin } = context.capture;
    // The budget is for hardware. A driver that runs on the CPU has a vendor id from Khronos, above those of PCI.
    if ((origin.device?.vendorId ?? 0) > 0xffff) return [];
    const spans = timeline.spans.filter(
      ({ stage, frame, firstUse, recording }) => stage === Stage.build && frame && !firstUse && !recording,
    );
    const frames = groupsOf(spans.sort(byStart), ({ frame }) => frame).map((own) => ({
      frame: own[0].frame,
      ns: busyNs(own),
    }));
    const slow = frames.filter(({ ns }) => ns > BUDGET_NS).sort((a, b) => b.ns - a.ns);
    if (slow.length === 0) return [];
    const [{ frame, ns }] = slow;
    const builds = context.versions
      .filter((build) => build.frame === frame)
      .sort((a, b) => buildWork(b) - buildWork(a));
    return [
      {
        severity: "hint",
        message: `Builds take over ${formatDuration(BUDGET_NS)} in ${partOf(slow.length, frames.length, "timed frames that have any")}. Frame ${frame} is the worst.`,
        objects: rewrittenCulprits(context, builds),
        evidence: [measured("builds of that frame", ns, "ns")],
        fix: "Spread full builds over frames, refit in between, and update distant meshes less often.",
      },
    ];
  },
};
