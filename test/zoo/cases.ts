// What a capture of each case in test/programs/zoo must hold. zoo.h there describes the rays and scenes.

import assert from "node:assert/strict";
import { releasedStructures } from "../../src/analysis/statistics/released.ts";
import { check } from "../../src/library/check.ts";
import { replay } from "../../src/library/replay.ts";
import { BuildFlag, RayFlag } from "../../src/model/flags.ts";
import { Stage } from "../../src/model/timeline.ts";

const DEPTHS = { a: 1, b: 2, c: 3, d: 4 };

/** A dispatch whose rays meet a scene. `more` holds what differs from the usual; see `checkDispatch`. */
const at = (tlas, depth = DEPTHS[tlas], more = {}) => ({ tlas, depth, ...more });
const plain = (scenes, more = {}) => [...scenes].map((tlas) => at(tlas, DEPTHS[tlas], more));
const inFrames = (...frames) => frames.map((frame) => at("a", 10 + (frame % 50), { frame }));
const inPass = (tlas, depth = DEPTHS[tlas], more = {}) => at(tlas, depth, { kind: "graphics", ...more });
const over = (...blases) => [at("a", 5, { blases })];

const stageNames = (capture, { pipelineHash }) =>
  capture.pipelines.find((it) => it.apiHash === pipelineHash).stages.map((stage) => stage.name);
const USUAL_STAGES = ["trace.rgen", "sky.rmiss", "wall.rchit"];

function hasUsualPipeline(capture) {
  const [dispatch] = capture.dispatches;
  const { raygen, miss, hit } = dispatch.bindingTables;
  assert.deepEqual([raygen.groups, miss.groups, hit.groups], [[0], [1], [2]]);
  assert.deepEqual(stageNames(capture, dispatch), USUAL_STAGES);
}

const named = (capture, name) => capture.structures.find((structure) => structure.name === name);
const buildsOf = (capture, name) =>
  capture.builds.filter((build) => capture.structures[build.structure].name === name);
const traceSpans = (capture) =>
  capture.timeline.spans.filter(({ stage }) => stage === Stage.rays || stage === Stage.compute);

const BINDINGS = [
  { name: "descriptor-arrays", dispatches: plain("abcd") },
  { name: "tlas-by-address", dispatches: plain("ca") },
  { name: "rollover-write", dispatches: plain("acba") },
  { name: "descriptor-copies", dispatches: plain("dabc") },
  { name: "descriptor-template", dispatches: plain("dcba") },
  { name: "push-descriptors", dispatches: plain("dbcba") },
  { name: "push-template", dispatches: plain("dcba") },
  { name: "update-after-bind", dispatches: plain("cd") },
  { name: "descriptor-buffer", dispatches: plain("dcba") },
  { name: "tlas-argument", tracer: "pipeline", dispatches: plain("abcd") },
];

const INDIRECT_TRACE = [at("b", 2, { size: [7, 5, 3], indirect: true })];

const COMMANDS = [
  { name: "query-indirect", tracer: "query", dispatches: [at("b", 2, { size: [6, 2, 2], indirect: true })] },
  { name: "query-base", tracer: "query", dispatches: [at("b", 2, { size: [4, 4, 2], first: [0, 3, 1] })] },
  { name: "trace-indirect", tracer: "pipeline", dispatches: INDIRECT_TRACE, check: hasUsualPipeline },
  { name: "trace-indirect2", tracer: "pipeline", dispatches: INDIRECT_TRACE, check: hasUsualPipeline },
  ...[undefined, "pipeline"].map((tracer) => ({
    name: "empty-launch",
    variant: tracer,
    tracer,
    dispatches: plain("b"),
    check: (capture) => assert.equal(traceSpans(capture).length, 1),
  })),
  {
    name: "secondary",
    dispatches: [at("b"), at("a", 5, { label: "outer" }), at("c", 3, { label: "outer" }), at("d")],
    check(capture) {
      assert.equal(traceSpans(capture).length, 4);
      for (const dispatch of capture.dispatches.filter(({ kind }) => kind === "ray-tracing"))
        hasUsualPipeline({ ...capture, dispatches: [dispatch] });
    },
  },
  { name: "secondary-twice", dispatches: [at("a", 5, { unprinted: true }), at("a", 6)] },
  { name: "reused", dispatches: [at("a", 5), at("a", 6), at("b")] },
  { name: "simultaneous-use", dispatches: [at("a", 1, { unprinted: true }), at("a", 5), at("a", 5)] },
  { name: "rebuilt-between", dispatches: [at("a", 1), at("a", 5)] },
];

const QUEUES = [
  { name: "two-submits", dispatches: [at("a", 5)] },
  { name: "submit2", dispatches: [at("a", 5), at("b")] },
  { name: "wait-before-signal", dispatches: [at("a", 6), at("b")] },
  {
    name: "always-stalled",
    options: { trigger: { submits: [[1, 1]] } },
    tracer: "query",
    dispatches: [at("b", 2, { unprinted: true })],
  },
  { name: "trailing-wait", dispatches: plain("b") },
  {
    name: "two-queues",
    mock: true,
    dispatches: [at("a", 5), at("b")],
    check: ({ dispatches, builds }) =>
      assert.deepEqual([builds.at(-1).queue, ...dispatches.map((it) => it.queue)], [1, 0, 1]),
  },
  {
    name: "threads",
    unordered: true,
    dispatches: [..."abc"].flatMap((tlas) => [0, 1].map((round) => at(tlas, DEPTHS[tlas] * 10 + round))),
  },
  { name: "two-devices", dispatches: [at("a", 5), ...plain("abc")] },
];

const LAYERS = { one: [0], five: [0, -0.125, -0.25, -0.375, -0.5], two: [0, -0.125] };

const STRUCTURES = [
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

function hasTrueSizes(capture) {
  const [evicted, heir, tight] = ["evicted", "heir", "tight"].map((name) => named(capture, name));
  const { requiredBytes } = buildsOf(capture, "evicted")[0];
  assert.deepEqual(
    [evicted.sizeBytes, heir.sizeBytes],
    [requiredBytes, buildsOf(capture, "heir")[0].requiredBytes],
  );
  assert.ok(
    tight.sizeBytes > 0 && tight.sizeBytes <= requiredBytes,
    `${tight.sizeBytes} of ${requiredBytes} bytes`,
  );
  assert.deepEqual(
    [evicted, heir, tight].map((it) => it.destroyedAt < capture.dispatches[0].sequence),
    [true, false, false],
  );
  assert.equal(new Set([evicted, heir, tight].map((it) => it.allocation.id)).size, 1);
}

const IN_HEAP = over("tight", "wall", "wall");

const TRANSLATION = [
  { name: "generic-structures", dispatches: IN_HEAP, check: hasTrueSizes },
  {
    name: "address-commands",
    // The validation layer predates the extension, and cannot pass its handles on.
    unvalidated: true,
    tracer: "query",
    dispatches: [...IN_HEAP, at("b", 2, { size: [6, 2, 2], indirect: true })],
    check: hasTrueSizes,
  },
  {
    name: "refit-compacted",
    mock: true,
    dispatches: over("neighbour", "skinned", "wall"),
    async check(capture) {
      const [skinned, neighbour] = [named(capture, "skinned"), named(capture, "neighbour")];
      assert.ok(neighbour.address - skinned.address < buildsOf(capture, "skinned").at(-1).requiredBytes);
      const released = [...(await releasedStructures(capture))];
      assert.deepEqual(
        released.map((index) => capture.structures[index].name),
        ["released"],
      );
      const { findings } = await check(capture, { rules: ["unused-blas"] });
      assert.doesNotMatch(JSON.stringify(findings), /released/);
    },
  },
];

const PASSES = [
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

const PIPELINES = [
  {
    name: "queries-in-stages",
    tracer: "pipeline",
    needsQueries: true,
    dispatches: [at("b", 2, { queries: true }), at("d", 4, { onHit: at("c") })],
  },
  { name: "libraries", tracer: "pipeline", dispatches: plain("b"), check: hasUsualPipeline },
  { name: "deferred", mock: true, tracer: "pipeline", dispatches: plain("b"), check: hasUsualPipeline },
  { name: "chained-code", tracer: "pipeline", dispatches: plain("b"), check: hasUsualPipeline },
  { name: "entry-points", tracer: "pipeline", dispatches: plain("bd") },
  {
    name: "caches",
    tracer: "query",
    dispatches: plain("bc"),
    check: ({ dispatches: [first, second] }) => assert.equal(first.pipelineHash, second.pipelineHash),
  },
  {
    name: "identifiers",
    tracer: "query",
    mock: true,
    dispatches: plain("bc"),
    check(_capture, runs) {
      assert.match(runs.plain.stderr, /The identifier was enough/);
      assert.match(runs.captured.stderr, /The identifier needed code/);
    },
  },
  // As some programs do, it leaves the extension off, which is all that validation may object to.
  {
    name: "trace-nv",
    mock: true,
    tracer: "pipeline",
    dispatches: plain("b"),
    invalid: /RayTracingNV|SPV_NV_ray_tracing|ACCELERATION_STRUCTURE_NV/,
  },
  ...["dxc", "slang"].flatMap((name) =>
    ["query", "pipeline"].map((tracer) => ({ name, variant: tracer, tracer, dispatches: plain("bc") })),
  ),
  { name: "binaries", mock: true, tracer: "query", dispatches: plain("b"), warnings: ["pipeline-binary"] },
  {
    name: "tracing-binaries",
    mock: true,
    unvalidated: true,
    tracer: "pipeline",
    dispatches: plain("b"),
    warnings: ["pipeline-binary"],
  },
  {
    name: "skip-flags",
    tracer: "pipeline",
    dispatches: plain("b", { queries: true, flags: RayFlag.opaque | RayFlag.skipAabbs }),
    check: async (capture) =>
      assert.deepEqual((await replay(capture)).agreement.independent, { compared: 8, agreed: 8 }),
  },
];

const BARRIERS = [
  { name: "narrow-barriers" },
  { name: "narrow-barriers", variant: "pipeline", tracer: "pipeline" },
  { name: "events" },
  { name: "no-barrier", races: ["a after wall"] },
  { name: "wrong-stage", races: ["dispatch after a"] },
  { name: "scratch-reused" },
  {
    name: "scratch-two-calls",
    invalid: /WRITE-AFTER-WRITE/,
    races: ["scratch of b after a"],
    faults: [/^missing-barrier.*build of .*"a" .*scratch memory/],
  },
  { name: "built-twice", invalid: /WRITE-AFTER-WRITE/, races: ["storage of a after a"] },
  { name: "upload-awaited" },
  {
    name: "upload-unawaited",
    invalid: /READ-AFTER-WRITE/,
    races: ["inputs of a after transfer"],
    faults: [/^missing-barrier.*a transfer .*inputs/],
  },
].map((it) => ({ ...it, dispatches: [at("a", 5)] }));

// A structure whose content was replaced by what is not recorded must not keep the old one.
const WITH_REPLACED = { dispatches: over("wall", "replaced", "wall"), walls: { replaced: null } };
const AFTER_UNRECORDED = { mock: true, tracer: "pipeline", dispatches: [{ unrecorded: true }, at("b")] };

const UNRECORDED = [
  { name: "deserialised", ...WITH_REPLACED, warnings: ["deserialised-structure"] },
  { name: "indirect-build", mock: true, ...WITH_REPLACED, warnings: ["indirect-build"] },
  { name: "host-build", mock: true, dispatches: plain("b"), warnings: ["host-build"] },
  { name: "hit-objects", ...AFTER_UNRECORDED },
  { name: "motion", ...AFTER_UNRECORDED, warnings: ["motion-traces"] },
  { name: "shader-object", tracer: "query", dispatches: plain("b"), warnings: ["shader-object"] },
];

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
const OVER_NOTHING = over("wall", "dangling", "wall");

// The validation layer predates those that go without it.
const EXTENSIONS = [
  { name: "micromap", ...OVER_LEAF, check: hasMicromap(4096, "build", "copy") },
  { name: "micromap-structure", unvalidated: true, ...OVER_LEAF, check: hasMicromap(1024, "build") },
  { name: "unknown-build", unvalidated: true, dispatches: plain("b"), warnings: ["structure-unknown"] },
  ...["motion-instances", "motion-pointers"].map((name) => ({
    name,
    tracer: "pipeline",
    dispatches: [at("moving", 5, { blases: ["wall", "wall", "wall"] })],
    warnings: ["motion-unrecorded"],
  })),
  { name: "clusters", unvalidated: true, dispatches: OVER_NOTHING, warnings: ["extension-unrecorded"] },
  { name: "unused-extensions", dispatches: plain("b") },
].map((it) => ({ ...it, mock: true }));

const inShadow = (tlas, more) => at(tlas, DEPTHS[tlas], { shadow: true, ...more });
const recordCounts =
  (miss, hit) =>
  ({ dispatches: [{ bindingTables: tables }] }) =>
    assert.deepEqual([tables.miss.groups, tables.hit.groups], [Array(miss).fill(1), Array(hit).fill(2)]);

const TABLES = [
  { name: "padded-table", check: recordCounts(1, 1) },
  { name: "huge-table", warnings: ["table-unread"], check: recordCounts(4096, 1) },
  { name: "indirect-tables", dispatches: [inShadow("a", { indirect: true })], check: recordCounts(1, 1000) },
  { name: "short-hit-table-shadow", faults: [/^table-index-out-of-range.*hit record 1,/] },
  { name: "short-hit-table-opaque" },
].map((it) => ({ tracer: "pipeline", dispatches: [inShadow("a")], ...it }));

const GENERATED = [
  {
    name: "generated-dispatch",
    tracer: "query",
    dispatches: [at("a", 1, { size: [6, 2, 2], indirect: true }), at("b")],
  },
  {
    name: "generated-trace",
    tracer: "pipeline",
    dispatches: [inShadow("a", { size: [7, 5, 3], indirect: true }), inShadow("b")],
    check: recordCounts(1, 1),
  },
  { name: "execution-set", tracer: "query", dispatches: plain("b"), warnings: ["launch-unknown"] },
];

// The validation layer would stop those that go without it.
const LIFETIMES = [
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

const FAULTS = [
  { name: "refused-by-rewriter", tracer: "query", dispatches: plain("b"), warnings: ["shader-unchanged"] },
  {
    name: "refused-by-driver",
    tracer: "query",
    mock: true,
    dispatches: plain("b"),
    warnings: ["pipeline-unchanged"],
  },
  { name: "device-group", dispatches: plain("ab") },
  {
    name: "device-lost",
    mock: true,
    status: 1,
    dispatches: plain("b"),
    warnings: ["device-lost", "submits-unfinished", "program-failed"],
  },
];

function hasCleanSpans(capture) {
  assert.deepEqual(
    traceSpans(capture).map(({ frame, recording, firstUse }) => ({ frame, recording, firstUse })),
    [0, 1, 2, 3, 4, 5, 6, 7].map((frame) => ({
      frame,
      recording: frame === 0 || undefined,
      firstUse: frame === 0 || undefined,
    })),
  );
  assert.ok(traceSpans(capture).every((span) => span.durationNs > 0));
}

const labelled = (frame, label) => ({ frame, label });
const wholeFrame = (frame, label, inner) => [
  at("b", 2, labelled(frame, label)),
  at("a", 10 + frame, labelled(frame, `${label}/${inner}`)),
  at("c", 3, labelled(frame, label)),
];

const FRAMES = [
  { name: "rebuilds", variant: "first frame, then dormant", dispatches: inFrames(0), check: hasCleanSpans },
  {
    name: "rebuilds",
    variant: "frame ranges",
    options: {
      trigger: {
        frames: [
          [2, 3],
          [6, 6],
        ],
      },
    },
    dispatches: inFrames(2, 3, 6),
    check: (capture) => assert.deepEqual(capture.origin.frames, [2, 3, 6]),
  },
  {
    // One submit builds the scenes, and each frame has one to trace and one to present.
    name: "rebuilds",
    variant: "submit ranges",
    tracer: "query",
    options: {
      trigger: {
        submits: [
          [3, 5],
          [11, 11],
        ],
      },
    },
    dispatches: inFrames(1, 2, 5),
    check: ({ dispatches }) =>
      assert.deepEqual(
        dispatches.map((it) => it.submit),
        [3, 5, 11],
      ),
  },
  {
    name: "rebuilds",
    variant: "stand-in swapchain",
    options: { headless: true, trigger: { frames: [[4, 4]] } },
    dispatches: inFrames(4),
  },
  {
    name: "refits",
    options: { trigger: { frames: [[5, 5]] } },
    dispatches: inFrames(5),
    check(capture) {
      const { kind, updateCount, base } = buildsOf(capture, "a").at(-1);
      assert.deepEqual([kind, updateCount], ["update", 5]);
      assert.deepEqual([capture.builds[base].kind, capture.builds[base].frame], ["build", 0]);
    },
  },
  { name: "prerecorded", options: { trigger: { frames: [[5, 6]] } }, dispatches: inFrames(5, 6) },
  {
    name: "labels",
    variant: "command label",
    options: { trigger: { labels: ["marked"] } },
    dispatches: [1, 4, 7].map((frame) => at("a", 10 + frame, labelled(frame, "marked"))),
    check: (_capture, { captured }) => assert.match(captured.stderr, /^VKD3D_CONFIG=(.+,)?debug_utils$/m),
  },
  {
    name: "labels",
    variant: "queue label",
    options: { trigger: { labels: ["on the queue"] } },
    dispatches: [2, 5].flatMap((frame) => wholeFrame(frame, "on the queue", "plain")),
  },
  { name: "trigger-file", commandLine: ({ trigger }) => ["--trigger", trigger], dispatches: inFrames(2, 6) },
  {
    name: "endless",
    commandLine: () => ["--headless", "--frame", "3", "--frames", "6"],
    // It cannot run to its end without capture, but begins like this case.
    beginsLike: "rebuilds",
    dispatches: inFrames(3),
    lineCount: 6,
  },
  {
    name: "long-run",
    timeoutSeconds: 400,
    options: { trigger: { frames: [[1990, 1990]] }, timingFrames: 3 },
    dispatches: inFrames(1990),
    check(capture) {
      assert.deepEqual(
        buildsOf(capture, "a").map((build) => build.frame),
        [1989, 1990],
      );
      assert.equal(named(capture, "a").omittedBuilds.builds, 1999);
      assert.deepEqual(
        traceSpans(capture).map((span) => span.frame),
        [1987, 1988, 1989, 1990, 1991, 1992, 1993],
      );
    },
  },
];

const again = (name, more) => ({ ...CASES_BY_GROUP.find((it) => it.name === name), ...more });
const CASES_BY_GROUP = [
  ...BINDINGS,
  ...COMMANDS,
  ...QUEUES,
  ...STRUCTURES,
  ...TRANSLATION,
  ...PASSES,
  ...PIPELINES,
  ...BARRIERS,
  ...UNRECORDED,
  ...EXTENSIONS,
  ...TABLES,
  ...GENERATED,
  ...LIFETIMES,
  ...FAULTS,
  ...FRAMES,
];

export const CASES = [
  ...CASES_BY_GROUP,
  ...["push-descriptors", "descriptor-buffer", "secondary", "rebuilt-between"].map((name) =>
    again(name, { variant: "pipeline", tracer: "pipeline" }),
  ),
  ...["deferred", "instance-pointers", "secondary-pass"].map((name) =>
    again(name, { variant: "below the validation layer", belowValidation: true }),
  ),
];

export function titleOf({ name, variant, mock }) {
  return `${name}${variant ? `, ${variant}` : ""}${mock ? " (mock driver)" : ""}`;
}
