import { expect, it } from "vitest";
import { ENDS_LAUNCH, ENTRY_BYTES } from "../../src/spirv/log-layout.ts";
import { PAGE_RAYS } from "../../src/vulkan/results/laps/layout.ts";
import { joinPages } from "../../src/vulkan/results/laps/reader.ts";
import { LogStream } from "../../src/vulkan/results/log-stream.ts";
import { runJob } from "../../src/vulkan/workers/jobs.ts";
import { Log } from "../support/logs.ts";

const EXIT = { ending: ENDS_LAUNCH, ray: 0 };

/** Fifty subgroups are under way at a time, and one lane of each writes its first entry last. */
function longLog() {
  const log = new Log();
  const running = [];
  const end = ({ start, idle, lanes }) => {
    log.add(lanes, start + 9000 + (start % 7000), start + 17_000, EXIT);
    log.add([idle], start, start + 18_000, { ...EXIT, probeTicks: 64 });
  };
  for (let start = 0; log.tokenCount < 2.2 * PAGE_RAYS; start += 1000) {
    const [idle, ...lanes] = log.launch(32, start);
    log.trace(lanes, start, start + 500);
    if (running.push({ start, idle, lanes }) > 50) end(running.shift());
  }
  running.forEach(end);
  return log;
}

async function streamed(log, keptShare, maxThreads, turnEntries) {
  const entryCount = Math.floor(log.entryCount * keptShare);
  const { tokenCount, bytes } = log;
  const context = log.context({ entryCount, keptShare, maxTicks: 1e6 });
  const [dispatch, shards, warnings] = [{}, new Set(), []];
  const run = (name, input) => {
    shards.add(input.shard.index);
    return runJob({ name, input });
  };
  const pool = { maxThreads, run, endSeries() {} };
  const stream = new LogStream(dispatch, context, pool, { add: (code) => warnings.push(code) }, turnEntries);
  const reads = [];
  for (let start = 0; start < entryCount; start += 30_000) {
    const end = Math.min(entryCount, start + 30_000);
    reads.push(stream.add({ start, end, blocks: bytes.subarray(start * ENTRY_BYTES, end * ENTRY_BYTES) }));
  }
  const pages = [];
  for (let firstRay = 0; firstRay < tokenCount; firstRay += PAGE_RAYS) {
    const { times = [], timedCount = 0 } = await stream.nextPage({
      firstRay,
      tokenCount: Math.min(PAGE_RAYS, tokenCount - firstRay),
    });
    pages.push(Buffer.from(joinPages(times, timedCount).buffer));
  }
  await Promise.all(reads);
  return { shardCount: shards.size, times: Buffer.concat(pages), clock: dispatch.clock, warnings };
}

it.each([
  ["whole, in short turns", 1, 1000, 4],
  ["whole, in turns that leave pages empty", 1, 70_000, 2],
  ["cut short", 0.7, 1000, 4],
])(
  "gives the same on several threads as on one, for a log that is %s",
  async (_, keptShare, turnEntries, shardCount) => {
    const log = longLog();
    const [one, many] = [
      await streamed(log, keptShare, 1, turnEntries),
      await streamed(log, keptShare, 12, turnEntries),
    ];
    expect([one.shardCount, many.shardCount]).toEqual([1, shardCount]);
    expect(one.times.length).toBeGreaterThan(PAGE_RAYS);
    expect(Buffer.compare(one.times, many.times)).toBe(0);
    const near = (name) => expect.closeTo(one.clock[name], 3);
    expect(many.clock).toEqual({
      ...one.clock,
      raylessTicks: near("raylessTicks"),
      recordingTicks: near("recordingTicks"),
    });
    expect(many.warnings).toEqual(keptShare < 1 ? ["shader-times-lost"] : []);
  },
);
