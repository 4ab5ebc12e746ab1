import { expect, it } from "vitest";
import { check, diff } from "../../src/index.ts";
import { grid, record } from "../support/scenes.ts";

async function hashReads(count) {
  const capture = await record(async (stage) => {
    stage.tlas([stage.blas("floor", grid(1))]);
    for (let at = 1; at <= count; at++) await stage.trace({ side: 1, pipelineHash: BigInt(at) });
  });
  let reads = 0;
  const pipelines = capture.dispatches.map(({ pipelineHash }) => ({
    kind: "ray-tracing",
    functions: [],
    get apiHash() {
      reads++;
      return pipelineHash;
    },
  }));
  const counted = { ...capture, pipelines };
  await check(counted);
  await diff(counted, counted);
  return reads;
}

it("finds the pipeline of a dispatch without going through the others", async () => {
  expect(await hashReads(40)).toBeLessThan(2.1 * (await hashReads(20)));
});
