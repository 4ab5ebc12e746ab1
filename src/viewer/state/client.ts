// The page's end of the worker.
import { signal } from "@preact/signals";
import {
  type PoolRequest,
  type Progress,
  REPLAY_WORKER,
  type Reply,
  type Request,
  type Slot,
} from "../worker/protocol.ts";
import type { ServiceArgs, ServiceName, ServiceResult } from "../worker/services.ts";

/** The worker's bundle, put here by the build: a page opened from disk can start only inline workers. */
declare const WORKER_SOURCE: string;

export interface CallOptions {
  /** An aborted call never settles. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

interface PendingCall extends CallOptions {
  resolve(result: unknown): void;
  reject(error: Error): void;
  progress?: Progress;
}

/** How many calls are under way, and the progress of the latest that reports any. */
export const activity = signal<{ callCount: number; progress?: Progress }>({ callCount: 0 });

const pending = new Map<number, PendingCall>();
let lastId = 0;
let defaultSlot: Slot = "first";

/** The file that a service reads unless its arguments name one. */
export function setDefaultSlot(slot: Slot): void {
  defaultSlot = slot;
}

const workerUrl = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
const worker = new Worker(workerUrl);
const post = (request: Request): void => worker.postMessage(request);

const replayWorkers = new Map<number, Worker>();

function servePool(request: PoolRequest): void {
  const { id } = request;
  if (request.kind === "stop-replay-worker") {
    replayWorkers.get(id)?.terminate();
    replayWorkers.delete(id);
    return;
  }
  const started = new Worker(workerUrl, { name: REPLAY_WORKER });
  started.onerror = ({ message = "A replay worker did not start" }) =>
    post({ kind: "replay-worker-failed", id, message });
  started.postMessage(request.port, [request.port]);
  replayWorkers.set(id, started);
}

function showActivity(): void {
  const progress = [...pending.values()].findLast((call) => call.progress)?.progress;
  activity.value = { callCount: pending.size, progress };
}

worker.onmessage = ({ data }: MessageEvent<Reply | PoolRequest>) => {
  if (data.kind === "start-replay-worker" || data.kind === "stop-replay-worker") return servePool(data);
  const call = pending.get(data.id);
  if (!call) return;
  if (data.kind === "progress") {
    call.progress = data.progress;
    call.onProgress?.(data.progress);
  } else {
    pending.delete(data.id);
    if (data.kind === "result") call.resolve(data.result);
    else call.reject(new Error(data.message));
  }
  showActivity();
};

worker.onerror = ({ message }) => {
  for (const call of pending.values()) call.reject(new Error(`The viewer's worker failed: ${message}`));
  pending.clear();
  showActivity();
};

export function call<Name extends ServiceName>(
  service: Name,
  args: ServiceArgs<Name>,
  options: CallOptions = {},
): Promise<ServiceResult<Name>> {
  return new Promise((resolve, reject) => {
    const id = ++lastId;
    pending.set(id, { ...options, resolve, reject });
    options.signal?.addEventListener("abort", () => {
      if (!pending.delete(id)) return;
      post({ kind: "cancel", id });
      showActivity();
    });
    post({ kind: "call", id, service, args, slot: defaultSlot });
    showActivity();
  });
}
