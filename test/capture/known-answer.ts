import { expect } from "vitest";
import { OPTIONAL_RAY_COLUMNS } from "../../src/model/rays.ts";
import { structureName } from "../../src/model/scene.ts";
import { triangleCorners } from "../../src/model/structures.ts";
import {
  expectedBlasBuilds,
  expectedDispatches,
  expectedPipeline,
  expectedTlasBuilds,
} from "../programs/known-answer/expected.ts";
import { rayObjects } from "../support/records.ts";

// Adding 0 turns -0 into 0, which a transform may or may not produce.
const numbers = (array) => [...array].map((value) => value + 0);

async function describeBuild(capture, build, index) {
  const { structure, kind, flags } = build;
  const header = { name: structureName(capture, structure), kind, flags };
  if (capture.structures[structure].type === "blas") {
    const geometries = (await capture.readGeometry(index)).map((geometry, at) => ({
      ...build.geometries[at],
      ...(geometry.kind === "aabbs"
        ? { boxes: numbers(geometry.boxes) }
        : { corners: numbers(triangleCorners(geometry)) }),
    }));
    return { ...header, geometries };
  }
  const columns = await capture.readInstances(index);
  const instances = Array.from({ length: columns.count }, (_, at) => ({
    blas: capture.structures[columns.blas[at]]?.name,
    transform: numbers(columns.transform.subarray(at * 12, at * 12 + 12)),
    ...Object.fromEntries(
      ["mask", "sbtOffset", "flags", "customIndex"].map((name) => [name, columns[name][at]]),
    ),
  }));
  return { ...header, instances };
}

/** The rays of each launch in order, in the terms of `expectedDispatches`. */
async function raysByLaunch(capture, dispatch, launchCount) {
  const rays = await rayObjects(capture, dispatch);
  const launches = Array.from({ length: launchCount }, (_, launch) =>
    rays.filter((ray) => ray.launch === launch),
  );
  expect(launches.flat().length).toBe(rays.length);
  return launches.map((own) =>
    own.map(({ launch: _, ...ray }) => ({
      ...Object.fromEntries(Object.entries(ray).filter(([name]) => !OPTIONAL_RAY_COLUMNS.includes(name))),
      parent: ray.parent === undefined ? undefined : own.indexOf(rays[ray.parent]),
      tlas: structureName(capture, capture.builds[ray.tlas].structure),
    })),
  );
}

const atLeastOne = { asymmetricMatch: (count) => count >= 1 };

export function expectedLaunches(dispatch) {
  return expectedDispatches[dispatch].launches.map((rays) =>
    rays.map(({ record: _, ...ray }) => ({
      ...ray,
      t: ray.t && expect.closeTo(ray.t, 4),
      anyHitCount: ray.anyHitCount ?? atLeastOne,
      intersectionCount: ray.intersectionCount ?? atLeastOne,
    })),
  );
}

export async function expectLaunches(capture, dispatch, expected) {
  expect(await raysByLaunch(capture, dispatch, expected.length)).toEqual(expected);
}

/** Checks a whole capture of the known-answer program. */
export async function expectKnownAnswer(capture) {
  const builds = await Promise.all(
    capture.builds.map((build, index) => describeBuild(capture, build, index)),
  );
  expect(builds).toMatchObject([...expectedBlasBuilds, ...expectedTlasBuilds]);

  expect(capture.pipelines).toHaveLength(1);
  const [{ name, stages, groups, maxRecursionDepth, apiHash }] = capture.pipelines;
  expect({
    name,
    stages: stages.map((stage) => stage.name),
    groupCount: groups.length,
    maxRecursionDepth,
  }).toEqual(expectedPipeline);

  expect(capture.dispatches).toHaveLength(expectedDispatches.length);
  for (const [index, { label, size, missGroups, hitGroups }] of expectedDispatches.entries()) {
    expect(capture.dispatches[index]).toMatchObject({
      ...{ label, size, pipelineHash: apiHash, lostRayCount: 0 },
      bindingTables: { miss: { groups: missGroups }, hit: { groups: hitGroups } },
      shaderCounts: { missRecords: missGroups.length, hitRecords: hitGroups.length, shaders: stages.length },
    });
    await expectLaunches(capture, index, expectedLaunches(index));
  }
}
