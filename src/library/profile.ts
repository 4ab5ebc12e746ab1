import {
  type DispatchProfile,
  type FramePart,
  frameParts,
  profileDispatch,
  splitsOf,
} from "../analysis/profile/index.ts";
import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import type { DispatchIndex } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import type { Warning } from "../model/warnings.ts";
import type { WorkOptions } from "./work.ts";

export interface ProfileOptions extends Pick<WorkOptions, "onProgress"> {
  /** By default all. */
  dispatch?: DispatchIndex;
}

export interface Profile {
  /** Traversal and each shader over all those passes, costliest first. */
  parts: FramePart[];
  dispatches: DispatchProfile[];
  warnings: Warning[];
}

/** Where each pass spends its time: in traversal or in which shader, for which site and for which object. */
export async function profile(
  capture: Capture,
  { dispatch, onProgress }: ProfileOptions = {},
): Promise<Profile> {
  const splits = splitsOf(capture).filter((split) => dispatch === undefined || split.dispatch === dispatch);
  if (splits.length === 0 && dispatch !== undefined && capture.dispatches.length > 0) {
    throw new InputError(
      `there is no dispatch ${dispatch}. Choose one from 0 to ${capture.dispatches.length - 1}.`,
    );
  }
  if (splits.length === 0) {
    throw new InputError("the capture holds no pass that traces rays. Record one with `rayscope capture`.");
  }
  const rayCountOf = (index = -1): number => capture.dispatches[index]?.rayCount ?? 0;
  const totalRays = sumOf(splits, (split) => rayCountOf(split.dispatch));
  const dispatches: DispatchProfile[] = [];
  let doneRays = 0;
  for (const split of splits) {
    if (split.dispatch === undefined) dispatches.push({ ...split, objects: [], records: [] });
    else
      dispatches.push(
        await profileDispatch(capture, split.dispatch, (done) => onProgress?.(doneRays + done, totalRays)),
      );
    doneRays += rayCountOf(split.dispatch);
  }
  return { parts: frameParts(dispatches), dispatches, warnings: capture.warnings };
}
