import { expect, it } from "vitest";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { instancesAt, triangleAt } from "../support/records.ts";

const blas = (fields) => (recorder) =>
  recorder.buildBlas(recorder.createStructure({}), [{ ...triangleAt(0)[0], ...fields }]);
const tlas = (fields) => (recorder) =>
  recorder.buildTlas(recorder.createStructure({}), { ...instancesAt(1n), ...fields });
const span = (fields) => (recorder) => {
  const queue = recorder.tracepoints.addQueue({ name: "main" });
  recorder.tracepoints.addSpan({ queue, stage: "compute", name: "a", beginNs: 0n, endNs: 5n, ...fields });
};
const RAY = { launch: 0, origin: [0, 0, 0], direction: [0, 0, 1], tMin: 0, tMax: 9 };

it.each([
  ["`indices` must be a Uint32Array.", blas({ indices: Uint16Array.of(0, 1, 2) })],
  ["`positions` must be a Float32Array.", blas({ positions: [0, 0, 0] })],
  ["`transform` must be a Float32Array of length 12.", blas({ transform: new Float32Array(16) })],
  ["`flags` must be a whole number, not undefined.", blas({ flags: undefined })],
  ["`mask` must be a Uint8Array of length 1.", tlas({ mask: new Uint8Array(2) })],
  ["size must be a whole number, not 0.5.", (recorder) => recorder.beginDispatch({ size: [0.5, 1, 1] })],
  ["size must be a whole number, not undefined.", (recorder) => recorder.beginDispatch({ size: [4, 4] })],
  ["A ray's `outcome` must be", (recorder) => recorder.beginDispatch({ size: [1, 1, 1] }).addRay(RAY)],
  ["`beginNs` and `endNs` must be bigints.", span({ beginNs: 0, endNs: 5 })],
  ["`stage` and `name` must be strings.", span({ name: undefined })],
  ["There is no queue 0.", (recorder) => recorder.tracepoints.addSpan({ queue: 0 })],
])("refuses what a file could not hold: %s", async (message, call) => {
  const recorder = await Recorder.create(memorySink());
  expect(() => call(recorder)).toThrow(message);
});
