import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { BuildFlag } from "../../../../model/flags.ts";
import { capitalised } from "../../../../model/names.ts";
import { formatBytes } from "../../../../model/units.ts";
import type { Context, Version } from "../support/context.ts";
import { Memory, memorySeverity } from "../support/memory.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { measured, modelled, spanOf, structureCulprit, titles } from "../support/wording.ts";

/** Vendors report that compaction about halves a static BLAS. */
const USUAL_SAVING = 0.5;
/** Structures start at multiples of this, so one that is no larger has nothing to give. */
const ALIGNMENT_BYTES = 256;
const MIN_SAVED_BYTES = 4 * 1024;
const MIN_WARNING_BYTES = 16 * 1024;
/** An engine reads compacted sizes back without waiting, so it compacts some frames after the build. */
const FRAMES_TO_COMPACT = 8;

/** What compaction saved on the BLASes that the capture shows before and after it. */
function seenSaving({ capture: { structures }, versions }: Context): number | undefined {
  const pairs = versions.flatMap(({ kind, source, structure }) => {
    const before =
      kind === "compact" && source !== undefined && structures[versions[source].structure].sizeBytes;
    const after = structures[structure].sizeBytes;
    return before && after ? { before, after } : [];
  });
  if (pairs.length === 0) return undefined;
  return 1 - sumOf(pairs, ({ after }) => after) / sumOf(pairs, ({ before }) => before);
}

/** Whether the program itself treats it as static, or was seen to leave it so. Anything else would be a guess. */
function isSurelyLeftUncompacted(context: Context, blas: Version): boolean {
  if (blas.flags & BuildFlag.allowCompaction) return context.unchangedFrames(blas) >= FRAMES_TO_COMPACT;
  return (
    context.isStatic(blas) ||
    (blas.flags & (BuildFlag.preferFastTrace | BuildFlag.allowUpdate)) === BuildFlag.preferFastTrace
  );
}

/** A clause that is true of every one of them. */
function whyStatic(context: Context, group: readonly Version[], isSure: boolean): string {
  const was = group.length > 1 ? "were" : "was";
  const ages = group.filter((blas) => context.isStatic(blas)).map((blas) => context.unchangedFrames(blas));
  if (ages.length === group.length) return `stayed unchanged for ${spanOf(ages)} frames`;
  if (!isSure) return `${was} not seen to change`;
  const built = `${was} built for fast tracing and no updates, as static meshes are`;
  return ages.length === 0 ? built : `stayed unchanged for ${spanOf(ages)} frames or ${built}`;
}

export const missingCompaction: Rule = {
  id: "missing-compaction",
  summary: "A static BLAS is not compacted",
  needs: ["scene", "sizes"],
  yieldsTo: ["unused-blas"],
  find(context) {
    const { versions, hasHistory } = context;
    const memory = new Memory(context);
    const copied = new Set(versions.map(({ source }) => source));
    const uncompacted = context.blases.filter((blas) => {
      if (blas.kind !== "build" || copied.has(blas.index) || !context.isWrittenOnce(blas)) return false;
      if (memory.bytesOf([blas]) <= ALIGNMENT_BYTES || !context.isAlive(blas)) return false;
      // A snapshot does not say whether a BLAS that allows compaction has had it.
      if (!hasHistory && blas.flags & BuildFlag.allowCompaction) return false;
      return context.isStatic(blas) || !(blas.flags & (BuildFlag.allowUpdate | BuildFlag.preferFastBuild));
    });
    const seen = seenSaving(context);
    // A driver that never shrinks anything, as lavapipe, says nothing of the GPUs that the program is meant for.
    const part = seen !== undefined && seen > 0 ? seen : USUAL_SAVING;
    const evidence = [
      ...(seen === undefined ? [] : [measured("saved by this driver on other BLASes", seen, "share")]),
      ...(part === seen ? [] : [modelled("usually saved on a GPU", part, "share")]),
    ];
    return groupsOf(uncompacted, (blas) => isSurelyLeftUncompacted(context, blas)).flatMap(
      (group): Observation[] => {
        const bytes = memory.bytesOf(group);
        if (bytes * part < MIN_SAVED_BYTES) return [];
        group.sort((a, b) => memory.bytesOf([b]) - memory.bytesOf([a]));
        const saving = memory.savingOf(bytes * part, "modelled");
        const objects = group.map((blas) => structureCulprit(context, blas));
        const isSure = isSurelyLeftUncompacted(context, group[0]);
        const [it, takes] = objects.length > 1 ? ["each", "take"] : ["it", "takes"];
        const flag = group.every(({ flags }) => flags & BuildFlag.allowCompaction)
          ? ""
          : `build ${it} with VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR, `;
        const steps = `${flag}copy ${flag ? "it" : it} in compact mode, and free the original.`;
        return [
          {
            severity: isSure ? memorySeverity(saving, MIN_WARNING_BYTES) : "hint",
            subject: isSure ? undefined : "unsure",
            message: `${capitalised(titles(objects))} ${whyStatic(context, group, isSure)}, but ${takes} ${formatBytes(bytes)} uncompacted.`,
            objects,
            evidence,
            fix: group.every((blas) => context.isStatic(blas))
              ? capitalised(steps)
              : `If ${it} is static, ${steps}`,
            cost: memory.costOf(group),
            saving,
          },
        ];
      },
    );
  },
};
