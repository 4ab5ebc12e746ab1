import { expect, it } from "vitest";
import { createReferee } from "../../bench/replay/referee.ts";
import { moved, raysOf } from "./scenes.ts";

const corner = {
  positions: Float32Array.of(0, 0, 0, 1, 0, 0, 0, 1, 0),
  indices: Uint32Array.of(0, 1, 2),
};
const placements = [moved(100, 0, 1), moved(99.75, 0, 2)].map((transform) => ({ mesh: 0, transform }));
const referee = createReferee({ name: "two triangles", meshes: [corner], placements });

it.each([
  ["through both triangles", 100.25, [1, 1.00001]],
  ["within rounding of the first one's edge", 100 + 2 ** -17, [1, 1.00001, 2]],
  ["beside the first one", 99.999, [2]],
  ["beside both", 99, [Number.NaN]],
])("the benchmark's referee allows only what rounding explains for a ray %s", (_, x, allowed) => {
  const { allows } = referee(raysOf([{ origin: [x, 0.25, 0] }]), 0);
  expect([0.999, 1, 1.00001, 1.001, 2, Number.NaN].filter(allows)).toEqual(allowed);
});
