import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { temporaryManifest } from "../manifest.ts";
import type { ProgramOptions, System } from "../system.ts";
import { openKey } from "./keys.ts";
import { start } from "./processes.ts";

// sockaddr_un holds 108 bytes, of which the private folder and the socket's name take some.
const MAX_SOCKET_FOLDER_BYTES = 70;
const LAVAPIPE =
  "lavapipe, the software driver of Mesa 24.1 or later (mesa-vulkan-drivers, or mesa-lavapipe from conda-forge)";

/** A whole path, as the program may change its folder. The loader's list of paths cannot take a colon. */
function temporaryFolder(): string {
  const folder = resolve(tmpdir());
  return Buffer.byteLength(folder) > MAX_SOCKET_FOLDER_BYTES || folder.includes(":") ? "/tmp" : folder;
}

/** Every loader looks in XDG_DATA_DIRS. */
function layerVariables({ folder, environment, headless, layerPath }: ProgramOptions): NodeJS.ProcessEnv {
  const manifests = join(folder, "vulkan/implicit_layer.d");
  mkdirSync(manifests, { recursive: true });
  writeFileSync(join(manifests, "rayscope.json"), temporaryManifest(layerPath, headless));
  const { XDG_DATA_DIRS, VK_IMPLICIT_LAYER_PATH, DISPLAY, WAYLAND_DISPLAY, SDL_VIDEODRIVER } = environment;
  return {
    XDG_DATA_DIRS: `${folder}:${XDG_DATA_DIRS || "/usr/local/share:/usr/share"}`,
    // This variable replaces the loader's search.
    ...(VK_IMPLICIT_LAYER_PATH && { VK_IMPLICIT_LAYER_PATH: `${VK_IMPLICIT_LAYER_PATH}:${manifests}` }),
    ...(headless && !DISPLAY && !WAYLAND_DISPLAY && { SDL_VIDEODRIVER: SDL_VIDEODRIVER ?? "offscreen" }),
  };
}

export const linux: System = {
  name: "Linux",
  files: { layer: "libVkLayer_rayscope.so", probe: "probe.so", runner: "rayscope-runner" },
  graceMs: 5000,
  temporaryFolder,
  temporaryVariable: "TMPDIR",
  makeFolder: (parent) => mkdtempSync(join(parent, "rayscope-")),
  listen(folder, accept) {
    const address = join(folder, "socket");
    return { server: createServer(accept).listen(address), address };
  },
  layerVariables,
  start,
  openKey,
  advice: {
    loaderFile: "libvulkan.so.1",
    getLoader: "Install the Vulkan loader (libvulkan1 or vulkan-loader).",
    getDriver: `Install your GPU's Vulkan driver, or ${LAVAPIPE}.`,
    getRayTracing: `Update the GPU's driver, or install ${LAVAPIPE}.`,
    getCompiler: "Install a C compiler, Vulkan 1.4 headers and glslang (or the compiler and micromamba)",
    whyIgnored: () => undefined,
  },
};
