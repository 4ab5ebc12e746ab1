// The parts of `info`, for those who need one of them at once.

export { dispatchStatistics } from "../analysis/statistics/dispatches.ts";
export { sceneStatistics } from "../analysis/statistics/structures.ts";
export { summarize } from "../analysis/statistics/summary.ts";
export { frameTimes, timeTotals } from "../analysis/timing/index.ts";
