import assert from "node:assert/strict";
import { BuildFlag } from "../../../src/model/flags.ts";
import { at, buildsOf, named, OVER_NOTHING, over, plain } from "./known.ts";

function hasMicromap(sizeBytes, ...kinds) {
  return (capture) => {
    const holes = named(capture, "holes");
    assert.deepEqual([holes.type, holes.sizeBytes], ["micromap", sizeBytes]);
    assert.equal(capture.structures[buildsOf(capture, "leaf")[0].geometries[0].micromap], holes);
    const builds = capture.builds.filter(
      ({ structure }) => capture.structures[structure].type === "micromap",
    );
    assert.deepEqual(
      builds.map(({ kind, flags }) => [kind, flags]),
      kinds.map((kind) => [kind, BuildFlag.preferFastTrace]),
    );
    const span = capture.timeline.spans.find(({ batch }) => batch === builds[0].batch);
    assert.deepEqual(span.args, { n_tlas: 0, n_blas: 0, n_micromap: 1 });
  };
}

const OVER_LEAF = { dispatches: over("wall", "leaf", "wall"), warnings: ["micromap-content"] };

// The validation layer predates those that go without it.
export const EXTENSIONS = [
  { name: "micromap", withoutMock: {}, ...OVER_LEAF, check: hasMicromap(4096, "build", "copy") },
  { name: "micromap-structure", unvalidated: true, ...OVER_LEAF, check: hasMicromap(1024, "build") },
  ...["unknown-build", "micromap-unasked"].map((name) => ({
    name,
    unvalidated: true,
    dispatches: plain("b"),
    warnings: ["structure-unknown"],
  })),
  ...["motion-instances", "motion-pointers"].map((name) => ({
    name,
    withoutMock: {},
    tracer: "pipeline",
    dispatches: [at("moving", 5, { blases: ["wall", "wall", "wall"] })],
    warnings: ["motion-unrecorded"],
  })),
  { name: "clusters", unvalidated: true, dispatches: OVER_NOTHING, warnings: ["extension-unrecorded"] },
  { name: "unused-extensions", dispatches: plain("b") },
].map((it) => ({ ...it, mock: true }));
