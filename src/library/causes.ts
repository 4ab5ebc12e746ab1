// Sums of steps that need no rays or trees, for a page that shows them at once.

export * from "../analysis/scene/causes.ts";
