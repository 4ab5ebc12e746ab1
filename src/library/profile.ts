import {
  type DispatchProfile,
  type FramePart,
  frameParts,
  type ProfileOptions,
  profilePasses,
} from "../analysis/profile/index.ts";
import type { Capture } from "../model/capture.ts";
import type { Warning } from "../model/warnings.ts";

export type { ProfileOptions };

export interface Profile {
  /** Traversal and each shader over all those passes, costliest first. */
  parts: FramePart[];
  dispatches: DispatchProfile[];
  warnings: Warning[];
}

/** Where each pass spends its time: in traversal or in which shader, for which site and for which object. */
export async function profile(capture: Capture, options: ProfileOptions = {}): Promise<Profile> {
  const dispatches = await profilePasses(capture, options);
  return { parts: frameParts(dispatches), dispatches, warnings: capture.warnings };
}
