// The words for all that a capture can miss, so that nothing is ever a silent zero.

import type { WarningLog } from "../../model/warnings.ts";
import { Trouble } from "./messages.ts";

const TROUBLES: Record<number, [code: string, message: string]> = {
  [Trouble.outOfMemory]: [
    "gpu-memory",
    "The GPU had no memory left for rayscope's copies, so some work is missing. Try a smaller --buffer-size or scene.",
  ],
  [Trouble.indirectBuild]: [
    "indirect-build",
    "Indirect structure builds are not recorded, so those structures are empty here. Use direct builds for a capture.",
  ],
  [Trouble.hostBuild]: [
    "host-build",
    "Structures built on the CPU are not recorded, so they are empty here. Build them on the GPU for a capture.",
  ],
  [Trouble.deserialised]: [
    "deserialised-structure",
    "Deserialised structures are in the driver's own format, so they are empty here. Turn the program's structure cache off for a capture.",
  ],
  [Trouble.specialSubmit]: [
    "special-submit",
    "Protected submits and those to further devices of a group are not recorded.",
  ],
  [Trouble.deviceLost]: [
    "device-lost",
    "The Vulkan device was lost. The capture holds the work that finished before; run `rayscope check` on it to look for the cause.",
  ],
  [Trouble.unknownStructure]: [
    "unknown-structure",
    "A buffer was created with a structure newer than the layer, so build inputs in it may be wrong. Update rayscope.",
  ],
  [Trouble.downloadFailed]: [
    "download-failed",
    "Rays could not be fetched from the GPU, and the capture ended there. Try a smaller --buffer-size.",
  ],
};

export function warnOfTrouble(warnings: WarningLog, trouble: number): void {
  warnings.add(...TROUBLES[trouble]);
}

const UNRECORDED_EXTENSIONS: Record<string, string> = {
  VK_NV_ray_tracing: "structures and pipelines made through its own commands",
  VK_NV_ray_tracing_motion_blur: "motion in structures and rays",
  VK_EXT_opacity_micromap: "opacity micromaps",
  VK_KHR_opacity_micromap: "opacity micromaps",
  VK_NV_displacement_micromap: "displacement micromaps",
  VK_NV_cluster_acceleration_structure: "cluster structures",
  VK_NV_partitioned_acceleration_structure: "partitioned structures",
  VK_NV_ray_tracing_linear_swept_spheres: "spheres and swept spheres",
  VK_EXT_device_generated_commands: "dispatches that the GPU generates",
  VK_NV_device_generated_commands_compute: "dispatches that the GPU generates",
  VK_EXT_descriptor_heap: "the contents of descriptor heaps",
};

export function warnOfExtensions(warnings: WarningLog, extensions: readonly string[]): void {
  for (const name of extensions) {
    const what = UNRECORDED_EXTENSIONS[name];
    if (what) warnings.add("extension-unrecorded", `The program enables ${name}; ${what} are not recorded.`);
  }
}
