import type { Capture } from "../../model/capture.ts";
import type { StructureIndex } from "../../model/common.ts";

/**
 * Direct3D has no call that ends a structure's life, so vkd3d-proton keeps a generic handle until its whole buffer
 * goes. Such a structure is known to live only where the captured frames trace it, or write it again.
 */
export async function releasedStructures(capture: Capture): Promise<Set<StructureIndex>> {
  const { structures, builds, dispatches } = capture;
  const released = new Set([...structures.keys()].filter((index) => structures[index].generic));
  if (released.size === 0) return released;
  const written = new Set<StructureIndex>();
  for (const { structure, kind, beforeTrigger } of builds) {
    if (!beforeTrigger && (kind === "update" || written.has(structure))) released.delete(structure);
    written.add(structure);
  }
  const traced = new Set(dispatches.flatMap(({ tlasBuilds }) => tlasBuilds));
  for (const [index, { structure, beforeTrigger }] of builds.entries()) {
    const isInUse = traced.has(index) || traced.size === 0 || !beforeTrigger;
    if (structures[structure].type !== "tlas" || !isInUse) continue;
    released.delete(structure);
    for (const blas of (await capture.readInstances(index)).blas) released.delete(blas);
  }
  return released;
}
