// Traces the same rays with rayscope, Embree and three-mesh-bvh, and checks that they hit the same things.
// Usage: npm run bench:replay [-- --quick --json --cpu-time]. `--quick` runs the incoherent dragon only.
// `--cpu-time` is for a busy machine. It cannot tell what a second thread gains, and leaves that out.

import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { heading, printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { NONE } from "../src/model/common.ts";
import type { RayBatch } from "../src/model/rays.ts";
import {
  type Clock,
  type Contender,
  embree,
  rayscope,
  type Traced,
  threeMeshBvh,
} from "./replay/contenders.ts";
import { coherentRays, incoherentRays, loadDragon, loadHelmet, type Mesh } from "./replay/inputs.ts";

const { values: options } = parseArgs({
  options: { quick: { type: "boolean" }, json: { type: "boolean" }, "cpu-time": { type: "boolean" } },
});

const CLOCK: Clock = options["cpu-time"] ? "cpu" : "wall";

const TARGETS = { traceVsEmbree: 0.6, traceVsThreeMeshBvh: 7, buildVsThreeMeshBvh: 2, twoThreadsVsOne: 1.7 };
const TRACE_ROUNDS = 7;
// three-mesh-bvh takes seconds for what the others do in a fraction of one.
const SLOW_TRACE_ROUNDS = options.quick ? 1 : 2;
const BUILD_ROUNDS = options.quick ? 2 : 3;
// Neither peer's triangle test is watertight, so a ray through an edge can end elsewhere.
const MAX_DIFFERENT_HITS = 20;
const DISTANCE_TOLERANCE = 1e-4;

const CONTENDERS = {
  rayscope,
  embree,
  threeMeshBvh,
  twoThreads: (mesh: Mesh, clock: Clock) => rayscope(mesh, clock, 2),
};
type Name = keyof typeof CONTENDERS;
const NAMES = (Object.keys(CONTENDERS) as Name[]).filter((name) => CLOCK === "wall" || name !== "twoThreads");
const perContender = <Value>(value: Value): Record<Name, Value> =>
  Object.fromEntries(NAMES.map((name) => [name, value])) as Record<Name, Value>;

// No contender should pay for the garbage of another.
setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");

interface TraceCase {
  mesh: string;
  rays: string;
  hitCount: number;
  megaraysPerSecond: Record<Name, number>;
  /** Rays on which each differs from rayscope on one thread. */
  differentHits: Record<Name, number>;
}

function countDifferences(ours: Traced, theirs: Traced): number {
  return ours.t.filter((t, row) => {
    if (ours.primitive[row] === NONE) return Number.isFinite(theirs.t[row]);
    return (
      ours.primitive[row] !== theirs.primitive[row] &&
      !(Math.abs(theirs.t[row] - t) <= t * DISTANCE_TOLERANCE)
    );
  }).length;
}

/** The contenders take turns, and each is given its best round. */
async function measureTrace(
  contenders: Record<Name, Contender>,
  rays: RayBatch,
): Promise<Omit<TraceCase, "mesh" | "rays">> {
  const megaraysPerSecond = perContender(0);
  const differentHits = perContender(0);
  const reference = await contenders.rayscope.trace(rays);
  for (let round = 0; round < TRACE_ROUNDS; round++) {
    for (const name of NAMES.filter((one) => one !== "threeMeshBvh" || round < SLOW_TRACE_ROUNDS)) {
      collectGarbage();
      const traced = await contenders[name].trace(rays);
      megaraysPerSecond[name] = Math.max(megaraysPerSecond[name], rays.count / traced.seconds / 1e6);
      if (round === 0) differentHits[name] = countDifferences(reference, traced);
    }
  }
  return { hitCount: reference.t.filter(Number.isFinite).length, megaraysPerSecond, differentHits };
}

const builds: { mesh: string; triangleCount: number; seconds: Record<Name, number> }[] = [];
const cases: TraceCase[] = [];

async function measureMesh(mesh: Mesh): Promise<void> {
  const seconds = perContender(Number.POSITIVE_INFINITY);
  const contenders = {} as Record<Name, Contender>;
  for (let round = 0; round < BUILD_ROUNDS; round++) {
    for (const name of NAMES) {
      contenders[name]?.close();
      collectGarbage();
      contenders[name] = await CONTENDERS[name](mesh, CLOCK);
      seconds[name] = Math.min(seconds[name], contenders[name].buildSeconds);
    }
  }
  builds.push({ mesh: mesh.name, triangleCount: mesh.indices.length / 3, seconds });
  const kinds = { incoherent: incoherentRays, ...(!options.quick && { coherent: coherentRays }) };
  for (const [rays, makeRays] of Object.entries(kinds)) {
    printNote(`tracing ${rays} rays at the ${mesh.name}`);
    cases.push({ mesh: mesh.name, rays, ...(await measureTrace(contenders, makeRays(mesh))) });
  }
  for (const name of NAMES) contenders[name].close();
}

await measureMesh(loadDragon());
if (!options.quick) {
  const helmet = await loadHelmet();
  if (helmet) await measureMesh(helmet);
  else printNote("the Flight Helmet is not in ../shared/samples/meshes, and is left out");
}

const speeds = cases[0].megaraysPerSecond;
const ratios = {
  traceVsEmbree: speeds.rayscope / speeds.embree,
  traceVsThreeMeshBvh: speeds.rayscope / speeds.threeMeshBvh,
  buildVsThreeMeshBvh: builds[0].seconds.threeMeshBvh / builds[0].seconds.rayscope,
  ...(CLOCK === "wall" && { twoThreadsVsOne: speeds.twoThreads / speeds.rayscope }),
};
const maxDifferent = (row: TraceCase): number => Math.max(...Object.values(row.differentHits));
const hitsEqual = cases.every(
  (row) => !row.differentHits.twoThreads && maxDifferent(row) <= MAX_DIFFERENT_HITS,
);

if (options.json) {
  printJson({ ...ratios, clock: CLOCK, hitsEqual, builds, cases });
} else {
  const figures = <Row>(names: Name[], of: (row: Row) => Record<Name, number>) =>
    names.map((name) => ({
      title: name,
      align: "right" as const,
      cell: (row: Row) => of(row)[name].toFixed(2),
    }));
  printLines([
    heading("Trace", "million rays a second"),
    ...table(cases, [
      { title: "mesh", cell: ({ mesh }) => mesh },
      { title: "rays", cell: ({ rays }) => rays },
      ...figures<TraceCase>(NAMES, (row) => row.megaraysPerSecond),
      { title: "hits", align: "right", cell: ({ hitCount }) => String(hitCount) },
      { title: "different", align: "right", cell: (row) => String(maxDifferent(row)) },
    ]),
    heading("Build", "seconds"),
    ...table(builds, [
      { title: "mesh", cell: ({ mesh }) => mesh },
      ...figures<(typeof builds)[number]>(NAMES.slice(0, 3), (row) => row.seconds),
    ]),
    heading("Incoherent dragon", "higher is better"),
    ...table(Object.keys(ratios) as (keyof typeof TARGETS)[], [
      { title: "ratio", cell: (name) => name },
      { title: "measured", align: "right", cell: (name) => ratios[name].toFixed(2) },
      { title: "target", align: "right", cell: (name) => TARGETS[name].toFixed(2) },
      { title: "", cell: (name) => (ratios[name] < TARGETS[name] ? "missed" : "met") },
    ]),
  ]);
}
if (!hitsEqual) {
  printNote("the contenders' hits differ");
  process.exitCode = 1;
}
