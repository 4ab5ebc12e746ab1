import { BuildFlag } from "../../../model/flags.ts";
import { counted, formatBytes } from "../../../model/units.ts";
import type { Context, Version } from "../support/context.ts";
import { Memory, memoryGravity } from "../support/memory.ts";
import type { Observation, Rule } from "../support/rule.ts";
import {
  capitalised,
  groupBy,
  measured,
  modelled,
  structureCulprit,
  sumOf,
  titles,
} from "../support/wording.ts";

/** Vendors report that compaction about halves a static BLAS. */
const USUAL_SAVING = 0.5;
const LEAST_SAVED_BYTES = 4096;
/** An engine reads compacted sizes back without waiting, so it compacts some frames after the build. */
const FRAMES_TO_COMPACT = 8;

/** What compaction saved where this capture shows it, and else the usual. */
function savedPart({ capture: { structures }, versions }: Context): { part: number; isSeen: boolean } {
  const pairs = versions.flatMap(({ kind, source, structure }) => {
    const before =
      kind === "compact" && source !== undefined && structures[versions[source].structure].sizeBytes;
    const after = structures[structure].sizeBytes;
    return before && after ? { before, after } : [];
  });
  if (pairs.length === 0) return { part: USUAL_SAVING, isSeen: false };
  return {
    part: 1 - sumOf(pairs, ({ after }) => after) / sumOf(pairs, ({ before }) => before),
    isSeen: true,
  };
}

/** Whether the program itself treats it as static, or was seen to leave it so. Anything else would be a guess. */
function isSurelyLeftUncompacted(context: Context, blas: Version): boolean {
  if (blas.flags & BuildFlag.allowCompaction) return context.unchangedFrames(blas) >= FRAMES_TO_COMPACT;
  return (
    context.isStatic(blas) ||
    (blas.flags & (BuildFlag.preferFastTrace | BuildFlag.allowUpdate)) === BuildFlag.preferFastTrace
  );
}

export const missingCompaction: Rule = {
  id: "missing-compaction",
  summary: "A static BLAS is not compacted",
  needs: ["scene", "sizes"],
  yieldsTo: ["unused-blas"],
  find(context) {
    const { versions, hasHistory } = context;
    const copied = new Set(versions.map(({ source }) => source));
    const uncompacted = context.blases.filter((blas) => {
      if (blas.kind !== "build" || copied.has(blas.index) || !context.isWrittenOnce(blas)) return false;
      // A snapshot does not say whether a BLAS that allows compaction has had it.
      if (!hasHistory && blas.flags & BuildFlag.allowCompaction) return false;
      return context.isStatic(blas) || !(blas.flags & (BuildFlag.allowUpdate | BuildFlag.preferFastBuild));
    });
    const memory = new Memory(context);
    const { part, isSeen } = savedPart(context);
    return groupBy(uncompacted, (blas) => isSurelyLeftUncompacted(context, blas)).flatMap(
      (group): Observation[] => {
        const bytes = memory.bytesOf(group);
        if (bytes * part < LEAST_SAVED_BYTES) return [];
        group.sort((a, b) => memory.bytesOf([b]) - memory.bytesOf([a]));
        const saving = memory.savingOf(bytes * part, "modelled");
        const objects = group.map((blas) => structureCulprit(context, blas));
        const isSure = isSurelyLeftUncompacted(context, group[0]);
        const why = context.isStatic(group[0])
          ? `stayed unchanged for ${counted(context.unchangedFrames(group[0]), "frame")}`
          : isSure
            ? "was built for fast tracing and no updates, as static meshes are"
            : "was not seen to change";
        return [
          {
            severity: isSure ? memoryGravity(saving) : "hint",
            message: `${capitalised(titles(objects))} ${why}, but ${formatBytes(bytes)} remain uncompacted.`,
            objects,
            evidence: [
              isSeen
                ? measured("saved on the compacted BLASes", part, "share")
                : modelled("usually saved", part, "share"),
            ],
            fix: "If it is static, build it with VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR, copy it in compact mode, and free the original.",
            cost: memory.costOf(group),
            saving,
          },
        ];
      },
    );
  },
};
