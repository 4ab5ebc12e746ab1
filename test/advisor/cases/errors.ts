import { NONE } from "../../../src/model/common.ts";
import { FOREIGN_RECORD, NULL_RECORD } from "../../../src/model/dispatches.ts";
import { BuildFlag, RayFlag } from "../../../src/model/flags.ts";
import { createReplay } from "../../../src/replay/index.ts";
import { boxes, grid, shifted, triangles } from "../../support/scenes.ts";
import { GPU, pipeline, rayCase, scratch, shader, table } from "./support.ts";

const UPDATABLE = { flags: BuildFlag.allowUpdate };
const error = (blames, script, fields = {}) => ({ severity: "error", blames, script, ...fields });
const laidOut = (layout) => ({
  ...triangles(grid(1)),
  layout: { address: 0x100n, strideBytes: 12, vertexFormat: "R32G32B32_SFLOAT", ...layout },
});

export const ERROR_CASES = {
  "stale-blas": error("rock", (stage, bad) => {
    const rock = stage.blas("rock", grid(2));
    stage.tlas([rock, { blas: undefined }]);
    if (bad) stage.recorder.destroyStructure(rock);
    return stage.trace();
  }),
  "singular-transform": error("rock", (stage, bad) =>
    stage.show([
      { blas: stage.blas("rock", grid(2)), transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, bad ? 0 : 1e-6, 0] },
    ]),
  ),
  "invalid-tree": error("rock", (stage) => stage.show([stage.blas("rock", grid(4))]), {
    /** Passes a modelled tree off as the driver's, with one box cut short or made roomier. */
    async alter(capture, bad) {
      const tree = structuredClone(await createReplay(capture).tree(0));
      tree.childBounds[3] += bad ? -0.1 : 0.1;
      capture.builds[0].hasTree = true;
      capture.readTree = async () => tree;
    },
  }),
  "blas-in-tlas-call": error("rock", (stage, bad) =>
    stage.tlas([stage.blas("rock", grid(2), { ...scratch(), batch: 0 })], { batch: bad ? 0 : 1 }).trace(),
  ),
  "missing-barrier": error("scene", (stage) => stage.show([stage.blas("rock", grid(2), scratch())]), {
    alter(capture, bad) {
      capture.builds[1].missingBarrierAfter = bad ? [0] : [];
    },
  }),
  "outdated-tlas": error("door", (stage, bad) => {
    const door = stage.blas("door", grid(2), UPDATABLE);
    stage.tlas([door]).update(door, shifted(grid(2), 0.5));
    return (bad ? stage : stage.tlas([door])).trace();
  }),
  "unbuilt-tlas": rayCase("warning", (rays, bad) => bad && rays.tlas.fill(NONE, 5, 6)),
  "index-past-max-vertex": error("quad", (stage, bad) =>
    stage.show([stage.blas("quad", laidOut({ highestVertex: 5, maxVertex: bad ? 4 : 5 }), scratch())]),
  ),
  "nan-vertex": error("skin", (stage, bad) =>
    stage.show([stage.blas("skin", grid(2).with(bad ? 10 : 9, Number.NaN))]),
  ),
  "inverted-aabb": error("fog", (stage, bad) =>
    stage.show([stage.blas("fog", boxes([0, 0, 1, 1, 1, bad ? 0.9 : 1]))]),
  ),
  "update-not-allowed": error("flag", (stage, bad) =>
    stage.show([stage.update(stage.blas("flag", grid(2), bad ? { flags: 0 } : UPDATABLE), grid(2))]),
  ),
  "update-mismatch": error("flag", (stage, bad) => {
    const quad = (indices, z) => ({
      ...triangles([0, 0, z, 1, 0, 0, 1, 1, 0, 0, 1, 0]),
      indices: Uint32Array.from(indices),
    });
    const flag = stage.blas("flag", quad([0, 1, 2], 0), UPDATABLE);
    return stage.show([stage.update(flag, quad([0, 1, bad ? 3 : 2], 1))]);
  }),
  "update-changes-activity": error("sparks", (stage, bad) => {
    const sparks = stage.blas("sparks", grid(2).with(0, Number.NaN), UPDATABLE);
    return stage.show([stage.update(sparks, grid(2).with(bad ? 9 : 3, Number.NaN))]);
  }),
  "overlapping-build-memory": error("second", (stage, bad) =>
    stage.show([
      stage.blas("first", grid(1), { ...scratch(0x1000n, bad ? 257 : 256), batch: 0 }),
      stage.blas("second", grid(2), { ...scratch(0x1100n), batch: 0 }),
    ]),
  ),
  "structure-too-small": error("rock", (stage, bad) =>
    stage.show([
      stage.blas("rock", grid(2), { ...scratch(), sizeBytes: 1024, requiredBytes: bad ? 1025 : 1024 }),
    ]),
  ),
  "misaligned-build-input": error(
    "quad",
    (stage, bad) => stage.show([stage.blas("quad", laidOut({ address: bad ? 0x102n : 0x104n }), scratch())]),
    { recorder: GPU },
  ),
  "conflicting-flags": error("rock", (stage, bad) =>
    stage.show([
      stage.blas("rock", grid(2), {
        flags: BuildFlag.preferFastTrace | (bad ? BuildFlag.preferFastBuild : BuildFlag.lowMemory),
      }),
    ]),
  ),
  "over-device-limit": error("pass", (stage, bad) => stage.floor({ side: bad ? 33 : 32 }), { recorder: GPU }),
  "nan-ray": rayCase("error", (rays, bad) => (bad ? rays.direction : rays.tMax).fill(Infinity, 7, 8)),
  "invalid-ray-range": rayCase("error", (rays, bad) => rays.tMin.fill(bad ? 1001 : 1000, 7, 8)),
  "conflicting-ray-flags": rayCase("error", (rays, bad) =>
    rays.flags.fill(RayFlag.opaque | (bad ? RayFlag.cullNoOpaque : RayFlag.cullBackFacing), 7),
  ),
  "invalid-hit-kind": rayCase("error", (rays, bad) => rays.hitKind.fill(bad ? 128 : 127, 7, 8)),
  "table-index-out-of-range": error("floor", (stage, bad) =>
    stage.show([{ blas: stage.blas("floor", grid(2)), sbtOffset: 1 }], {
      bindingTables: { hit: table([0, 0, 0]) },
      aim: (rays) => rays.sbtOffset.fill(bad ? 2 : 1),
    }),
  ),
  "foreign-record": error("pass", (stage, bad) =>
    stage.floor({ bindingTables: { hit: table(bad ? [FOREIGN_RECORD, 0] : [NULL_RECORD, FOREIGN_RECORD]) } }),
  ),
  "hit-group-mismatch": error("floor", (stage, bad) =>
    stage.show([{ blas: stage.blas("floor", grid(2)), sbtOffset: bad ? 1 : 0 }], {
      ...pipeline(stage, [], { groups: [{ type: "triangles" }, { type: "procedural" }] }),
      bindingTables: { hit: table([0, 1]) },
    }),
  ),
  "misaligned-table": error(
    "pass",
    (stage, bad) =>
      stage.floor({ bindingTables: { miss: table([0], 32, { address: bad ? 0x4020n : 0x4040n }) } }),
    {
      recorder: GPU,
    },
  ),
  "recursion-too-deep": error("pass", (stage, bad) =>
    stage.floor({
      ...pipeline(stage, [shader("closest-hit", { tracesRays: true })], { maxRecursionDepth: 2 }),
      edit: (rays) => rays.parent.set([0, bad ? 1 : 0], 1),
    }),
  ),
};
