import { parentPort } from "node:worker_threads";
import { runJob } from "./jobs.ts";

// A job that throws ends the thread, and the pool hears of that.
parentPort?.on("message", async (job) => parentPort?.postMessage(await runJob(job)));
