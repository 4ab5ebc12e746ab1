import { over, plain } from "./known.ts";

// A structure whose content was replaced by what is not recorded must not keep the old one.
const WITH_REPLACED = { dispatches: over("wall", "replaced", "wall"), walls: { replaced: null } };

/** The mock does not run the shaders that trace into any scene but the last. */
function idleOnMock(scenes) {
  const dispatches = plain(scenes);
  return {
    mock: true,
    tracer: "pipeline",
    dispatches: dispatches.map((it) => (it === dispatches.at(-1) ? it : { unrecorded: true })),
    withoutMock: { dispatches },
  };
}

export const UNRECORDED = [
  { name: "deserialised", ...WITH_REPLACED, warnings: ["deserialised-structure"] },
  { name: "indirect-build", mock: true, withoutMock: {}, ...WITH_REPLACED, warnings: ["indirect-build"] },
  { name: "host-build", mock: true, dispatches: plain("b"), warnings: ["host-build"] },
  // The validation layer would object to their memory, which the host cannot reach.
  ...Object.entries({ "host-copy": "host-build", "host-deserialised": "deserialised-structure" }).map(
    ([name, warning]) => ({ name, mock: true, unvalidated: true, ...WITH_REPLACED, warnings: [warning] }),
  ),
  { name: "hit-objects", ...idleOnMock("cab") },
  { name: "motion", ...idleOnMock("ab"), warnings: ["motion-traces"] },
  { name: "shader-object", tracer: "query", dispatches: plain("b"), warnings: ["shader-object"] },
];
