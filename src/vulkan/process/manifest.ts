// What tells the Vulkan loader of the layer. It is an implicit one, since no other can offer the headless surface.

const SURFACE_EXTENSIONS = [
  { name: "VK_KHR_surface", spec_version: "25" },
  { name: "VK_EXT_headless_surface", spec_version: "1" },
];

function describeLayer(libraryPath: string, headless: boolean): object {
  return {
    name: "VK_LAYER_RAYSCOPE_capture",
    type: "GLOBAL",
    library_path: libraryPath,
    api_version: "1.4.0",
    implementation_version: "1",
    description: "rayscope capture",
    disable_environment: { RAYSCOPE_DISABLE: "1" },
    ...(headless && { instance_extensions: SURFACE_EXTENSIONS }),
  };
}

/** For one run: whatever finds it loads the layer. */
export function temporaryManifest(libraryPath: string, headless: boolean): string {
  return JSON.stringify({ file_format_version: "1.2.0", layer: describeLayer(libraryPath, headless) });
}

/** The variable that turns on one of the layers of `standingManifest`. */
export function enablingVariable(headless: boolean): Record<string, string> {
  return { RAYSCOPE_LAYER: headless ? "headless" : "capture" };
}

/** Lies beside the DLL. It does nothing outside a capture, so it may be listed in the registry. */
export function standingManifest(libraryName: string): string {
  const layers = [false, true].map((headless) => ({
    ...describeLayer(`.\\${libraryName}`, headless),
    ...(headless && { name: "VK_LAYER_RAYSCOPE_headless_capture" }),
    library_arch: "64",
    enable_environment: enablingVariable(headless),
  }));
  return JSON.stringify({ file_format_version: "1.2.1", layers }, undefined, 2);
}
