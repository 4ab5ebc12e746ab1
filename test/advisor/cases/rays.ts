import { RayFlag } from "../../../src/model/flags.ts";
import { RayKind } from "../../../src/model/rays.ts";
import { grid, seeThrough, shifted, shrunk } from "../../support/scenes.ts";
import { GPU, pipeline, rayCase, shader, table } from "./support.ts";

const hint = (blames, script, fields = {}) => ({ severity: "hint", blames, script, ...fields });

/** Gives the part of a dispatch's description that makes its rays the queries of a compute shader. */
export function queries(stage, traits) {
  const compute = shader("compute", { usesRayQueries: true, workgroupSize: [8, 8, 1], ...traits });
  return {
    ...pipeline(stage, [], { kind: "compute", stages: [compute] }),
    kind: "compute",
    edit: (rays) => rays.kind.fill(RayKind.query),
  };
}

const queryCase = (traitsOf) =>
  hint("paths", (stage, bad) => stage.floor(queries(stage, traitsOf(bad))), { recorder: GPU });

export const STACKED_SHADERS = [
  { ...shader("raygen"), stackBytes: 64 },
  { ...shader("closest-hit", { tracesRays: true }), stackBytes: 36 },
  { ...shader("miss"), stackBytes: 1000 },
];

export const RAY_CASES = {
  "unused-recursion": hint("paths", (stage, bad) =>
    stage.floor(pipeline(stage, [shader("closest-hit", { tracesRays: !bad })], { maxRecursionDepth: 2 })),
  ),
  "missing-first-hit-flag": rayCase("hint", (rays, bad) =>
    rays.flags.fill(RayFlag.skipClosestHit | (bad ? 0 : RayFlag.terminateOnFirstHit)),
  ),
  "missing-skip-aabbs-flag": rayCase(
    "hint",
    (rays, bad) => rays.flags.fill(RayFlag.skipAabbs, bad ? 512 : 10),
    {
      recorder: GPU,
    },
  ),
  "face-culling": rayCase("hint", (rays, bad) => rays.flags.fill(RayFlag.cullBackFacing, bad ? 0 : 1000), {
    recorder: GPU,
  }),
  "futile-rays": rayCase("hint", (rays, bad) => rays.cullMask.fill(bad ? 0 : 1, 0, 100)),
  "repeated-rays": rayCase("hint", (rays, bad) => {
    for (let row = 1; row < rays.count; row += 2) {
      rays.origin.copyWithin(row * 3, row * 3 - 3, row * 3);
      rays.launch[row] = row - 1;
      rays.tMax[row] = bad ? 1000 : 999;
    }
  }),
  "self-intersection": rayCase("warning", (rays, bad) => rays.t.fill(bad ? 1e-6 : 1e-3, 0, 100)),
  "light-leak": {
    severity: "warning",
    blames: "rug",
    script: (stage, bad) =>
      stage.show([stage.blas("rug", shifted(grid(2), 0, 0, 4.9))], {
        aim(rays) {
          rays.flags.fill(RayFlag.terminateOnFirstHit);
          rays.tMin.fill(bad ? 0.11 : 0.09);
        },
      }),
  },
  "costly-launches": hint("pass", (stage, bad) => {
    const layers = Array.from({ length: bad ? 100 : 2 }, (_, layer) =>
      shifted(shrunk(grid(1), 0.08), 0, 0, layer / 100),
    );
    return stage.show([stage.blas("floor", grid(4)), stage.blas("bush", seeThrough(layers.flat()))], {
      accept: () => false,
    });
  }),
  "unused-shaders": hint("paths", (stage, bad) => {
    const stages = Array.from({ length: 7 }, () => shader("miss"));
    const groups = Array.from({ length: 8 }, (_, general) => ({ type: "general", general }));
    const bindingTables = { raygen: table([0]), miss: table(bad ? [1] : [1, 2, 3, 4, 5]) };
    return stage.floor({ ...pipeline(stage, stages, { groups }), bindingTables });
  }),
  "heavy-any-hit": hint("paths", (stage, bad) =>
    stage.show(
      [stage.blas("glass", bad ? seeThrough(grid(2)) : grid(2))],
      pipeline(stage, [shader("any-hit", { instructionCount: 900 })]),
    ),
  ),
  "uniform-hit-records": hint(
    "pass",
    (stage, bad) =>
      stage.floor({
        bindingTables: { hit: table(Array(16).fill(0), 128, { distinctDataCount: bad ? 1 : 2 }) },
      }),
    { recorder: GPU },
  ),
  "query-workgroup-size": queryCase((bad) => ({ workgroupSize: bad ? [32, 32, 1] : [16, 8, 1] })),
  "query-shared-memory": queryCase((bad) => ({ sharedMemoryBytes: bad ? 2048 : 2044 })),
  "several-query-objects": queryCase((bad) => ({ queryObjectCount: bad ? 2 : 1 })),
  "dynamic-query-flags": queryCase((bad) => ({ hasDynamicQueryFlags: bad })),
  // 64 tiles, each under 4×4 launches. A workgroup sees four of them, unless the launches are shuffled.
  "divergent-query-shading": hint(
    "pass",
    (stage, bad) => {
      const tiles = Array.from({ length: 64 }, (_, tile) =>
        stage.blas(`tile ${tile}`, shifted(shrunk(grid(1), 1 / 8), (tile % 8) / 8, (tile >> 3) / 8)),
      );
      const aim = (rays) => bad && rays.launch.set(rays.launch.map((launch) => (launch * 389) % 1024));
      return stage.show(tiles, { ...queries(stage, { instructionCount: 2000 }), aim });
    },
    { recorder: GPU },
  ),
  // The large miss shader cannot recurse, yet the default stack has room for it at every level.
  "oversized-stack": hint("paths", (stage, bad) =>
    stage.floor({
      ...pipeline(stage, [], { stages: STACKED_SHADERS, maxRecursionDepth: 4 }),
      stackBytes: bad ? undefined : 2200,
      edit: (rays) => rays.parent.set([0], 1),
    }),
  ),
};
