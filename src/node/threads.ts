import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import { countPrimitives } from "../model/structures.ts";
import type { WorkerPool } from "../replay/index.ts";

// One thread reads the rays for all workers.
const MAX_DEFAULT_THREADS = 8;
// Below this many rays and triangles, starting workers takes longer than they save.
const MIN_WORK_FOR_THREADS = 300_000;

// From the sources too, workers run the built file: they do not inherit a TypeScript loader.
const WORKER_URL = new URL("../../dist/node/replay-worker.js", import.meta.url);
// A worker makes few objects, and the usual room for new ones is 48 MiB.
const WORKER_OPTIONS = { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 3 } };

/** Worker threads to replay on; none for one thread. They start when there is work, and let the process exit. */
export function threadPool(
  threads = Math.min(availableParallelism(), MAX_DEFAULT_THREADS),
): WorkerPool | undefined {
  if (threads < 2) return undefined;
  return {
    size: threads,
    sharesMemory: true,
    start(onMessage, onError) {
      const worker = new Worker(WORKER_URL, WORKER_OPTIONS).on("message", onMessage).on("error", onError);
      return {
        post: (message, transfer) => worker.postMessage(message, transfer),
        setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
        close: () => void worker.terminate(),
      };
    },
  };
}

/** As many threads as the largest of these captures repays. */
export function poolFor(...captures: (Capture | undefined)[]): WorkerPool | undefined {
  const workOf = ({ dispatches, builds }: Capture): number =>
    sumOf(dispatches, ({ rayCount }) => rayCount) +
    sumOf(builds, (build) => countPrimitives(build, "triangles"));
  return captures.some((capture) => capture && workOf(capture) >= MIN_WORK_FOR_THREADS)
    ? threadPool()
    : undefined;
}
