import type { Progress, Slot } from "./protocol.ts";
import type { Session } from "./session.ts";

export class Cancelled extends Error {}

export interface Reporter {
  /** Tells the page how far the work is. It throws `Cancelled` once nobody waits for the result. */
  report(progress: Progress): void;
}

/** One call from the page. A service is a function of a job and of plain arguments. */
export interface Job extends Reporter {
  /** Throws where no capture is open in the slot. */
  session(slot?: Slot): Session;
  /** Puts a capture in a slot, and closes what was there. */
  replace(slot: Slot, session: Session): void;
  /** Gives these arrays to the page with the result, without a copy. The worker must not use them again. */
  transfer(...arrays: ArrayBufferView[]): void;
}

/** A listener for the `onProgress` option of analyses. */
export function progressOf(reporter: Reporter, activity: string): (done: number, total: number) => void {
  reporter.report({ activity });
  return (done, total) => reporter.report({ activity, share: total > 0 ? done / total : undefined });
}

/** Lets waiting messages in, so that a long job neither blocks a short one nor outlives its cancellation. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(undefined);
  });
}
