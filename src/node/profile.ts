import { type Profile, profileCapture } from "../analysis/diff/profile.ts";
import type { TraversalOptions } from "../analysis/diff/traversal.ts";
import type { Capture } from "../model/capture.ts";
import { openReplay } from "./replay.ts";

/** A profile with its modelled figures, from a replay whose trees and workers are freed at once. */
export async function profileWithReplay(capture: Capture, options: TraversalOptions = {}): Promise<Profile> {
  const replay = openReplay(capture);
  try {
    return await profileCapture(capture, { ...options, replay });
  } finally {
    replay.close();
  }
}
