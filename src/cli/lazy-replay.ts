import type { TableContext } from "../analysis/tables/table.ts";
import type { Traversal } from "../formats/format.ts";
import type { Capture } from "../model/capture.ts";
import type { CaptureReplay } from "../replay/index.ts";

export interface LazyReplay extends Traversal, Pick<TableContext, "replayDispatch"> {}

/** Runs a task with a replay that starts, workers and all, only if the task uses it. */
export async function withLazyReplay<Result>(
  capture: Capture,
  task: (replay: LazyReplay) => Promise<Result>,
): Promise<Result> {
  let started: Promise<CaptureReplay> | undefined;
  const replay = (): Promise<CaptureReplay> => {
    started ??= import("../node/replay.ts").then(({ openReplay }) => openReplay(capture));
    return started;
  };
  try {
    return await task({
      tree: async (build) => (await replay()).tree(build),
      async *countedRays(dispatch) {
        yield* (await replay()).countedRays(dispatch);
      },
      async *replayDispatch(dispatch) {
        yield* (await replay()).replayDispatch(dispatch);
      },
    });
  } finally {
    (await started)?.close();
  }
}
