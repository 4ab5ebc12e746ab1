/** What can follow the # of an address. People keep links, so a name or a value never changes its meaning. */
export const PARAMETER_NAMES = {
  everywhere: ["view", "theme", "ramp", "file"],
  launch: ["dispatch", "launch", "ray"],
  object: ["build", "instance", "also", "geometry", "primitive", "node"],
  scene: ["mode", "color", "counter", "counter-top", "first-hit", "order", "surfaces", "wireframe", "cull"],
  boxes: ["boxes", "box-color", "min-depth", "max-depth", "visits"],
  visibility: ["mask", "hide", "isolate", "hide-nodes"],
  camera: ["camera", "controls", "speed"],
  rays: ["metric", "slice", "top", "zoom", "layers", "kind", "bounce", "site"],
  region: ["region", "region-table", "region-filter", "region-sort", "region-scroll"],
  tables: ["table", "filter", "sort", "cost", "row", "scroll"],
  pipelines: ["pipeline", "record"],
  timeline: ["span", "window"],
  findings: ["finding", "culprit"],
  profile: ["focus", "time-top"],
  compare: ["swap"],
} as const;

export type ParameterName = (typeof PARAMETER_NAMES)[keyof typeof PARAMETER_NAMES][number];
