import { errorMessage } from "../model/errors.ts";
import { buffersOf, ERROR_TYPES, LocalLane, type Reply, type Request } from "./lanes.ts";

/** The inside of a pool's worker: pass every message to the function that this returns. */
export function createReplayServer(
  reply: (message: unknown, transfer: ArrayBuffer[]) => void,
): (message: unknown) => void {
  const lane = new LocalLane();
  return (request) =>
    void lane.send(request as Request).then(
      (result) => {
        const buffers = [...buffersOf([result, request])];
        reply({ result, spent: buffers } satisfies Reply, buffers);
      },
      (error) =>
        reply(
          {
            message: errorMessage(error),
            errorType: ERROR_TYPES.findIndex((Type) => error instanceof Type),
          } satisfies Reply,
          [],
        ),
    );
}
