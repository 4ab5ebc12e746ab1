// Traces the same rays with rayscope, Embree and three-mesh-bvh, and checks that they hit the same things.
// Usage: npm run bench:replay [-- --scene LEVEL.glb --quick --rounds N --json --cpu-time]. `--scene` adds a two-level scene.
// `--quick` leaves out three-mesh-bvh and most repeats. `--cpu-time` is for a busy machine: it cannot tell
// what a second thread gains, and leaves that out.

import { setTimeout } from "node:timers/promises";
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
import {
  type BenchScene,
  bounceRays,
  coherentRays,
  incoherentRays,
  loadDragon,
  loadHelmet,
  loadScene,
  primaryRays,
} from "./replay/inputs.ts";
import { createReferee, type Referee } from "./replay/referee.ts";

const { values: options } = parseArgs({
  options: {
    scene: { type: "string", multiple: true, default: [] },
    quick: { type: "boolean" },
    rounds: { type: "string" },
    json: { type: "boolean" },
    "cpu-time": { type: "boolean" },
  },
});

const CLOCK: Clock = options["cpu-time"] ? "cpu" : "wall";

/** Of Embree's rate on one thread, and of the factor by which a second thread raises that. */
const TARGETS = { rate: 0.8, incoherentDragonRate: 1, secondThread: 0.9 };
// On a shared host the same round can take twice as long, and two cores are rarely undisturbed together.
const TRACE_ROUNDS = Number(options.rounds ?? (options.quick ? 4 : 45));
// three-mesh-bvh takes seconds for what the others do in a fraction of one.
const SLOW_TRACE_ROUNDS = 2;
const BUILD_ROUNDS = options.quick ? 1 : 3;
// Neither peer's triangle test is watertight, so a ray through an edge can end elsewhere.
const MAX_WRONG_HITS_OF_PEER = 20;
const DISTANCE_TOLERANCE = 1e-4;

const CONTENDERS = {
  rayscope,
  embree,
  "three-mesh-bvh": threeMeshBvh,
  "rayscope ×2": (scene: BenchScene, clock: Clock) => rayscope(scene, clock, 2),
  "embree ×2": (scene: BenchScene, clock: Clock) => embree(scene, clock, 2),
};
type Name = keyof typeof CONTENDERS;
type Figures = Partial<Record<Name, number>>;

const NAMES = (Object.keys(CONTENDERS) as Name[]).filter((name) =>
  name === "three-mesh-bvh" ? !options.quick : CLOCK === "wall" || !name.endsWith("×2"),
);

setFlagsFromString("--expose-gc");
const gc: () => void = runInNewContext("gc");

/** No contender should pay for the garbage of another, which background threads go on freeing for a moment. */
async function collectGarbage(): Promise<void> {
  gc();
  await setTimeout(100);
}

interface TraceCase {
  scene: string;
  rays: string;
  hitCount: number;
  megaraysPerSecond: Figures;
  /** Rays on which each differs from rayscope on one thread. */
  differentHits: Figures;
  /** Those of all such rays on which rounding does not explain its hit. */
  wrongHits: Figures;
}

const builds: { scene: string; seconds: Figures }[] = [];
const cases: TraceCase[] = [];

function differentRows(ours: Traced, theirs: Traced): number[] {
  return [...ours.t.keys()].filter((row) => {
    const t = ours.t[row];
    if (ours.primitive[row] === NONE) return Number.isFinite(theirs.t[row]);
    return (
      ours.primitive[row] !== theirs.primitive[row] &&
      !(Math.abs(theirs.t[row] - t) <= t * DISTANCE_TOLERANCE)
    );
  });
}

function compareHits(
  referee: Referee,
  rays: RayBatch,
  hits: Map<Name, Traced>,
): Pick<TraceCase, "differentHits" | "wrongHits"> {
  const differentHits: Figures = {};
  const wrongHits: Figures = {};
  const disputed = new Set<number>();
  for (const [name, traced] of hits) {
    const rows = differentRows(hits.get("rayscope") as Traced, traced);
    differentHits[name] = rows.length;
    for (const row of rows) disputed.add(row);
  }
  const rulings = [...disputed].map((row) => ({ row, ...referee(rays, row) }));
  for (const [name, { t }] of hits)
    wrongHits[name] = rulings.filter(({ row, allows }) => !allows(t[row])).length;
  return { differentHits, wrongHits };
}

async function buildAll(scene: BenchScene): Promise<Map<Name, Contender>> {
  const seconds: Figures = {};
  const contenders = new Map<Name, Contender>();
  for (let round = 0; round < BUILD_ROUNDS; round++) {
    // three-mesh-bvh has no instances.
    for (const name of NAMES.filter((one) => one !== "three-mesh-bvh" || !scene.placements)) {
      contenders.get(name)?.close();
      await collectGarbage();
      const contender = await CONTENDERS[name](scene, CLOCK);
      contenders.set(name, contender);
      seconds[name] = Math.min(seconds[name] ?? Number.POSITIVE_INFINITY, contender.buildSeconds);
    }
  }
  builds.push({ scene: scene.name, seconds });
  return contenders;
}

async function measureScene(scene: BenchScene): Promise<void> {
  const contenders = await buildAll(scene);
  const referee = createReferee(scene);
  /** The contenders take turns, and each is given its best round. Returns rayscope's hits. */
  const measure = async (kind: string, rays: RayBatch): Promise<Traced> => {
    printNote(`tracing ${kind} rays in the ${scene.name}`);
    const megaraysPerSecond: Figures = {};
    const reference = await (contenders.get("rayscope") as Contender).trace(rays);
    const hits = new Map<Name, Traced>([["rayscope", reference]]);
    for (let round = 0; round < TRACE_ROUNDS; round++) {
      for (const [name, contender] of contenders) {
        if (name === "three-mesh-bvh" && round >= SLOW_TRACE_ROUNDS) continue;
        await collectGarbage();
        const traced = await contender.trace(rays);
        megaraysPerSecond[name] = Math.max(megaraysPerSecond[name] ?? 0, rays.count / traced.seconds / 1e6);
        if (!hits.has(name)) hits.set(name, traced);
      }
    }
    const hitCount = reference.t.filter(Number.isFinite).length;
    cases.push({
      scene: scene.name,
      rays: kind,
      hitCount,
      megaraysPerSecond,
      ...compareHits(referee, rays, hits),
    });
    return reference;
  };
  if (scene.placements) {
    const primary = primaryRays(scene);
    await measure("bounce", bounceRays(primary, (await measure("primary", primary)).t));
  } else {
    await measure("incoherent", incoherentRays(scene));
    await measure("coherent", coherentRays(scene));
  }
  for (const contender of contenders.values()) contender.close();
}

await measureScene({ name: "dragon", meshes: [loadDragon()] });
const helmet = await loadHelmet();
if (helmet) await measureScene({ name: "helmet", meshes: [helmet] });
else printNote("the Flight Helmet is not in ../shared/samples/meshes, and is left out");
for (const path of options.scene) await measureScene(await loadScene(path));

const rows = cases.map((row) => {
  const ratio = (ours: Name, theirs: Name): number =>
    (row.megaraysPerSecond[ours] ?? Number.NaN) / (row.megaraysPerSecond[theirs] ?? Number.NaN);
  const rateVsEmbree = ratio("rayscope", "embree");
  const secondThreadVsEmbree = ratio("rayscope ×2", "rayscope") / ratio("embree ×2", "embree");
  const missed = [
    rateVsEmbree <
      (row.scene === "dragon" && row.rays === "incoherent" ? TARGETS.incoherentDragonRate : TARGETS.rate) &&
      "rate",
    secondThreadVsEmbree < TARGETS.secondThread && "second thread",
  ].filter(Boolean);
  return { ...row, rateVsEmbree, secondThreadVsEmbree, missed };
});
const highest = (figures: Figures): number => Math.max(...Object.values(figures));
const hitsEqual = rows.every(
  ({ differentHits, wrongHits }) =>
    !differentHits["rayscope ×2"] && !wrongHits.rayscope && highest(wrongHits) <= MAX_WRONG_HITS_OF_PEER,
);

if (options.json) {
  printJson({ clock: CLOCK, hitsEqual, builds, cases: rows });
} else {
  const column = <Row>(title: string, of: (row: Row) => number | undefined, digits = 2) => ({
    title,
    align: "right" as const,
    cell: (row: Row) => (Number.isFinite(of(row)) ? (of(row) as number).toFixed(digits) : ""),
  });
  type Row = (typeof rows)[number];
  const title = { title: "", cell: ({ scene, rays }: Row) => `${scene}, ${rays}` };
  printLines([
    heading("Trace", "million rays a second"),
    ...table(rows, [
      title,
      ...NAMES.map((name) => column<Row>(name, (row) => row.megaraysPerSecond[name])),
      column<Row>("hits", (row) => row.hitCount, 0),
      column<Row>("different", (row) => highest(row.differentHits), 0),
      column<Row>("rayscope wrong", (row) => row.wrongHits.rayscope, 0),
      column<Row>("embree wrong", (row) => row.wrongHits.embree, 0),
    ]),
    heading("Build", "seconds"),
    ...table(builds, [
      { title: "", cell: ({ scene }) => scene },
      ...NAMES.filter((name) => !name.endsWith("×2")).map((name) =>
        column<(typeof builds)[number]>(name, (row) => row.seconds[name]),
      ),
    ]),
    heading("Against Embree", "higher is better"),
    ...table(rows, [
      title,
      column<Row>("rate", (row) => row.rateVsEmbree),
      column<Row>("second thread", (row) => row.secondThreadVsEmbree),
      { title: "targets missed", cell: ({ missed }) => missed.join(", ") },
    ]),
  ]);
}
if (!hitsEqual) printNote("the contenders' hits differ");
if (!hitsEqual || rows.some(({ missed }) => missed.length > 0)) process.exitCode = 1;
