// What a capture lacks. What was not recorded is never evidence of an error.
import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { Warning } from "../../model/warnings.ts";

/** VK_BUILD_ACCELERATION_STRUCTURE_MOTION_BIT_NV. */
const MOTION = 0x20;
const MISSING_INPUTS = [
  "geometry-unrecorded",
  "micromap-content",
  "inputs-missing",
  "inputs-lost",
  "copy-of-unbuilt",
];
const MISSING_BUILDS = [
  "indirect-build",
  "host-build",
  "deserialised-structure",
  "copy-of-unbuilt",
  "special-submit",
  "gpu-memory",
];
/** The extensions that make or bind structures by commands of their own. */
const HIDDEN_STRUCTURES = /VK_NV_ray_tracing\b|_acceleration_structure\b|_descriptor_heap\b/;

function hidesStructures({ code, message }: Warning): boolean {
  return code === "structure-unknown" || (code === "extension-unrecorded" && HIDDEN_STRUCTURES.test(message));
}

/** Whether the program may have structures that the capture does not list. */
export function lacksStructures({ warnings }: CaptureTables): boolean {
  return warnings.some(hidesStructures);
}

/** Whether a structure without a build in the capture may still have had one. */
export function lacksBuilds(tables: CaptureTables): boolean {
  return lacksStructures(tables) || tables.warnings.some(({ code }) => MISSING_BUILDS.includes(code));
}

/** Files with this warning are from before motion instances were read at their own stride. */
export function hasUnreadInstances(
  { builds, structures, warnings }: CaptureTables,
  build: BuildIndex,
): boolean {
  return (
    structures[builds[build].structure].type === "tlas" &&
    (builds[build].flags & MOTION) !== 0 &&
    warnings.some(({ code, message }) => code === "extension-unrecorded" && message.includes("_motion_blur"))
  );
}

/** Whether the scene that the program traced may hold more than the capture's. */
export function lacksInputs(tables: CaptureTables): boolean {
  return (
    lacksStructures(tables) ||
    tables.warnings.some(({ code }) => MISSING_INPUTS.includes(code)) ||
    tables.builds.some((_, build) => hasUnreadInstances(tables, build))
  );
}
