// Runs one verb of the built library, and prints what that cost. Usage: node verb.mjs VERB CAPTURE THREADS

import { check, diff, replay } from "../../dist/index.js";
import { exportFile, openFile, threadPool } from "../../dist/node/index.js";

const [verb, path, threads] = process.argv.slice(2);
const options = { pool: threadPool(Number(threads)) };
const capture = await openFile(path);
const verbs = {
  check: () => check(capture, options),
  replay: () => replay(capture, options),
  diff: async () => diff(capture, await openFile(path), options),
  export: () => exportFile(capture, `${path}.rra`, options),
};
const result = await verbs[verb]();
const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
console.log(
  JSON.stringify({
    wallS: process.uptime(),
    cpuS: (userCPUTime + systemCPUTime) / 1e6,
    peakBytes: maxRSS * 1024,
    replayedRays: result.rayCount,
  }),
);
