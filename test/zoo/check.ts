// Compares a capture with the known answers of a case.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { fromRoot } from "../../scripts/paths.ts";
import { RULES } from "../../src/analysis/advisor/rules/index.ts";
import { check } from "../../src/library/check.ts";
import { NONE } from "../../src/model/common.ts";
import { launchCoordinates, launchCount } from "../../src/model/dispatches.ts";
import { RayFlag } from "../../src/model/flags.ts";
import { OUTCOME_NAMES, RayKind } from "../../src/model/rays.ts";
import { sitesOf } from "../../src/model/sites.ts";
import { triangleCorners } from "../../src/model/structures.ts";

const WALL_EDGE_X = 2;
const INSTANCE_SPACING = 100;

const SHADOWED = "9.000";

const wallAt = (z) => [2, -2, z, 2, 62, z, -62, -2, z];
// Adding 0 turns -0 into 0.
const numbers = (values) => Array.from(values, (value) => value + 0);
const present = (value) => (value === NONE ? undefined : value);

async function readRays(capture, dispatch) {
  const rays = [];
  for await (const batch of capture.readRays(dispatch)) {
    for (let row = 0; row < batch.count; row++) {
      const build = capture.builds[batch.tlas[row]];
      const triple = (column) => numbers(column.subarray(row * 3, row * 3 + 3));
      rays.push({
        launch: batch.launch[row],
        parentLaunch: rays[batch.parent[row]]?.launch,
        kind: batch.kind[row],
        tlas: build && capture.structures[build.structure].name,
        ray: [...triple(batch.origin), batch.tMin[row], ...triple(batch.direction), batch.tMax[row]],
        flags: batch.flags[row],
        cullMask: batch.cullMask[row],
        outcome: OUTCOME_NAMES[batch.outcome[row]],
        t: batch.t[row].toFixed(3),
        hit: [batch.instance[row], batch.geometry[row], batch.primitive[row]].map(present),
      });
    }
  }
  return rays.sort((a, b) => a.launch - b.launch);
}

function knownRays(
  {
    size,
    tracingSize = size,
    first = [0, 0, 0],
    queries,
    onHit,
    shadow,
    ignoresZ,
    missesAll,
    flags = RayFlag.opaque,
    ...scene
  },
  layers,
) {
  const rays = [];
  for (let index = 0; index < launchCount(tracingSize); index++) {
    const [x, y, layer] = launchCoordinates(tracingSize, index);
    const launch = x + size[0] * (y + size[1] * layer);
    const z = ignoresZ ? 0 : layer;
    if (x < first[0] || y < first[1] || z < first[2]) continue;
    const hits = x < WALL_EDGE_X && !missesAll;
    const rayAt = ({ tlas, depth }, kind, parentLaunch) => ({
      launch,
      parentLaunch,
      kind,
      tlas,
      ray: numbers([x + 0.5, y + 0.5, -z, 0, 0, 0, 1, 100]),
      flags: shadow ? RayFlag.skipClosestHit | RayFlag.terminateOnFirstHit : flags,
      cullMask: 0xff,
      outcome: hits ? "hit" : "miss",
      t: (hits && !shadow ? (depth.call?.(null, y) ?? depth) + layers.at(-1) + z : Number.NaN).toFixed(3),
      hit: hits && !shadow ? [0, layers.length - 1, 0] : [undefined, undefined, undefined],
    });
    rays.push(rayAt(scene, queries ? RayKind.query : RayKind.trace));
    if (onHit && hits) rays.push(rayAt(onHit, RayKind.query, launch));
  }
  return rays;
}

async function checkScene(capture, tlasBuild, { depth, blases }, walls) {
  const instances = await capture.readInstances(tlasBuild);
  const names = Array.from(instances.blas, (blas, index) => {
    if (blas !== NONE) return capture.structures[blas].name;
    return instances.blasAddress[index] === 0n ? "null" : "dangling";
  });
  assert.deepEqual(names, blases);
  assert.deepEqual(
    numbers(instances.transform),
    blases.flatMap((_, index) => [1, 0, 0, index * INSTANCE_SPACING, 0, 1, 0, 0, 0, 0, 1, depth]),
  );
  for (const [index, blas] of instances.blas.entries()) {
    if (blas === NONE) continue;
    const latest = capture.builds.findLastIndex((build) => build.structure === blas);
    assert.equal(latest < 0, walls[names[index]] === null, `whether ${names[index]} has no build`);
    if (latest < 0) continue;
    const geometries = await capture.readGeometry(latest);
    assert.deepEqual(
      geometries.map((geometry) => numbers(triangleCorners(geometry))),
      (walls[names[index]] ?? [0]).map(wallAt),
    );
  }
}

/** The line that the program prints for a dispatch. */
function printedLine(rays) {
  const first = rays.filter((ray) => ray.parentLaunch === undefined);
  return first.map((ray) => (ray.outcome === "hit" ? ray.t.replace("NaN", SHADOWED) : "-1.000")).join(" ");
}

async function checkDispatch(capture, { index, rays }, known, { walls = {}, tracer }, printed) {
  const kind = known.kind ?? (tracer === "pipeline" ? "ray-tracing" : "compute");
  const { size = [4, 2, 1], blases = ["wall", "wall"], queries = kind !== "ray-tracing" } = known;
  const dispatch = capture.dispatches[index];
  const facts = ({ kind, size, frame = 0, label, indirect, lostRayCount = 0 }) => ({
    kind,
    size,
    frame,
    label,
    indirect,
    lostRayCount,
  });
  assert.deepEqual(facts(dispatch), facts({ ...known, kind, size }));
  if (known.unrecorded) return assert.deepEqual(rays, []);
  assert.deepEqual(rays, knownRays({ ...known, size, queries }, walls[blases[0]] ?? [0]));
  const sites = new Set();
  for await (const batch of capture.readRays(index))
    for (const site of batch.site) sites.add(sitesOf(capture, dispatch)[site]?.site);
  assert.ok(!sites.has(undefined), "a ray has no site");
  if (known.siteCount) assert.equal(sites.size, known.siteCount);
  if (!known.unprinted)
    assert.ok(printed.includes(printedLine(rays)), `the shaders saw ${printedLine(rays)}`);

  const scenes = [known, known.onHit].filter((scene) => scene?.tlas);
  assert.equal(dispatch.tlasBuilds.length, scenes.length);
  for (const build of dispatch.tlasBuilds) {
    const { name } = capture.structures[capture.builds[build].structure];
    await checkScene(capture, build, { blases, ...scenes.find((scene) => scene.tlas === name) }, walls);
  }
}

/** Each read of a build that nothing made wait for it. */
function races({ structures, builds, dispatches }) {
  const nameOf = (build) => structures[build?.structure]?.name ?? "dispatch";
  return [...builds, ...dispatches].flatMap((reader) => [
    ...(reader.missingBarrierAfter ?? []).map(
      (written) => `${nameOf(reader)} after ${nameOf(builds[written])}`,
    ),
    ...(reader.memoryRaces ?? []).map(
      ({ memory, writer, build }) =>
        `${memory} of ${nameOf(reader)} after ${writer === "build" ? nameOf(builds[build]) : writer}`,
    ),
  ]);
}

const FAULT_RULES = new Set(
  readdirSync(fromRoot("src/analysis/advisor/rules/errors")).map((file) => basename(file, ".ts")),
);

/** No legal program is blamed, and each bug is named. */
async function checkFindings(capture, test) {
  const { findings } = await check(capture, {
    rules: RULES.map(({ id }) => id).filter((id) => FAULT_RULES.has(id)),
  });
  const expected = test.faults ?? (test.races ? [/^missing-barrier/] : []);
  const found = findings.map(({ rule, message }) => `${rule}: ${message}`);
  assert.equal(found.length, expected.length, found.join("\n") || "no fault was named");
  for (const [index, pattern] of expected.entries()) assert.match(found[index], pattern);
}

export async function checkCapture(capture, test, stdout) {
  // Whether the captured frame is the first to use its pipeline is beside the point of most cases.
  const warnings = capture.warnings.filter(({ code }) => code !== "cold-frame");
  assert.deepEqual(
    warnings.map(({ code }) => code),
    test.warnings ?? [],
    JSON.stringify(warnings),
  );
  assert.deepEqual(races(capture), test.races ?? []);
  assert.equal(capture.dispatches.length, test.dispatches.length, `${capture.dispatches.length} dispatches`);
  const found = await Promise.all(
    capture.dispatches.map(async (_, index) => ({ index, rays: await readRays(capture, index) })),
  );
  if (test.unordered) found.sort((a, b) => a.rays[0].t - b.rays[0].t);
  for (const [position, known] of test.dispatches.entries()) {
    await checkDispatch(capture, found[position], known, test, stdout.split("\n"));
  }
  await checkFindings(capture, test);
}
