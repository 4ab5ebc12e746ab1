// Which records of the binding tables the rays reach. A bad record runs no shader that could report the ray's
// end, so this goes by the replay of the sample rather than by recorded hits.

import { NONE } from "../../../../model/common.ts";
import { type BindingTable, hitRecord } from "../../../../model/dispatches.ts";
import { GeometryFlag, InstanceFlag, RayFlag } from "../../../../model/flags.ts";
import { memoize } from "../../../../model/memoize.ts";
import { Outcome, RayKind } from "../../../../model/rays.ts";
import { lacksInputs } from "../../../validation/gaps.ts";
import type { Culprit } from "../../findings.ts";
import type { Context } from "./context.ts";
import { dispatchCulprit, instanceCulprit } from "./wording.ts";

export interface ReachedRecord {
  kind: "hit" | "miss";
  table: BindingTable;
  record: number;
  /** The dispatch, with the launch of the first ray to reach the record. */
  dispatch: Culprit;
  instance?: Culprit;
}

/** With a stride of 0, every index names the first record. */
export function groupAt({ groups, strideBytes }: BindingTable, record: number): number | undefined {
  return groups?.[strideBytes === 0 ? 0 : record];
}

function isOpaque(rayFlags: number, instanceFlags: number, geometryFlags: number): boolean {
  if (rayFlags & (RayFlag.opaque | RayFlag.noOpaque)) return (rayFlags & RayFlag.opaque) !== 0;
  if (instanceFlags & (InstanceFlag.forceOpaque | InstanceFlag.forceNoOpaque))
    return (instanceFlags & InstanceFlag.forceOpaque) !== 0;
  return (geometryFlags & GeometryFlag.opaque) !== 0;
}

async function findRecords(context: Context): Promise<ReachedRecord[]> {
  const reached: ReachedRecord[] = [];
  const seen = context.capture.dispatches.map(() => ({ hit: new Set<number>(), miss: new Set<number>() }));
  const isPartial = lacksInputs(context.capture);
  await context.replay.run({
    sample: context.workload.experiment?.sample,
    async onRays({ rays, results, captured }) {
      const tables = context.capture.dispatches[rays.dispatch].bindingTables;
      if (!tables || !captured) return;
      const { sbtOffset, flags, blas } = await context.instances(captured.tlasBuild);
      const { sequence } = context.capture.dispatches[rays.dispatch];
      // Traversal itself looks in the record for an any-hit or an intersection shader.
      const hasCandidateShader = (row: number): boolean => {
        const instance = results.instance[row];
        const build = context.history.buildAt(blas[instance], sequence) ?? NONE;
        const geometry = context.capture.builds[build]?.geometries[results.geometry[row]];
        if (!geometry) return false;
        return geometry.kind === "aabbs" || !isOpaque(rays.flags[row], flags[instance], geometry.flags);
      };
      for (let row = 0; row < rays.count; row++) {
        const instance = results.instance[row];
        const kind = instance === NONE ? "miss" : "hit";
        const isConfirmed =
          kind === "hit" ? rays.instance[row] === instance : rays.outcome[row] === Outcome.miss;
        const isContradicted =
          rays.outcome[row] === (kind === "hit" ? Outcome.miss : Outcome.hit) ||
          // The ray may have ended on something that the replay does not have.
          (!isConfirmed && (isPartial || rays.instance[row] !== NONE));
        const readsRecord =
          kind === "miss" || !(rays.flags[row] & RayFlag.skipClosestHit) || hasCandidateShader(row);
        if (rays.kind[row] !== RayKind.trace || isContradicted || !readsRecord) continue;
        const record =
          kind === "hit"
            ? hitRecord(rays, row, sbtOffset[instance], results.geometry[row])
            : rays.missIndex[row];
        const table = tables[kind];
        if (!table || seen[rays.dispatch][kind].has(record)) continue;
        seen[rays.dispatch][kind].add(record);
        reached.push({
          kind,
          table,
          record,
          dispatch: { ...dispatchCulprit(context, rays.dispatch), launch: rays.launch[row] },
          instance: kind === "hit" ? instanceCulprit(context, captured, instance) : undefined,
        });
      }
    },
  });
  // A table that is left out altogether runs no shaders.
  return reached.filter(({ table }) => table.address !== 0n && table.sizeBytes > 0);
}

export const reachedRecords = memoize(findRecords);
