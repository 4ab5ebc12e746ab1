import { sumOf } from "../../../../model/collections.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import { Activity } from "../../../../model/shader-times.ts";
import { isTimed, ticksOf } from "../../../../model/time-sums.ts";
import { TimedPass } from "../../../profile/timed-pass.ts";
import { type RayFault, watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";
import { weightsIn } from "../support/shader-times.ts";

/** Rays are looked up in a table of the latest ones, so a repeat is seen only within a batch. */
const TABLE_BITS = 16;
const VECTORS = ["origin", "direction"] as const;
const SCALARS = ["launch", "tMin", "tMax", "flags", "cullMask", "tlas", "sbtOffset", "missIndex"] as const;
/** The shader that traces a ray may go on without it. */
const RAY_ACTIVITIES = [Activity.traversal, Activity.shader, Activity.inner];

function isSameRay(batch: RayBatch, a: number, b: number): boolean {
  return (
    SCALARS.every((name) => batch[name][a] === batch[name][b]) &&
    VECTORS.every((name) =>
      [0, 1, 2].every((axis) => batch[name][a * 3 + axis] === batch[name][b * 3 + axis]),
    )
  );
}

export const repeatedRays: Rule = {
  id: "repeated-rays",
  summary: "A launch traces the very same ray more than once",
  needs: ["rays"],
  watch(context) {
    const latest = new Int32Array(2 ** TABLE_BITS);
    const fault: RayFault = {
      severity: "hint",
      fault: "the launch has already traced the very same ray",
      fix: "Trace it once and keep the result. Look for a loop that goes on after a miss, or samples whose random seed does not advance.",
      minShare: 0.05,
    };
    const ticks = context.capture.dispatches.map(() => 0);
    const { add, finish } = watchFor(context, fault, (batch, tally) => {
      const { launch, direction, origin } = batch;
      const [directionBits, originBits] = [direction, origin].map(
        (floats) => new Int32Array(floats.buffer, floats.byteOffset, floats.length),
      );
      latest.fill(-1);
      for (let row = 0, at = 0; row < batch.count; row++, at += 3) {
        const mixed = Math.imul(launch[row] ^ originBits[at], 0x9e3779b1) ^ directionBits[at];
        const slot = Math.imul(mixed, 0x85ebca6b) >>> (32 - TABLE_BITS);
        const earlier = latest[slot];
        latest[slot] = row;
        if (earlier < 0 || launch[earlier] !== launch[row] || !isSameRay(batch, earlier, row)) continue;
        tally.note(batch, row);
        if (isTimed(batch))
          for (const activity of RAY_ACTIVITIES) ticks[batch.dispatch] += ticksOf(batch, row, activity);
      }
    });
    return {
      add,
      async finish() {
        const share = sumOf(ticks.entries(), ([dispatch, spent]) => {
          const pass = spent > 0 ? TimedPass.of(context.capture, dispatch) : undefined;
          return pass?.hasTraversal ? (spent / pass.totalTicks) * weightsIn(context)[dispatch] : 0;
        });
        const saving = share > 0 ? ({ resource: "time", share, provenance: "modelled" } as const) : undefined;
        return (await finish()).map((found) => ({ ...found, saving }));
      },
    };
  },
};
