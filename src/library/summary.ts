// The parts of `info` and `diff` that need no rays or trees, for a page that shows them at once.

export { FIGURES, formatValue, TIMES } from "../analysis/diff/figures.ts";
export { frameParts, splitsOf } from "../analysis/profile/index.ts";
export { dispatchStatistics } from "../analysis/statistics/dispatches.ts";
export { sceneStatistics } from "../analysis/statistics/structures.ts";
export { summarize } from "../analysis/statistics/summary.ts";
export { frameTimes, timeTotals } from "../analysis/timing/index.ts";
