import type { ProgressListener } from "../../model/progress.ts";
import type { Progress } from "./protocol.ts";

export class Cancelled extends Error {}

export interface Reporter {
  /** Tells the page how far the work is. It throws `Cancelled` once nobody waits for the result. */
  report(progress: Progress): void;
}

/** A listener for the `onProgress` option of the verbs. */
export function progressOf(reporter: Reporter, activity: string): ProgressListener {
  reporter.report({ activity });
  return (done, total, phase = activity) =>
    reporter.report({ activity: phase, share: total > 0 ? done / total : undefined });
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
