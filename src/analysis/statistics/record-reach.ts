import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, type DispatchIndex, NONE } from "../../model/common.ts";
import { hitRecord } from "../../model/dispatches.ts";
import { RayFlag } from "../../model/flags.ts";
import type { ProgressListener } from "../../model/progress.ts";
import { Outcome, RayKind } from "../../model/rays.ts";
import { dispatchInstances } from "./dispatch-instances.ts";

/** One way in which rays pick hit records. */
export interface Addressing {
  tlas: BuildIndex;
  cullMask: number;
  sbtOffset: number;
  sbtStride: number;
}

/** How many of the recorded rays ended at each record. Ray queries use no table. */
export interface RecordReach {
  hit: Map<number, number>;
  miss: Map<number, number>;
  /** Hits that no shader saw, whose record is not known. */
  unseenHitCount: number;
  /** Hits of rays that do not skip the closest-hit shader. */
  shadedHitCount: number;
  addressings: Addressing[];
}

export async function recordReach(
  capture: Capture,
  dispatch: DispatchIndex,
  onProgress?: ProgressListener,
): Promise<RecordReach> {
  const { rayCount, bindingTables } = capture.dispatches[dispatch];
  const tlases = await dispatchInstances(capture, dispatch);
  const reach: RecordReach = {
    hit: new Map(),
    miss: new Map(),
    unseenHitCount: 0,
    shadedHitCount: 0,
    addressings: [],
  };
  const seen = new Set<number>();
  const count = (kind: "hit" | "miss", wanted: number): void => {
    const record = bindingTables?.[kind]?.strideBytes === 0 ? 0 : wanted;
    reach[kind].set(record, (reach[kind].get(record) ?? 0) + 1);
  };
  for await (const rays of capture.readRays(dispatch)) {
    for (let row = 0; row < rays.count; row++) {
      if (rays.kind[row] === RayKind.query) continue;
      const [sbtOffset, sbtStride] = [rays.sbtOffset[row] & 0xf, rays.sbtStride[row] & 0xf];
      const key = rays.tlas[row] * 2 ** 16 + (rays.cullMask[row] << 8) + (sbtOffset << 4) + sbtStride;
      if (!seen.has(key))
        reach.addressings.push({ tlas: rays.tlas[row], cullMask: rays.cullMask[row], sbtOffset, sbtStride });
      seen.add(key);
      if (rays.outcome[row] === Outcome.miss) count("miss", rays.missIndex[row]);
      if (rays.outcome[row] !== Outcome.hit) continue;
      if (!(rays.flags[row] & RayFlag.skipClosestHit)) reach.shadedHitCount++;
      const offset =
        rays.geometry[row] === NONE ? undefined : tlases.get(rays.tlas[row])?.sbtOffset[rays.instance[row]];
      if (offset === undefined) reach.unseenHitCount++;
      else count("hit", hitRecord(rays, row, offset, rays.geometry[row]));
    }
    onProgress?.(rays.firstRay + rays.count, rayCount);
  }
  return reach;
}
