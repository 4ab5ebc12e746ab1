import { RayFlag } from "../../../../model/flags.ts";
import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

const CULLS = RayFlag.cullBackFacing | RayFlag.cullFrontFacing;

export const faceCulling: Rule = {
  id: "face-culling",
  summary: "Rays cull faces, which slows traversal on some GPUs",
  needs: ["rays"],
  vendors: ["nvidia"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "hint",
        fault: "faces are culled, which in ray tracing saves nothing: a culled hit cannot shorten the ray",
        fix: "Cull faces only where the picture needs it.",
        minShare: 0.1,
      },
      (batch, tally) => {
        for (let row = 0; row < batch.count; row++) if (batch.flags[row] & CULLS) tally.note(batch, row);
      },
    ),
};
