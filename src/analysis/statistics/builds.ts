import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { BuildKind, StructureType } from "../../model/structures.ts";
import { builtPrimitiveCount } from "./build-history.ts";

/** The builds of one kind and type in one frame. */
export interface BuildGroup {
  frame?: number;
  type: StructureType;
  kind: BuildKind;
  builds: BuildIndex[];
  /** Triangles and AABBs for BLASes, instances for TLASes. */
  primitiveCount: number;
  /** Absent unless the capture knows it for each build. */
  scratchBytes?: number;
}

/** The work of the captured frames, without the earlier builds whose results they only see. */
export function buildStatistics({ builds, structures }: CaptureTables): BuildGroup[] {
  const groups = new Map<string, BuildGroup>();
  for (const [index, build] of builds.entries()) {
    if (build.beforeTrigger) continue;
    const { frame, kind, scratch } = build;
    const { type } = structures[build.structure];
    const key = [frame, type, kind].join();
    const group = groups.get(key) ?? { frame, type, kind, builds: [], primitiveCount: 0, scratchBytes: 0 };
    groups.set(key, group);
    group.builds.push(index);
    group.primitiveCount += builtPrimitiveCount(build);
    group.scratchBytes =
      scratch && group.scratchBytes !== undefined ? group.scratchBytes + scratch.sizeBytes : undefined;
  }
  return [...groups.values()];
}
