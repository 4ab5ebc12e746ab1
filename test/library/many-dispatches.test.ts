// A frame can have thousands of dispatches and a million instances, so no verb may go through all of both.
import { expect, test } from "vitest";
import { diff, profile } from "../../src/index.ts";
import { recordReach } from "../../src/library/launch.ts";
import { timedCapture } from "../support/timed-scenes.ts";

const single = await timedCapture(undefined, { side: 4 });

async function readCount(dispatchCount, verb) {
  let count = 0;
  await verb({
    ...single,
    dispatches: Array(dispatchCount).fill(single.dispatches[0]),
    readRays: () => single.readRays(0),
    readInstances(build) {
      count++;
      return single.readInstances(build);
    },
  });
  return count;
}

test.each([
  ["profile", profile],
  ["diff", (capture) => diff(capture, capture)],
  ["recordReach", (capture) => Promise.all(capture.dispatches.map((_, at) => recordReach(capture, at)))],
])("%s does not read a TLAS again for each dispatch", async (_, verb) => {
  expect(await readCount(5, verb)).toBe(await readCount(1, verb));
});
