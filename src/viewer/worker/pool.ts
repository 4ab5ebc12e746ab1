import type { WorkerPool } from "../../replay/index.ts";

/** A worker with this name traces rays for the one that started it. */
export const REPLAY_WORKER = "replay";

const MAX_THREADS = 6;

let workerUrl: string | undefined;

export function setWorkerSource(source: string): void {
  workerUrl = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}

/** Leaves a core to the page. Even one worker pays, as it keeps this one free to answer. */
export function replayPool(): WorkerPool | undefined {
  const url = workerUrl;
  if (url === undefined) return undefined;
  return {
    size: Math.max(1, Math.min(navigator.hardwareConcurrency - 1, MAX_THREADS)),
    sharesMemory: crossOriginIsolated,
    start(onMessage, onError) {
      const worker = new Worker(url, { name: REPLAY_WORKER });
      worker.onmessage = ({ data }) => onMessage(data);
      worker.onerror = ({ message }) => onError(new Error(message ?? "A replay worker did not start"));
      return {
        post: (message, transfer) => worker.postMessage(message, transfer),
        close: () => worker.terminate(),
      };
    },
  };
}
