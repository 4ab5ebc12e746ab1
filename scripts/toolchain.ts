import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { fromRoot } from "./paths.ts";

/** What builds and runs the layer and the Vulkan programs. Paths are absolute; what is missing is absent. */
export interface Toolchain {
  /** For Linux, on Linux. */
  compiler?: string;
  /** mingw-w64, on any system. */
  windowsCompiler?: string;
  /** Holds `vulkan/vulkan.h`, 1.4 or later. */
  includeDir?: string;
  /** Holds `libvulkan.so.1`. */
  libraryDir?: string;
  glslang?: string;
  spirvVal?: string;
  spirvAs?: string;
  /** The manifest of a lavapipe that traces rays. */
  lavapipe?: string;
  /** The manifest of the Khronos validation layer. */
  validationLayer?: string;
  /** Variables under which a Vulkan program finds the loader, the driver and the validation layer. */
  environment: Record<string, string>;
}

export const VALIDATION_MANIFEST = "VkLayer_khronos_validation.json";
export const PROGRAM_SUFFIX = process.platform === "win32" ? ".exe" : "";
export const LOADER = "libvulkan.so.1";

/** The Vulkan version of Mesa 24.1, the first whose lavapipe has ray tracing pipelines. */
const OLDEST_LAVAPIPE = "1.3.278";

/** The folders that `npm run setup` fills. */
export function cacheFolders(): { prefix: string; layers: string; loader: string } {
  const link = fromRoot(".cache");
  const cache = existsSync(link) ? realpathSync(link) : link;
  return { prefix: join(cache, "vulkan"), layers: join(cache, "layers"), loader: join(cache, "loader") };
}

function searchPath(variable: string): string[] {
  return (process.env[variable] ?? "").split(delimiter).filter(Boolean);
}

export function findProgram(names: string[], moreFolders: string[] = []): string | undefined {
  const folders = [...searchPath("PATH"), ...moreFolders];
  return names
    .flatMap((name) => folders.map((folder) => resolve(folder, name + PROGRAM_SUFFIX)))
    .find(existsSync);
}

function hasRecentHeaders(includeDir: string): boolean {
  const header = join(includeDir, "vulkan/vulkan_core.h");
  return existsSync(header) && readFileSync(header, "utf8").includes("#define VK_VERSION_1_4 1");
}

function tracesRays(lavapipeManifest: string): boolean {
  const version = /"api_version"\s*:\s*"([\d.]+)"/.exec(readFileSync(lavapipeManifest, "utf8"))?.[1] ?? "0";
  return version.localeCompare(OLDEST_LAVAPIPE, "en", { numeric: true }) >= 0;
}

/**
 * Looks on the system, then in the cache. The environment names lavapipe as the only driver, so that tests give
 * the same answers everywhere; with `allowGpu` it adds lavapipe to the machine's own drivers.
 */
export function toolchain(options: { allowGpu?: boolean } = {}): Toolchain {
  const cache = cacheFolders();
  const machine = process.arch === "arm64" ? "aarch64" : "x86_64";
  const prefixes = [...searchPath("VULKAN_SDK"), "/usr/local", "/usr", cache.prefix];
  const under = (...paths: string[]): string[] =>
    prefixes.flatMap((prefix) => paths.map((path) => resolve(prefix, path))).filter(existsSync);

  const libraryDir = under(`lib/${machine}-linux-gnu`, "lib64", "lib").find((folder) =>
    existsSync(join(folder, LOADER)),
  );
  const lavapipe = under("share/vulkan/icd.d")
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith(`/lvp_icd.${machine}.json`) || path.endsWith("/lvp_icd.json"))
    .find(tracesRays);
  // One from the cache is as new as the cached headers and driver; an older one rejects what they use.
  const validationLayer = [
    join(cache.layers, VALIDATION_MANIFEST),
    ...under(`share/vulkan/explicit_layer.d/${VALIDATION_MANIFEST}`).filter(
      (path) =>
        !path.startsWith(cache.prefix) && /"api_version"\s*:\s*"1\.4/.test(readFileSync(path, "utf8")),
    ),
  ].find(existsSync);

  const environment: Record<string, string> = {};
  if (lavapipe) environment[options.allowGpu ? "VK_ADD_DRIVER_FILES" : "VK_DRIVER_FILES"] = lavapipe;
  if (validationLayer) environment.VK_ADD_LAYER_PATH = dirname(validationLayer);
  if (libraryDir?.startsWith(cache.prefix)) {
    // Programs built here carry an rpath. Others need this folder, which holds nothing but the loader.
    environment.LD_LIBRARY_PATH = [...searchPath("LD_LIBRARY_PATH"), cache.loader].join(delimiter);
  }

  const tool = (...names: string[]): string | undefined => findProgram(names, under("bin"));
  const cached = (name: string): string | undefined => [join(cache.prefix, "bin", name)].find(existsSync);
  return {
    compiler:
      process.platform === "linux" ? findProgram([...searchPath("CC"), "cc", "gcc", "clang"]) : undefined,
    windowsCompiler: findProgram(["x86_64-w64-mingw32-gcc"]),
    includeDir: under("include").find(hasRecentHeaders),
    libraryDir,
    glslang: cached("glslang") ?? tool("glslang", "glslangValidator"),
    spirvVal: cached("spirv-val") ?? tool("spirv-val"),
    spirvAs: cached("spirv-as") ?? tool("spirv-as"),
    lavapipe,
    validationLayer,
    environment,
  };
}
