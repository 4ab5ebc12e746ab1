import type { WorkerPool } from "../../replay/index.ts";
import type { PoolRequest } from "./protocol.ts";

const MAX_THREADS = 6;

let lastId = 0;
const errorListeners = new Map<number, (error: Error) => void>();

export function noteFailedWorker(id: number, message: string): void {
  errorListeners.get(id)?.(new Error(message));
}

function askPage(request: PoolRequest, transfer: Transferable[] = []): void {
  self.postMessage(request, { transfer });
}

/** Leaves a core to the page. Even one worker pays, as it keeps this one free to answer. */
export function replayPool(): WorkerPool {
  return {
    size: Math.max(1, Math.min(navigator.hardwareConcurrency - 1, MAX_THREADS)),
    sharesMemory: crossOriginIsolated,
    start(onMessage, onError) {
      const id = ++lastId;
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => onMessage(data);
      errorListeners.set(id, onError);
      askPage({ kind: "start-replay-worker", id, port: port2 }, [port2]);
      return {
        post: (message, transfer) => port1.postMessage(message, transfer),
        close() {
          port1.close();
          errorListeners.delete(id);
          askPage({ kind: "stop-replay-worker", id });
        },
      };
    },
  };
}
