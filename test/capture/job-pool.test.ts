import { expect, it } from "vitest";
import { ENDS_LAUNCH, ENTRY_BYTES } from "../../src/spirv/log-layout.ts";
import { JobPool } from "../../src/vulkan/workers/job-pool.ts";
import { Log, timesIn } from "../support/logs.ts";

it("keeps each series of jobs on one thread and in order, while others come between", async () => {
  const pool = new JobPool();
  const logs = [1, 2, 3, 4, 5].map((laneCount) => {
    const log = new Log();
    const lanes = log.launch(laneCount, 0);
    for (let tick = 0; tick < 9000; tick += 1000) log.trace(lanes, tick, tick + 100);
    log.add(lanes, 9000, 9100, { ending: ENDS_LAUNCH, ray: 0 });
    return { log, series: {}, jobs: [] };
  });
  for (let piece = 0; piece < 10; piece++) {
    for (const [id, { log, series, jobs }] of logs.entries()) {
      const context = log.context({ maxTicks: 1e6 });
      const sizeBytes = (log.entryCount / 10) * ENTRY_BYTES;
      const entries = log.bytes.subarray(piece * sizeBytes, (piece + 1) * sizeBytes);
      jobs.push(pool.run("readLog", { entries, id, context }, sizeBytes, series));
    }
  }
  for (const { log, jobs } of logs) {
    const pages = (await Promise.all(jobs)).flatMap((result) => result.pages);
    expect(timesIn(pages)).toEqual(log.read().times);
  }
  await pool.close();
});
