// What every verb shares: its options, and the replay that it works on.

import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { ProgressListener } from "../model/progress.ts";
import { type CaptureReplay, createReplay, type TreeShape, type WorkerPool } from "../replay/index.ts";

export interface WorkOptions {
  /** Threads to replay on, from `threadPool` in `rayscope/node`. By default the calling thread does it all. */
  pool?: WorkerPool;
  /** Replays only about this many rays, the same in every run. */
  sampleRays?: number;
  onProgress?: ProgressListener;
}

const keptReplays = new WeakMap<Capture, CaptureReplay>();

/** Until `close`, all verbs on this capture share one set of trees and these threads. Otherwise each builds its own. */
export function keepTrees(capture: Capture, { pool }: Pick<WorkOptions, "pool"> = {}): { close(): void } {
  const replay = createReplay(capture, { pool });
  keptReplays.set(capture, replay);
  return {
    close() {
      if (keptReplays.get(capture) === replay) keptReplays.delete(capture);
      replay.close();
    },
  };
}

/** Lends a task the capture's kept replay, or one that ends with the task. Trees and threads start on first use. */
export async function withReplay<Result>(
  capture: Capture,
  { pool, sampleRays, shape }: WorkOptions & { shape?: TreeShape },
  task: (replay: CaptureReplay) => Promise<Result>,
): Promise<Result> {
  if (sampleRays !== undefined && !(sampleRays >= 1)) {
    throw new InputError(`sampleRays must be 1 or more, not ${sampleRays}.`);
  }
  const kept = shape ? undefined : keptReplays.get(capture);
  const replay = kept ?? createReplay(capture, { pool, shape });
  try {
    return await task(replay);
  } finally {
    if (!kept) replay.close();
  }
}

/** The same options for one phase of a verb, whose progress then carries the phase's name. */
export function inPhase<Options extends WorkOptions>(activity: string, options: Options): Options {
  return {
    ...options,
    onProgress: (done: number, total: number) => options.onProgress?.(done, total, activity),
  };
}
