// Names, units and wording that the command line and the viewer need to present a verb's result. Nothing here reads
// a capture. Most commands load this file as they start, so import only from small modules.

export { SEVERITIES, VENDORS } from "../analysis/advisor/findings.ts";
export { hasMoved, mayHaveMoved } from "../analysis/diff/changes.ts";
export { FIGURES, formatValue, TIMES } from "../analysis/diff/figures.ts";
export { shaderText } from "../analysis/diff/inputs/shaders.ts";
export { SIDES } from "../analysis/diff/matching.ts";
export { MIN_CHANGE } from "../analysis/diff/summary.ts";
export { HEATMAP_METRICS } from "../analysis/heatmap/index.ts";
export { DISAGREEMENTS } from "../analysis/traversal/agreement.ts";
export { csvLine } from "../export/csv-line.ts";
export { WRITERS } from "../export/writers.ts";
export { MIN_ROUNDS } from "../measure/statistics.ts";
export { TRACE_METHODS } from "../measure/types.ts";
export { BUILDERS } from "../replay/description.ts";
export { COUNTERS } from "../replay/results.ts";
export * from "./ray-terms.ts";
