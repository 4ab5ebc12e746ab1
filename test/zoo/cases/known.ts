// The words in which cases state their known answers. zoo.h describes the rays and scenes.

import assert from "node:assert/strict";
import { Stage } from "../../../src/model/timeline.ts";

export const DEPTHS = { a: 1, b: 2, c: 3, d: 4 };

/** A dispatch whose rays meet a scene. `more` holds what differs from the usual; see `checkDispatch`. */
export const at = (tlas, depth = DEPTHS[tlas], more = {}) => ({ tlas, depth, ...more });
export const plain = (scenes, more = {}) => [...scenes].map((tlas) => at(tlas, DEPTHS[tlas], more));
export const over = (...blases) => [at("a", 5, { blases })];
export const OVER_NOTHING = over("wall", "dangling", "wall");

const stageNames = (capture, { pipelineHash }) =>
  capture.pipelines.find((it) => it.apiHash === pipelineHash).stages.map((stage) => stage.name);
const USUAL_STAGES = ["trace.rgen", "sky.rmiss", "wall.rchit"];

export function hasUsualPipeline(capture) {
  const [dispatch] = capture.dispatches;
  const { raygen, miss, hit } = dispatch.bindingTables;
  assert.deepEqual([raygen.groups, miss.groups, hit.groups], [[0], [1], [2]]);
  assert.deepEqual(stageNames(capture, dispatch), USUAL_STAGES);
}

export const named = (capture, name) => capture.structures.find((structure) => structure.name === name);
export const buildsOf = (capture, name) =>
  capture.builds.filter((build) => capture.structures[build.structure].name === name);
export const traceSpans = (capture) =>
  capture.timeline.spans.filter(({ stage }) => stage === Stage.rays || stage === Stage.compute);

export const inShadow = (tlas, more) => at(tlas, DEPTHS[tlas], { shadow: true, ...more });
export const recordCounts =
  (miss, hit) =>
  ({ dispatches: [{ bindingTables: tables }] }) =>
    assert.deepEqual([tables.miss.groups, tables.hit.groups], [Array(miss).fill(1), Array(hit).fill(2)]);
