import type { Capture } from "./capture.ts";
import { InputError } from "./errors.ts";

export function mergeCaptures(captures: Capture[]): Capture {
  if (captures.length > 1) throw new InputError("several files cannot be joined yet");
  return captures[0];
}
