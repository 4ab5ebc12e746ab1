// Paths, and sums of steps. They need no rays or trees, so a page can show them at once.

export { pathsOf } from "../analysis/launches/paths.ts";
export { PATH_KINDS } from "../analysis/paths/kinds.ts";
export * from "../analysis/scene/causes.ts";
