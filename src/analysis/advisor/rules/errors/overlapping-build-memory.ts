import { groupsOf } from "../../../../model/collections.ts";
import { hex64 } from "../../../../model/common.ts";
import type { Context, Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, structureCulprit, title } from "../support/wording.ts";

interface Range {
  build: Version;
  use: "scratch memory" | "storage";
  start: bigint;
  end: bigint;
}

function rangesOf({ capture }: Context, build: Version): Range[] {
  const { address, sizeBytes = 0 } = capture.structures[build.structure];
  const range = (use: Range["use"], start: bigint | undefined, bytes: number): Range[] =>
    start && bytes > 0 ? [{ build, use, start, end: start + BigInt(bytes) }] : [];
  return [
    ...range("scratch memory", build.scratch?.address, build.scratch?.sizeBytes ?? 0),
    // A structure's address need not be the start of its storage, so its first byte alone is certain.
    ...range("storage", address, Math.min(sizeBytes, 1)),
  ];
}

export const overlappingBuildMemory: Rule = {
  id: "overlapping-build-memory",
  summary: "Builds of one call write to the same memory",
  needs: ["calls"],
  find(context) {
    const builds = context.versions.filter(({ scratch, batch }) => scratch && batch !== undefined);
    const cases: Case[] = [];
    for (const call of groupsOf(builds, ({ batch }) => batch)) {
      const ranges = call
        .flatMap((build) => rangesOf(context, build))
        .sort((a, b) => Number(a.start - b.start));
      let furthest: Range | undefined;
      for (const range of ranges) {
        if (furthest && range.start < furthest.end) {
          cases.push({
            object: structureCulprit(context, range.build),
            fault: `has ${range.use} at ${hex64(range.start)}, inside the ${furthest.use} of ${title(structureCulprit(context, furthest.build))} in the same call`,
            fix: "Give each build of a call its own scratch range and its own destination (VUIDs 03698 and 03702 to 03704).",
          });
        }
        if (!furthest || range.end > furthest.end) furthest = range;
      }
    }
    return byFix("error", cases);
  },
};
