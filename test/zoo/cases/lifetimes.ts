import assert from "node:assert/strict";
import { at, buildsOf, hasUsualPipeline, OVER_NOTHING, over, plain } from "./known.ts";

// The validation layer would stop those that go without it.
export const LIFETIMES = [
  {
    name: "alias-destroyed",
    tracer: "pipeline",
    dispatches: [at("a", 1, { blases: ["aliased", "wall"] })],
    check(capture) {
      hasUsualPipeline(capture);
      const names = ["aliased", "wall"].map((name) => buildsOf(capture, name)[0].geometries[0].name);
      assert.deepEqual(names, ["bricks", undefined]);
    },
  },
  {
    name: "blas-buffer-destroyed",
    unvalidated: true,
    dispatches: OVER_NOTHING,
    faults: [/^stale-blas: Instance 1 of a .*no BLAS lived/],
  },
  {
    name: "blas-memory-freed",
    unvalidated: true,
    dispatches: [at("a", 1, { blases: ["wall", "homeless"] })],
    faults: [/^stale-blas.*homeless, which was destroyed before dispatch 0/],
  },
  {
    name: "blas-never-built",
    dispatches: over("wall", "unbuilt", "wall"),
    walls: { unbuilt: null },
    faults: [/^stale-blas.*unbuilt, which was created but never built/],
  },
  { name: "bare-storage", dispatches: OVER_NOTHING, warnings: ["structure-unknown"] },
  {
    name: "tlas-replaced",
    unvalidated: true,
    // This runs it without the sanitizer, under which no handle is used again.
    commandLine: () => [],
    dispatches: [at(undefined, 1)],
    warnings: ["tlas-unknown"],
    faults: [/^unbuilt-tlas/],
    check: (_capture, { captured }) => assert.match(captured.stderr, /The handle was used again/),
  },
  {
    name: "build-modes",
    mock: true,
    unvalidated: true,
    dispatches: plain("b"),
    faults: [/^update-not-allowed: TLAS "b" .*null/],
    check: (capture) =>
      assert.deepEqual(
        [..."ab"].map((name) => buildsOf(capture, name).at(-1).kind),
        ["build", "update"],
      ),
  },
];
