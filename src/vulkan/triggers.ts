// What is captured. The layer decides it (layer/host/trigger.c); the host tells it of requests from outside.

import { existsSync, rmSync } from "node:fs";

/** Both ends are included. */
export type Range = readonly [first: number, last: number];

/** The conditions add up, and each may fire many times. */
export interface TriggerOptions {
  /** Counted from 0; a frame ends at each present. */
  frames?: Range[];
  /** Counted from 0, over the submits that hold graphics or compute command buffers. */
  submits?: Range[];
  /** Captures the dispatches inside debug labels of these names. */
  labels?: string[];
  /** Captures the next frame whenever this file appears. It is deleted. */
  file?: string;
  /** Is asked many times a second, and captures the next frame by answering true. */
  poll?(): boolean;
  /** Each is asked at the start of a frame's tracing, and captures that frame by answering true. The program waits for them. */
  requests?: (() => boolean)[];
}

const POLL_MS = 10;
const FILE_POLL_MS = 500;

function takeFile(path: string): boolean {
  try {
    rmSync(path);
    return true;
  } catch {
    return false;
  }
}

/** Calls `request` whenever a frame is asked for. Returns a function that stops this. */
export function watchRequests({ poll, file }: TriggerOptions, request: () => void): () => void {
  const timers: NodeJS.Timeout[] = [];
  if (poll) timers.push(setInterval(() => poll() && request(), POLL_MS));
  if (file !== undefined) {
    // The layer takes the file at once, unless a sandbox hides it from the program.
    let wasThere = false;
    const takeIfLeft = (): void => {
      if (wasThere && takeFile(file)) request();
      wasThere = existsSync(file);
    };
    timers.push(setInterval(takeIfLeft, FILE_POLL_MS));
  }
  return () => timers.forEach(clearInterval);
}
