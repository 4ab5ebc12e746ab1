import assert from "node:assert/strict";
import { Stage } from "../../../src/model/timeline.ts";
import { at, DEPTHS } from "./known.ts";

const inPass = (tlas, depth = DEPTHS[tlas], more = {}) => at(tlas, depth, { kind: "graphics", ...more });

/** No command may come between the parts of a pass, so no timestamp may. */
function hasNothingInsidePass({ timeline: { spans } }) {
  const pass = spans.find(({ stage }) => stage === Stage.renderPass);
  const times = spans.flatMap(({ startNs, durationNs }) => [startNs, startNs + durationNs]);
  assert.deepEqual(
    times.filter((ns) => ns > pass.startNs && ns < pass.startNs + pass.durationNs),
    [],
  );
}

export const PASSES = [
  { name: "render-pass", dispatches: [inPass("b")] },
  { name: "dynamic-rendering", dispatches: [inPass("b"), inPass("c")] },
  { name: "graphics-library", dispatches: [inPass("b"), inPass("c")] },
  { name: "secondary-pass", dispatches: [inPass("c")] },
  { name: "descriptor-buffer-in-pass", dispatches: [inPass("b")] },
  ...["suspended-pass", "suspended-secondaries"].map((name) => ({
    name,
    dispatches: [inPass("d", 5, { label: "part" })],
    check: hasNothingInsidePass,
  })),
  {
    name: "rebound-in-pass",
    dispatches: [inPass(undefined, (y) => (y === 0 ? 2 : 4))],
    warnings: ["tlas-unknown"],
    faults: [/^unbuilt-tlas/],
  },
  { name: "two-pipelines-in-pass", dispatches: [{ ...inPass("b"), siteCount: 2 }] },
  { name: "multiview-pass", dispatches: [inPass("b", 2, { size: [4, 2, 2] })] },
  // Its shader does not name the view, so both send the same rays.
  { name: "multiview-rendering", dispatches: [inPass("b", 2, { size: [4, 2, 2], ignoresZ: true })] },
  { name: "menu-first", dispatches: [inPass("b", 2, { frame: 20 })] },
  { name: "vertex-query", dispatches: [inPass("b")], warnings: ["query-stage"] },
].map((it) => ({ ...it, tracer: "query" }));
