import assert from "node:assert/strict";
import { at, buildsOf, named, over } from "./known.ts";

const LAYERS = { one: [0], five: [0, -0.125, -0.25, -0.375, -0.5], two: [0, -0.125] };

export const STRUCTURES = [
  ...["geometry-array", "geometry-pointers"].map((name) => ({
    name,
    walls: LAYERS,
    dispatches: [at("a", 5, { blases: ["five", "one", "two"] })],
    check: (capture) =>
      assert.equal(new Set(Object.keys(LAYERS).map((blas) => buildsOf(capture, blas)[0].batch)).size, 1),
  })),
  { name: "gpu-written-instances", dispatches: [at("a", 4)] },
  { name: "instance-pointers", dispatches: [at("a", 3)] },
  { name: "aliased-address", dispatches: [at("built", 5), at("built", 5), at("built", 5)] },
  {
    name: "recycled-address",
    dispatches: [at("b"), ...over("heir", "wall", "wall")],
    check(capture) {
      const [old, heir] = [named(capture, "b"), named(capture, "heir")];
      assert.deepEqual([old.type, heir.type, heir.address], ["tlas", "blas", old.address]);
      assert.deepEqual(heir.allocation, old.allocation);
      assert.notEqual(heir.allocation.id, named(capture, "wall").allocation.id);
      assert.ok(heir.allocation.sizeBytes >= heir.sizeBytes);
    },
  },
  { name: "null-instance", dispatches: over("wall", "null", "wall") },
  {
    name: "destroyed-blas",
    dispatches: over("wall", "dangling", "wall"),
    faults: [/^stale-blas/],
  },
  {
    name: "compacted",
    dispatches: over("tight", "wall", "wall"),
    check: (capture) => assert.equal(buildsOf(capture, "tight")[0].kind, "compact"),
  },
];
