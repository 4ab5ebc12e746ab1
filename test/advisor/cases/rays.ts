import { RayFlag } from "../../../src/model/flags.ts";
import { grid, seeThrough, shifted, shrunk } from "../../support/scenes.ts";
import { GPU, pipeline, rayCase, shader, table } from "./support.ts";

const hint = (blames, script, fields = {}) => ({ severity: "hint", blames, script, ...fields });

export const RAY_CASES = {
  "unused-recursion": hint("paths", (stage, bad) =>
    stage.floor(pipeline(stage, [shader("closest-hit", { tracesRays: !bad })], { maxRecursionDepth: 2 })),
  ),
  "missing-first-hit-flag": rayCase("hint", (rays, bad) =>
    rays.flags.fill(RayFlag.skipClosestHit | (bad ? 0 : RayFlag.terminateOnFirstHit)),
  ),
  "boxes-not-skipped": rayCase("hint", (rays, bad) => rays.flags.fill(RayFlag.skipAabbs, bad ? 512 : 10), {
    recorder: GPU,
  }),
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
  "self-intersection": rayCase("hint", (rays, bad) => rays.t.fill(bad ? 1e-6 : 1e-3, 0, 100)),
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
  "query-workgroup-size": hint(
    "paths",
    (stage, bad) => {
      const compute = shader("compute", {
        usesRayQueries: true,
        workgroupSize: bad ? [32, 32, 1] : [16, 8, 1],
      });
      return stage.floor({ ...pipeline(stage, [], { kind: "compute", stages: [compute] }), kind: "compute" });
    },
    { recorder: GPU },
  ),
};
