import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import { PARAMETER_NAMES } from "../state/parameter-names.ts";
import { currentDispatch, isTlas, selectObject } from "../state/selection.ts";
import { type Patch, snapshot } from "../state/url.ts";

interface World {
  build: BuildIndex;
  patch: Patch;
}

const lastWorlds = new WeakMap<CaptureTables, World>();

/** For a BLAS that is open alone, the way back to the TLAS as it was last seen. */
export function wayBack(capture: CaptureTables, build: BuildIndex): World | undefined {
  if (isTlas(capture, build)) {
    const { object, visibility } = PARAMETER_NAMES;
    lastWorlds.set(capture, { build, patch: snapshot([...object, ...visibility, "camera"]) });
    return undefined;
  }
  const traced = capture.dispatches[currentDispatch.value ?? -1]?.tlasBuilds[0];
  if (traced === undefined || !capture.builds[traced]) return lastWorlds.get(capture);
  return lastWorlds.get(capture) ?? { build: traced, patch: selectObject({ build: traced }) };
}
