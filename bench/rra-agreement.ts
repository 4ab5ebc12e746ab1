// Compares a capture with what AMD's loader reports of its export. docs/rra.md describes the report.

import { addTreeStatistics, sceneStatistics } from "../src/analysis/statistics/index.ts";
import type { Capture } from "../src/model/capture.ts";
import { NONE } from "../src/model/common.ts";
import { launchCoordinates, sampledSize } from "../src/model/dispatches.ts";
import { Outcome } from "../src/model/rays.ts";
import { PrimitiveCoordinates } from "../src/model/tree.ts";
import type { CaptureReplay } from "../src/replay/index.ts";

type Numbers = (number | null)[];
type ListedRay = [launch: number, tlas: string, flags: number, mask: number, line: Numbers, ...hit: number[]];

export interface LoaderReport {
  device: string;
  missingBlas: number;
  tlas: {
    address: string;
    bounds?: Numbers;
    instanceList?: (Record<"index" | "blas" | "mask" | "id" | "hitGroup" | "flags", number> & {
      transform: Numbers;
    })[];
  }[];
  blas: {
    uniqueTriangles?: number;
    procedural?: number;
    bounds?: Numbers;
    triangles?: [number, number, Numbers][];
  }[];
  dispatches: (Record<
    "rays" | "closestHit" | "miss" | "anyHit" | "intersection" | "loopIterations",
    number
  > & {
    size: number[];
    errors: boolean;
    marker: string;
    rayList?: ListedRay[];
  })[];
}

/** Counts what was compared, and keeps what differed. */
export class Agreement {
  readonly counts: Record<string, number> = {};
  readonly differences: string[] = [];

  expect(kind: string, where: string, theirs: unknown, ours: unknown): void {
    const text = (value: unknown): string =>
      JSON.stringify(value, (_key, item) =>
        typeof item === "number" && item % 1 !== 0 ? Math.fround(item) : item,
      );
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    if (text(theirs) !== text(ours)) this.differences.push(`${where}: ${text(theirs)} against ${text(ours)}`);
  }
}

/** The loader prints nine digits, which name a 32-bit float exactly. */
const floats = (values: Iterable<number | null> = []): Numbers =>
  Array.from(values, (value) => (value === null ? null : Math.fround(value)));

/** Pairing turns triangles, and the loader does not turn them back. */
function unturned(corners: Numbers): string {
  return [0, 3, 6].map((at) => [...corners.slice(at), ...corners.slice(0, at)].join()).sort()[0];
}

async function compareStructures(
  capture: Capture,
  replay: CaptureReplay,
  report: LoaderReport,
  agreement: Agreement,
): Promise<void> {
  const scene = await sceneStatistics(capture);
  await addTreeStatistics(capture, scene, (build) => replay.tree(build));
  agreement.expect("counts", "TLASes", report.tlas.length, scene.tlases.length);
  for (const [index, { name, build, triangleCount, aabbCount, tree }] of scene.blases.entries()) {
    const { uniqueTriangles = 0, procedural = 0, bounds, triangles = [] } = report.blas[index];
    if (!tree?.bounds) continue;
    agreement.expect(
      "counts",
      name,
      [uniqueTriangles, procedural],
      [triangleCount, aabbCount && tree.itemCount],
    );
    agreement.expect("bounds", name, floats(bounds), floats(tree.bounds));
    // The loader gives the second triangle of an eight-wide pair the geometry of the first.
    const { values } = new PrimitiveCoordinates(await capture.readGeometry(build));
    if (aabbCount > 0) continue;
    agreement.expect("counts", `${name}, triangles in leaves`, triangles.length, tree.itemCount);
    for (const [geometry, primitive, corners] of triangles) {
      const theirs = unturned(floats(corners));
      const candidates = (tree.width === 8 ? values : [values[geometry]]).map((all) =>
        unturned(floats(all.subarray(primitive * 9, primitive * 9 + 9))),
      );
      agreement.expect("triangles", `${name} ${geometry}/${primitive}`, candidates.includes(theirs), true);
    }
  }
  for (const [position, { name, build, tree }] of scene.tlases.entries()) {
    const { bounds, instanceList = [] } = report.tlas[position];
    const ours = await capture.readInstances(build);
    agreement.expect("bounds", name, floats(bounds), floats(tree?.bounds));
    agreement.expect("counts", `${name}, instances in leaves`, instanceList.length, tree?.itemCount);
    for (const { index, blas, mask, id, hitGroup, flags, transform } of instanceList) {
      // The loader links no instance with mask 0 to its BLAS.
      const ourBlas =
        mask === 0 ? blas : scene.blases.findIndex(({ structure }) => structure === ours.blas[index]) + 1;
      agreement.expect(
        "instances",
        `${name} ${index}`,
        [blas, mask, id, hitGroup, flags, floats(transform)],
        [
          ourBlas,
          ours.mask[index],
          ours.customIndex[index],
          ours.sbtOffset[index],
          ours.flags[index],
          floats(ours.transform.subarray(index * 12, index * 12 + 12)),
        ],
      );
    }
  }
}

async function compareRays(
  capture: Capture,
  replay: CaptureReplay,
  report: LoaderReport,
  agreement: Agreement,
): Promise<void> {
  const { tlases } = await sceneStatistics(capture);
  const addresses = new Map(
    tlases.map(({ structure }, position) => [structure, report.tlas[position].address]),
  );
  agreement.expect("counts", "dispatches", report.dispatches.length, capture.dispatches.length);
  for (const [index, dispatch] of capture.dispatches.entries()) {
    const { size, errors, marker, rayList = [], ...totals } = report.dispatches[index];
    const storedSize = sampledSize(dispatch.size, dispatch.resolutionScale);
    const nextOfLaunch = new Map<number, number>();
    for (let at = rayList.length - 1; at >= 0; at--) nextOfLaunch.set(rayList[at][0], at);
    let [closestHit, loopIterations] = [0, 0];
    for await (const rays of replay.countedRays(index)) {
      for (let row = 0; row < rays.count; row++) {
        const [x, y, z] = launchCoordinates(dispatch.size, rays.launch[row]).map(
          (at) => at / dispatch.resolutionScale,
        );
        const launch = x + storedSize[0] * (y + storedSize[1] * z);
        const at = nextOfLaunch.get(launch) ?? -1;
        nextOfLaunch.set(launch, at + 1);
        const [, tlas, flags, mask, line, instance, geometry, primitive, t] = rayList[at] ?? [];
        const isHit = rays.primitive[row] !== NONE;
        const vector = (values: Float32Array): Float32Array => values.subarray(row * 3, row * 3 + 3);
        agreement.expect(
          "rays",
          `dispatch ${index}, ray ${rays.firstRay + row}`,
          [tlas, flags, mask, floats(line), t === -1 ? [] : [instance, geometry, primitive, ...floats([t])]],
          [
            addresses.get(capture.builds[rays.tlas[row]]?.structure) ?? "0x0",
            rays.flags[row],
            rays.cullMask[row],
            floats([...vector(rays.origin), rays.tMin[row], ...vector(rays.direction), rays.tMax[row]]),
            isHit ? [rays.instance[row], rays.geometry[row], rays.primitive[row], rays.t[row]] : [],
          ],
        );
        closestHit += Number(isHit);
        if (isHit || rays.outcome[row] === Outcome.miss) loopIterations += rays.iterations?.[row] ?? 0;
      }
    }
    agreement.expect(
      "counts",
      `dispatch ${index}`,
      [
        size,
        errors,
        marker,
        totals.rays,
        totals.closestHit,
        totals.miss,
        totals.anyHit,
        totals.intersection,
        totals.loopIterations,
      ],
      [
        storedSize,
        false,
        dispatch.label ?? "",
        dispatch.rayCount,
        closestHit,
        dispatch.missCount,
        dispatch.anyHitCount,
        dispatch.intersectionCount,
        loopIterations,
      ],
    );
  }
}

export async function compareWithLoader(
  capture: Capture,
  replay: CaptureReplay,
  report: LoaderReport,
): Promise<Agreement> {
  const agreement = new Agreement();
  await compareStructures(capture, replay, report, agreement);
  await compareRays(capture, replay, report, agreement);
  return agreement;
}
