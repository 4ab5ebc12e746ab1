import type { ProgressListener } from "../../model/progress.ts";
import { formatShare } from "../../model/units.ts";

const QUIET_MS = 500;
const REDRAW_MS = 100;

/** Runs a task with a progress line on stderr, which appears only on a terminal and once the task proves slow. */
export async function withProgress<Result>(
  activity: string,
  task: (onProgress: ProgressListener) => Promise<Result>,
): Promise<Result> {
  let nextDrawMs = performance.now() + QUIET_MS;
  let drawn = false;
  try {
    return await task((done, total, phase = activity) => {
      if (!process.stderr.isTTY || performance.now() < nextDrawMs) return;
      nextDrawMs = performance.now() + REDRAW_MS;
      drawn = true;
      process.stderr.write(`\r\x1b[K${phase} ${formatShare(done / total, 0)}`);
    });
  } finally {
    if (drawn) process.stderr.write("\r\x1b[K");
  }
}
