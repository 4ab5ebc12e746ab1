import assert from "node:assert/strict";
import { at, buildsOf, named, traceSpans } from "./known.ts";

const inFrames = (...frames) => frames.map((frame) => at("a", 10 + (frame % 50), { frame }));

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

export const FRAMES = [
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
  ...[false, true].map((headless) => ({
    name: "swapchain-aliases",
    variant: headless ? "stand-in swapchain" : undefined,
    options: { headless, trigger: { frames: [[3, 3]] } },
    dispatches: inFrames(3),
    check: async (capture) => assert.deepEqual([...(await capture.readPicture(0)).rgb], Array(24).fill(77)),
  })),
  { name: "annotations", options: { headless: true }, dispatches: inFrames(0) },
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
