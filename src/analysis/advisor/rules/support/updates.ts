import type { Context, Version } from "./context.ts";

/** Each update, with an earlier version that it must match: its source, or else the build that it descends from. */
export function updatesWithSources({ versions }: Context): { update: Version; source: Version }[] {
  return versions.flatMap((update) => {
    const source = update.source ?? update.base;
    return update.kind === "update" && source !== undefined ? { update, source: versions[source] } : [];
  });
}
