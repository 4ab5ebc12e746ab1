// The order of a TLAS's instances breaks ties in its modelled tree, and so moves work between objects. Many engines
// list them in another order on each run, so a baseline is replayed in the order of the capture that is held to it.

import type { Capture } from "../../model/capture.ts";
import { groupBy } from "../../model/collections.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import type { RayBatch } from "../../model/rays.ts";
import { residentBuilds } from "../../model/scene.ts";
import { transformHash } from "../../model/space.ts";
import { allocateInstances, type Instances } from "../../model/structures.ts";

const tracedTlases = ({ dispatches }: Capture): BuildIndex[] => [
  ...new Set(dispatches.flatMap(({ tlasBuilds }) => tlasBuilds)),
];

/** What tells an instance from others in any run: its object and its transform. */
async function instanceKeys(capture: Capture, tlas: BuildIndex): Promise<string[]> {
  const objects = new Map(
    residentBuilds(capture).map((build) => {
      const { structure, contentHash } = capture.builds[build];
      return [structure, capture.structures[structure].name || contentHash];
    }),
  );
  const { blas, transform } = await capture.readInstances(tlas);
  return Array.from(blas, (structure, at) => `${transformHash(transform, at)} ${objects.get(structure)}`);
}

/** The new place of each instance. Those that `wanted` lacks keep theirs. Absent where none moves. */
function placesFor(keys: readonly string[], wanted: readonly string[]): Uint32Array | undefined {
  const ranks = groupBy([...wanted.keys()].reverse(), (rank) => wanted[rank]);
  const rankOf = keys.map((key) => ranks.get(key)?.pop() ?? -1);
  const shared = [...keys.keys()].filter((at) => rankOf[at] >= 0);
  const places = Uint32Array.from(keys.keys());
  for (const [turn, at] of shared.toSorted((a, b) => rankOf[a] - rankOf[b]).entries())
    places[at] = shared[turn];
  return places.some((place, at) => place !== at) ? places : undefined;
}

function movedInstances(instances: Instances, places: Uint32Array): Instances {
  const moved = allocateInstances(instances.count);
  for (const [at, place] of places.entries()) {
    moved.transform.set(instances.transform.subarray(at * 12, at * 12 + 12), place * 12);
    moved.blasAddress[place] = instances.blasAddress[at];
    for (const column of ["customIndex", "mask", "sbtOffset", "flags", "blas"] as const)
      moved[column][place] = instances[column][at];
  }
  return moved;
}

/** The baseline with its instances in the order of the capture's; itself where they are, or where its trees are a driver's. */
export async function inOrderOf(capture: Capture, baseline: Capture): Promise<Capture> {
  // A refit has the instances of the build that it started from.
  const originOf = (build: BuildIndex): BuildIndex => baseline.builds[build]?.base ?? build;
  const orders = new Map<BuildIndex, Uint32Array>();
  const wanted = tracedTlases(capture);
  for (const [turn, tlas] of tracedTlases(baseline).slice(0, wanted.length).entries()) {
    if (baseline.builds[tlas].hasTree || orders.has(originOf(tlas))) continue;
    const places = placesFor(await instanceKeys(baseline, tlas), await instanceKeys(capture, wanted[turn]));
    if (places) orders.set(originOf(tlas), places);
  }
  if (orders.size === 0) return baseline;
  return {
    ...baseline,
    async readInstances(build) {
      const instances = await baseline.readInstances(build);
      const places = orders.get(originOf(build));
      return places?.length === instances.count ? movedInstances(instances, places) : instances;
    },
    async *readRays(dispatch: DispatchIndex): AsyncIterable<RayBatch> {
      for await (const rays of baseline.readRays(dispatch)) {
        const moved = (instances: Uint32Array): Uint32Array =>
          instances.map((at, row) => orders.get(originOf(rays.tlas[row]))?.[at] ?? at);
        const { instance, innerInstance } = rays;
        yield {
          ...rays,
          instance: moved(instance),
          ...(innerInstance && { innerInstance: moved(innerInstance) }),
        };
      }
    },
  };
}
