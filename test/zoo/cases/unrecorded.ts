import { at, over, plain } from "./known.ts";

// A structure whose content was replaced by what is not recorded must not keep the old one.
const WITH_REPLACED = { dispatches: over("wall", "replaced", "wall"), walls: { replaced: null } };
const AFTER_UNRECORDED = { mock: true, tracer: "pipeline", dispatches: [{ unrecorded: true }, at("b")] };

export const UNRECORDED = [
  { name: "deserialised", ...WITH_REPLACED, warnings: ["deserialised-structure"] },
  { name: "indirect-build", mock: true, ...WITH_REPLACED, warnings: ["indirect-build"] },
  { name: "host-build", mock: true, dispatches: plain("b"), warnings: ["host-build"] },
  { name: "hit-objects", ...AFTER_UNRECORDED },
  { name: "motion", ...AFTER_UNRECORDED, warnings: ["motion-traces"] },
  { name: "shader-object", tracer: "query", dispatches: plain("b"), warnings: ["shader-object"] },
];
