import { lastAtOrBelow } from "../model/collections.ts";
import { NONE } from "../model/common.ts";
import type { ImageMap } from "./image.ts";
import type { RawVisit } from "./jobs.ts";
import { TAG_MASK } from "./layout.ts";
import type { Visit } from "./results.ts";

/** Names the kernel's steps by the numbers of the trees. `mapOf` takes an instance, or `NONE` for the TLAS. */
export function nameVisits(steps: RawVisit[], mapOf: (instance: number) => ImageMap): Visit[] {
  const visits: Visit[] = [];
  let closest = Number.NaN;
  for (const { instance, reference, hitT } of steps) {
    const { address, nodeBytes, nodeStrideBytes, leafOffsets } = mapOf(instance);
    const offset = reference - (reference & TAG_MASK) - address;
    const place = instance === NONE ? {} : { instance };
    if (offset < nodeBytes) {
      visits.push({ ...place, kind: "node", index: offset / nodeStrideBytes });
      continue;
    }
    const index = lastAtOrBelow(leafOffsets, offset, (start) => start);
    // The later records of a leaf belong to the step that reached it.
    if (leafOffsets[index] === offset) visits.push({ ...place, kind: "leaf", index });
    if (!Object.is(hitT, closest)) visits[visits.length - 1].hitT = hitT;
    closest = hitT;
  }
  return visits;
}
