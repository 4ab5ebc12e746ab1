// The words for all that a capture can miss, so that nothing is ever a silent zero.

import type { WarningLog } from "../../model/warnings.ts";
import { LayerWarning } from "./messages.ts";
import { LinkFailure } from "./shared-file.ts";

const unrecorded = (extension: string, what: string): [string, string] => [
  "extension-unrecorded",
  `The program uses ${extension}; ${what} are not recorded.`,
];

const LAYER_WARNINGS: Record<number, [code: string, message: string]> = {
  [LayerWarning.outOfMemory]: [
    "gpu-memory",
    "The GPU had no memory left for rayscope's copies, so some work is missing. Try a smaller --buffer-size or scene.",
  ],
  [LayerWarning.indirectBuild]: [
    "indirect-build",
    "Indirect structure builds are not recorded, so those structures are empty here. Use direct builds for a capture.",
  ],
  [LayerWarning.hostBuild]: [
    "host-build",
    "Structures built on the CPU are not recorded, so they are empty here. Build them on the GPU for a capture.",
  ],
  [LayerWarning.deserialised]: [
    "deserialised-structure",
    "Deserialised structures are in the driver's own format, so they are empty here. Turn the program's structure cache off for a capture.",
  ],
  [LayerWarning.specialSubmit]: [
    "special-submit",
    "Protected submits and those to further devices of a group are not recorded.",
  ],
  [LayerWarning.deviceLost]: [
    "device-lost",
    "The Vulkan device was lost. The capture holds the work that finished before; run `rayscope check` on it to look for the cause.",
  ],
  [LayerWarning.unknownStructure]: [
    "unknown-structure",
    "A buffer or a pipeline was created with a structure newer than the layer, so the buffer's build inputs may be wrong, or the pipeline's rays missing. Update rayscope.",
  ],
  [LayerWarning.downloadFailed]: [
    "download-failed",
    "Rays could not be fetched from the GPU, and the capture ended there. Try a smaller --buffer-size.",
  ],
  [LayerWarning.shaderObject]: [
    "shader-object",
    "Ray queries in shader objects are not recorded. Use pipelines for a capture.",
  ],
  [LayerWarning.pictureUnreadable]: [
    "no-picture",
    "The capture has no picture: the swapchain has an unusual format, or the driver does not let it be read. Try --headless, or pass --no-image.",
  ],
  [LayerWarning.pictureFailed]: [
    "no-picture",
    "A frame has no picture: there was no memory for its copy, or the GPU was still waiting for the program. Capture another frame, or pass --no-image.",
  ],
  [LayerWarning.timesDropped]: [
    "times-dropped",
    "The frames before the trigger had too many commands to keep, so the oldest have no times. Lower --timing-frames.",
  ],
  [LayerWarning.unknownBuild]: [
    "structure-unknown",
    "A kind of structure that is newer than the layer was built, and is left out. Update rayscope.",
  ],
  [LayerWarning.inheritedPredicate]: [
    "inherited-predicate",
    "A secondary command buffer runs under conditional rendering, which could skip rayscope's copies, so some of its build inputs or binding tables are left out. Begin conditional rendering inside that buffer for a capture.",
  ],
  [LayerWarning.nvStructure]: unrecorded(
    "VK_NV_ray_tracing",
    "structures and pipelines made through its own commands",
  ),
  [LayerWarning.clusterBuild]: unrecorded("VK_NV_cluster_acceleration_structure", "cluster structures"),
  [LayerWarning.partitionedBuild]: unrecorded(
    "VK_NV_partitioned_acceleration_structure",
    "partitioned structures",
  ),
  [LayerWarning.descriptorHeap]: unrecorded("VK_EXT_descriptor_heap", "the contents of descriptor heaps"),
};

const LINK_FAILURES: Record<number, string> = {
  [LinkFailure.hostGone]:
    "the layer lost its connection to rayscope. Check that no sandbox hides TMPDIR from the program.",
  [LinkFailure.timedOut]:
    "the layer timed out, as rayscope showed no sign of life. Check that it was not stopped or short of memory.",
  [LinkFailure.spoolFull]:
    "the layer had no room for its temporary files. Set TMPDIR to a folder with more space.",
};

/** Why the layer stopped following the program, if it did. */
export function describeLinkFailure(failure: number): string | undefined {
  return LINK_FAILURES[failure];
}

export function addLayerWarning(warnings: WarningLog, warning: number): void {
  warnings.add(...LAYER_WARNINGS[warning]);
}
