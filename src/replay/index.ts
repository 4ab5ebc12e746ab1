import type { Capture } from "../model/capture.ts";
import type { CaptureReplay, Engine, ReplayOptions, WorkerPool } from "./api.ts";

export type * from "./api.ts";
export * from "./description.ts";
export * from "./results.ts";
export { treeSizeBytes } from "./tree-size.ts";

/** For scenes of your own. In Node, `threadPool` of `node/replay.ts` gives a pool. */
export declare function createEngine(pool?: WorkerPool): Engine;

/** In Node, `openReplay` of `node/replay.ts` calls this with a pool that suits the capture. */
export declare function createReplay(capture: Capture, options?: ReplayOptions): CaptureReplay;

/** The inside of a pool's worker: pass every message to the function that this returns. */
export declare function createReplayServer(
  reply: (message: unknown, transfer: ArrayBuffer[]) => void,
): (message: unknown) => void;
