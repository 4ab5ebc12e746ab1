import { sumOf } from "../../../../model/collections.ts";
import { BuildFlag } from "../../../../model/flags.ts";
import { Stage } from "../../../../model/timeline.ts";
import type { Saving } from "../../findings.ts";
import type { Context, Version } from "./context.ts";

// Per primitive, in the units of `WORK_WEIGHTS`. GPUs build some 10^8 triangles a second, refit ten times as
// many, and visit some 10^10.5 nodes.
const WORK_PER_PRIMITIVE = { build: 300, update: 30, copy: 5, compact: 5 };
const FAST_BUILD_FACTOR = 0.5;

export function buildWork({
  kind,
  flags,
  primitiveCount,
}: Pick<Version, "kind" | "flags" | "primitiveCount">): number {
  const factor = kind === "build" && flags & BuildFlag.preferFastBuild ? FAST_BUILD_FACTOR : 1;
  return WORK_PER_PRIMITIVE[kind] * factor * primitiveCount;
}

/** The builds of the captured frames, less those that load the scene: the first of each BLAS in frame 0. */
export function frameBuilds(context: Context): Version[] {
  if (!context.hasHistory) return [];
  return context.versions.filter(({ beforeTrigger, frame, type, structure, index }) => {
    const isLoading = !frame && type === "blas" && context.history.buildsOf(structure)[0] === index;
    return !beforeTrigger && !isLoading;
  });
}

/** The GPU time of some builds, where they share their calls with no others and all were timed. */
function measuredNs({ capture, versions }: Context, builds: readonly Version[]): number | undefined {
  const batches = new Set(builds.map(({ batch }) => batch));
  if (batches.has(undefined) || versions.filter(({ batch }) => batches.has(batch)).length > builds.length)
    return undefined;
  const spans = capture.timeline.spans.filter(
    (span) => span.stage === Stage.build && batches.has(span.batch),
  );
  return spans.length === batches.size && !spans.some(({ firstUse }) => firstUse)
    ? sumOf(spans, ({ durationNs }) => durationNs)
    : undefined;
}

/** What leaving out `part` of the cost of some builds would save. The share is modelled, so that runs agree. */
export function buildSaving(context: Context, builds: readonly Version[], part = 1): Saving {
  const all = [...new Set([...frameBuilds(context), ...builds])];
  const total = sumOf(all, buildWork);
  const share = (part * sumOf(builds, buildWork)) / (total || 1);
  return {
    resource: "build",
    share,
    provenance: "modelled",
    ns: part === 1 ? measuredNs(context, builds) : undefined,
    totalNs: part === 1 ? measuredNs(context, all) : undefined,
  };
}

/** Each build or update of the captured frames, with the version that it replaced. */
export function rewrites(context: Context): { before: Version; after: Version }[] {
  return context.capture.structures.flatMap((_, structure) =>
    context.versionsOf(structure).flatMap((after, position, all) => {
      const before = all[position - 1];
      const isRewrite = before && !after.beforeTrigger && (after.kind === "build" || after.kind === "update");
      // Between two captured frames lie builds that the capture does not list.
      const followsAtOnce =
        isRewrite &&
        ((after.frame ?? 0) - (before.frame ?? 0) <= 1 ||
          !context.capture.structures[structure].omittedBuilds);
      return followsAtOnce ? { before, after } : [];
    }),
  );
}
