import { expect, it } from "vitest";
import {
  BytesSink,
  check,
  diff,
  keepTrees,
  openCapture,
  replay,
  whatIf,
  writeCapture,
} from "../../src/index.ts";
import { record } from "../support/scenes.ts";

const capture = await record((stage) => stage.floor({ side: 4 }));

// Each of these would otherwise give a report that looks right.
it.each([
  ["no structure 9", () => whatIf(capture, [{ kind: "split", structures: [9] }])],
  ['no vendor "NVIDIA"', () => check(capture, { vendor: "NVIDIA" })],
  ['no rule "thin"', () => check(capture, { rules: ["thin"] })],
  ["no dispatch 5", () => replay(capture, { dispatch: 5 })],
  ["no dispatch 0. The capture holds none", () => replay({ ...capture, dispatches: [] }, { dispatch: 0 })],
  ["limits of a budget", () => check(capture, { baseline: capture })],
  [
    "--table applies only to .parquet, .csv",
    () => writeCapture(capture, ".glb", new BytesSink(), { table: "rays" }),
  ],
  ["exportFile", () => writeCapture(capture, ".html", new BytesSink())],
  ["sampleRays must be 1 or more", () => replay(capture, { sampleRays: 0 })],
])("refuses bad options: %s", async (message, call) => {
  await expect(call()).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringContaining(message),
  });
});

it("points to openFile where openCapture is given a path", async () => {
  await expect(openCapture("frame.rayscope")).rejects.toThrow("use openFile");
});

it("passes on each capture's warnings in a diff", async () => {
  const { warnings } = await diff(capture, {
    ...capture,
    warnings: [{ code: "disk-full", message: "Short." }],
  });
  expect(warnings).toContainEqual({ code: "disk-full", message: "after: Short." });
});

it("builds trees once for all verbs while they are kept", async () => {
  let readCount = 0;
  const watched = {
    ...capture,
    readGeometry(build) {
      readCount++;
      return capture.readGeometry(build);
    },
  };
  const kept = keepTrees(watched);
  const first = await replay(watched);
  expect([await replay(watched), readCount]).toEqual([first, 1]);
  kept.close();
  expect([await replay(watched), readCount]).toEqual([first, 2]);
});
