import { at, DEPTHS } from "./known.ts";

const inPass = (tlas, depth = DEPTHS[tlas], more = {}) => at(tlas, depth, { kind: "graphics", ...more });

export const PASSES = [
  { name: "render-pass", dispatches: [inPass("b")] },
  { name: "dynamic-rendering", dispatches: [inPass("b"), inPass("c")] },
  { name: "graphics-library", dispatches: [inPass("b"), inPass("c")] },
  { name: "secondary-pass", dispatches: [inPass("c")] },
  { name: "descriptor-buffer-in-pass", dispatches: [inPass("b")] },
  { name: "suspended-pass", dispatches: [inPass("d", 5, { label: "part" })] },
  { name: "suspended-secondaries", dispatches: [inPass("d", 5, { label: "part" })] },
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
