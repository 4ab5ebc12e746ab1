import { RayFlag } from "../../../../model/flags.ts";
import { RayKind } from "../../../../model/rays.ts";
import { pipelineRayFlags } from "../../../../replay/batches.ts";
import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

/** Of each set, a ray may have one at most. */
const EXCLUSIVE = [
  RayFlag.opaque | RayFlag.noOpaque | RayFlag.cullOpaque | RayFlag.cullNoOpaque,
  RayFlag.skipTriangles | RayFlag.cullBackFacing | RayFlag.cullFrontFacing,
  RayFlag.skipTriangles | RayFlag.skipAabbs,
];

function conflicts(flags: number): boolean {
  return EXCLUSIVE.some((set) => (flags & set & ((flags & set) - 1)) !== 0);
}

export const conflictingRayFlags: Rule = {
  id: "conflicting-ray-flags",
  summary: "A ray's flags contradict each other or its pipeline's",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "error",
        fault: "the flags exclude each other, or with the pipeline's skip both triangles and boxes",
        fix: "Use at most one opacity flag, at most one face-culling flag, and skip at most one kind of primitive (VUIDs 06552 to 06554, 06892 and 06893).",
      },
      (batch, tally) => {
        const added = pipelineRayFlags(context.capture, batch.dispatch);
        const bothSkips = RayFlag.skipTriangles | RayFlag.skipAabbs;
        let sound = -1;
        for (let row = 0; row < batch.count; row++) {
          const flags = batch.flags[row];
          if (flags === sound) continue;
          const clashes = ((flags | added) & bothSkips) === bothSkips;
          // A pipeline's flags apply to its trace calls, not to the queries in its shaders.
          if (conflicts(flags) || (clashes && batch.kind[row] !== RayKind.query)) tally.note(batch, row);
          else if (!clashes) sound = flags;
        }
      },
    ),
};
