import type { Capture } from "../../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { memoize } from "../../model/memoize.ts";
import type { Instances } from "../../model/structures.ts";
import { RecentCache } from "../../replay/recent-cache.ts";

/** About 40 MB. Beyond it, the last TLAS alone is kept. */
const KEPT_INSTANCES = 2 ** 19;

const recentTlases = memoize((_: Capture) => new RecentCache<BuildIndex, Promise<Instances>>(KEPT_INSTANCES));

/** The instances of each TLAS that a dispatch traces. Many dispatches share a TLAS, which is then read once. */
export async function dispatchInstances(
  capture: Capture,
  dispatch: DispatchIndex,
): Promise<Map<BuildIndex, Instances>> {
  const tlases = new Map<BuildIndex, Instances>();
  for (const build of capture.dispatches[dispatch].tlasBuilds.filter((one) => capture.builds[one])) {
    const weight = capture.builds[build].instanceCount + 1;
    tlases.set(build, await recentTlases(capture).get(build, weight, () => capture.readInstances(build)));
  }
  return tlases;
}
