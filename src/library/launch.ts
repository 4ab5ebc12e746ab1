// From a launch or a dispatch to what its rays did.

export * from "../analysis/launches/inspect.ts";
export { type SelectedRays, selectLaunches } from "../analysis/launches/select.ts";
export { rayChooser } from "../analysis/paths/filter.ts";
export { countRays, mergeGroups, type RayGroup } from "../analysis/paths/groups.ts";
export { type RecordReach, recordReach } from "../analysis/statistics/record-reach.ts";
