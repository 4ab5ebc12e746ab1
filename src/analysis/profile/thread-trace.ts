// A thread trace samples the waves of a few SIMDs, and so gives a split for each pipeline, not for each dispatch.

import { sumOf } from "../../model/collections.ts";
import type { Pipeline } from "../../model/pipelines.ts";
import type { ProfilePart } from "./types.ts";

export const SAMPLED_NOTE =
  "Shares are of the waves that the thread trace followed in detail, over all dispatches of the pipeline. Any-hit and intersection shaders may lie inside traversal.";

export function sampledParts({ functions }: Pipeline, timeNs: number | undefined): ProfilePart[] {
  const total = sumOf(functions, ({ sampledNs = 0 }) => sampledNs);
  const parts = functions.flatMap(({ name, role, stage, sampledNs }): ProfilePart[] => {
    if (!sampledNs) return [];
    const share = sampledNs / total;
    return [
      {
        kind: role === "prolog" ? "raygen" : role,
        name,
        stage,
        share,
        timeNs: timeNs && Math.round(share * timeNs),
      },
    ];
  });
  return parts.sort((a, b) => b.share - a.share);
}
