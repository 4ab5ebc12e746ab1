// What test/fixtures/version-2-complete.rayscope holds: the capture of version 1, and every field that version 2 adds.
import { NONE } from "../../src/model/common.ts";
import { versionOneCapture } from "./version-1.ts";

const OPTIONAL_COLUMNS = {
  site: Uint32Array.of(0, 1, 0, NONE),
};

export function versionTwoCapture() {
  const capture = versionOneCapture(4);
  return {
    ...capture,
    async *readRays(dispatch) {
      for await (const batch of capture.readRays(dispatch))
        yield dispatch === 1 ? { ...batch, ...OPTIONAL_COLUMNS } : batch;
    },
  };
}
