import type { Capture } from "../../model/capture.ts";
import { type DispatchIndex, NONE, type StructureIndex } from "../../model/common.ts";
import { hitRecord } from "../../model/dispatches.ts";
import { BuildHistory } from "../../model/scene.ts";
import { dispatchInstances } from "./dispatch-instances.ts";
import type { Addressing } from "./record-reach.ts";

export interface RecordUsers {
  instanceCount: number;
  blases: Set<StructureIndex>;
}

/** Per hit record, what rays of the dispatch would run it on, whether or not any hit. */
export async function recordUsers(
  capture: Capture,
  dispatch: DispatchIndex,
  addressings: readonly Addressing[],
): Promise<Map<number, RecordUsers>> {
  const { sequence, bindingTables } = capture.dispatches[dispatch];
  const history = new BuildHistory(capture);
  const users = new Map<number, RecordUsers>();
  for (const [tlas, instances] of await dispatchInstances(capture, dispatch)) {
    const ways = addressings.filter((way) => way.tlas === tlas);
    const rays = { sbtOffset: ways.map((way) => way.sbtOffset), sbtStride: ways.map((way) => way.sbtStride) };
    for (const [instance, blas] of instances.blas.entries()) {
      const build = blas === NONE ? undefined : history.buildAt(blas, sequence);
      const records = new Set<number>();
      for (const [way, { cullMask }] of ways.entries()) {
        if (build === undefined || !(cullMask & instances.mask[instance])) continue;
        for (const geometry of capture.builds[build].geometries.keys())
          records.add(
            bindingTables?.hit?.strideBytes === 0
              ? 0
              : hitRecord(rays, way, instances.sbtOffset[instance], geometry),
          );
      }
      for (const record of records) {
        const own = users.get(record) ?? { instanceCount: 0, blases: new Set() };
        own.instanceCount++;
        own.blases.add(blas);
        users.set(record, own);
      }
    }
  }
  return users;
}
