import { expect, test } from "vitest";
import { thinRays } from "../../src/export/thin-rays.ts";
import { BytesSink, openCapture, profile, writeCapture } from "../../src/index.ts";
import { timedCapture } from "../support/timed-scenes.ts";

test("the sample of rays in a page has the profile of the whole capture", async () => {
  const clock = { raylessTicks: 2 ** 20, recordingTicks: 2 ** 20 };
  const whole = await timedCapture(undefined, { clock });
  const sink = new BytesSink();
  await writeCapture(thinRays(whole, 1024, () => {}).capture, ".rayscope", sink);
  const figuresOf = async (capture) => {
    const [{ parts, objects }] = (await profile(capture)).dispatches;
    return [...parts, ...objects].map(
      ({ name, share, timeNs, nsPerCall }) => `${name} ${share.toFixed(6)} ${timeNs} ${nsPerCall.toFixed(3)}`,
    );
  };
  expect(await figuresOf(await openCapture(sink.bytes()))).toEqual(await figuresOf(whole));
});
