import { randomBytes } from "node:crypto";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { enablingVariable } from "../manifest.ts";
import type { Listening, ProgramOptions, System } from "../system.ts";
import { variable } from "./command-line.ts";
import { openKey } from "./keys.ts";
import { start } from "./processes.ts";
import { isElevated, makePipePrivate, makePrivateDirectory } from "./security.ts";

/** The first that takes the path of an implicit layer from a variable. */
const OLDEST_LOADER = "1.3.296";
const REGISTRY_KEY = "HKLM\\SOFTWARE\\Khronos\\Vulkan\\ImplicitLayers";

const manifestOf = (layerPath: string): string => layerPath.replace(/dll$/, "json");

function makeFolder(parent: string): string {
  const folder = join(parent, `rayscope-${randomBytes(8).toString("hex")}`);
  makePrivateDirectory(folder);
  return folder;
}

function listen(folder: string, accept: (socket: Socket) => void): Listening {
  const address = `\\\\.\\pipe\\${basename(folder)}-${randomBytes(8).toString("hex")}`;
  const server = createServer().listen({ path: address, exclusive: true });
  try {
    makePipePrivate(address);
  } catch (error) {
    server.close();
    throw error;
  }
  server.once("connection", (own) => {
    own.destroy();
    server.on("connection", accept);
  });
  return { server, address };
}

function layerVariables({ environment, headless, layerPath }: ProgramOptions): NodeJS.ProcessEnv {
  // The first replaces the loader's search, and with it the second.
  const name = variable(environment, "VK_IMPLICIT_LAYER_PATH")
    ? "VK_IMPLICIT_LAYER_PATH"
    : "VK_ADD_IMPLICIT_LAYER_PATH";
  // The file, not its folder: the loader cannot list a folder whose name is outside the system's code page.
  const paths = [variable(environment, name), manifestOf(layerPath)];
  return { [name]: paths.filter(Boolean).join(";"), ...enablingVariable(headless) };
}

function whyIgnored(loaderVersion: string, layerPath: string): { cause: string; remedy: string } | undefined {
  const register = `register the layer once as administrator, which affects only what rayscope starts:\nreg add ${REGISTRY_KEY} /v "${manifestOf(layerPath)}" /t REG_DWORD /d 0 /f`;
  if (isElevated())
    return {
      cause:
        "this terminal runs as administrator, where the Vulkan loader takes layers only from the registry",
      remedy: `Use an ordinary terminal, or ${register}`,
    };
  if (loaderVersion.localeCompare(OLDEST_LOADER, "en", { numeric: true }) < 0)
    return {
      cause: `Vulkan loaders before ${OLDEST_LOADER} take such layers only from the registry`,
      remedy: `Update the GPU's driver, which brings the loader, or ${register}`,
    };
  return undefined;
}

export const windows: System = {
  name: "Windows",
  files: { layer: "VkLayer_rayscope.dll", probe: "probe.dll", runner: "rayscope-runner.exe" },
  // Once its console is closed, this process has 5 seconds in all.
  graceMs: 1500,
  temporaryFolder: tmpdir,
  temporaryVariable: "TEMP",
  makeFolder,
  listen,
  layerVariables,
  start,
  openKey,
  advice: {
    loaderFile: "vulkan-1.dll",
    getLoader: "Install your GPU's driver from its maker, which brings the Vulkan loader.",
    getDriver: "Install your GPU's driver from its maker.",
    getRayTracing: "Update the GPU's driver.",
    getCompiler:
      "Use 64-bit Node for x86 and rayscope's package, which needs no compiler. Or install mingw-w64 and the Vulkan SDK",
    whyIgnored,
  },
};
