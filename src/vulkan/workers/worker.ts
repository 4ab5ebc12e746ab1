import { parentPort } from "node:worker_threads";
import { movedBuffers, runJob } from "./jobs.ts";

let done = Promise.resolve();

// Results go back in the order of their jobs. One that throws ends the thread, and the pool hears of that.
parentPort?.on("message", (job) => {
  done = done.then(async () => {
    const result = await runJob(job);
    parentPort?.postMessage(result, movedBuffers(result));
  });
});
