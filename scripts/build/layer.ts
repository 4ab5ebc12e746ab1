import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as rayBuffer from "../../src/spirv/ray-buffer.ts";
import * as protocol from "../../src/vulkan/protocol/index.ts";
import { fromRoot, isStale } from "../paths.ts";
import { toolchain } from "../toolchain.ts";
import { wireHeader } from "./wire.ts";

const SOURCES = fromRoot("layer");
const GENERATED = join(SOURCES, "generated");
const C_FLAGS = ["-std=c11", "-Wall", "-Wextra", "-fPIC", "-shared", "-fvisibility=hidden", `-I${SOURCES}`];
// An install meets compilers that were never tried, and a new warning must not cost it the layer.
const INSTALLING = process.env.npm_lifecycle_event === "prepare";
if (!INSTALLING) C_FLAGS.push("-Werror");
const RELEASE_FLAGS = ["-O2", "-s"];
const LIBRARY = "libVkLayer_rayscope.so";

/** Switch cases that give the size of each extensible structure, matched to its type constant by name. */
function structureSizes(includeDir: string): string {
  const text = readFileSync(join(includeDir, "vulkan/vulkan_core.h"), "utf8");
  const header = text.replace(/^#ifdef VK_ENABLE_BETA_EXTENSIONS$.*?^#endif$/gms, "");
  const types = new Map(
    [...header.matchAll(/^ {4}(VK_STRUCTURE_TYPE_(\w+)) = \d+,/gm)].map((match) => [
      match[2].replaceAll("_", ""),
      match[1],
    ]),
  );
  return [...header.matchAll(/^typedef struct (Vk(\w+)) \{\s+VkStructureType/gm)]
    .filter((match) => types.has(match[2].toUpperCase()))
    .map((match) => `case ${types.get(match[2].toUpperCase())}: return sizeof(${match[1]});\n`)
    .join("");
}

/** Returns the path of the library, or nothing where the tools to build it are missing. */
export function buildLayer(folder: string, extraFlags: string[]): string | undefined {
  const { compiler, includeDir, glslang } = toolchain();
  if (process.platform !== "linux" || !compiler || !includeDir || !glslang) return undefined;
  const output = join(folder, LIBRARY);
  const sources = readdirSync(SOURCES, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.(c|h|comp)$/.test(name) && !/^(generated|probe)\b/.test(name))
    .map((name) => join(SOURCES, name));
  const declarations = ["commands", "messages", "shared-file"].map((name) => `vulkan/protocol/${name}`);
  const contracts = [...declarations, "spirv/ray-buffer"].map((name) => fromRoot("src", `${name}.ts`));
  if (!isStale(output, [...sources, ...contracts])) return output;

  for (const path of [GENERATED, folder]) mkdirSync(path, { recursive: true });
  writeFileSync(join(GENERATED, "protocol.h"), wireHeader({ ...protocol, ...rayBuffer }));
  writeFileSync(join(GENERATED, "structure_sizes.inc"), structureSizes(includeDir));
  const shader = [
    "--quiet",
    "--target-env",
    "vulkan1.1",
    "--vn",
    "gather_code",
    join(SOURCES, "commands/gather.comp"),
  ];
  execFileSync(glslang, [...shader, "-o", join(GENERATED, "gather.h")], { stdio: "inherit" });
  const units = sources.filter((path) => path.endsWith(".c"));
  execFileSync(compiler, [...C_FLAGS, ...extraFlags, "-isystem", includeDir, ...units, "-o", output], {
    stdio: "inherit",
  });
  return output;
}

function buildProbe(folder: string): void {
  const { compiler = "cc", includeDir = "" } = toolchain();
  const sources = ["probe/probe.c", "os/linux.c"].map((name) => join(SOURCES, name));
  const output = join(folder, "probe.so");
  if (!isStale(output, sources)) return;
  execFileSync(
    compiler,
    [...C_FLAGS, ...RELEASE_FLAGS, "-isystem", includeDir, ...sources, "-ldl", "-o", output],
    { stdio: "inherit" },
  );
}

export function build(): void {
  const folder = fromRoot("dist/layer", process.arch);
  try {
    if (buildLayer(folder, RELEASE_FLAGS)) {
      buildProbe(folder);
      return;
    }
  } catch (error) {
    // The compiler has printed the cause, and every command but capture works without the layer.
    if (!INSTALLING) throw error;
  }
  console.error("The capture layer was not built: it needs Linux, a C compiler, Vulkan headers and glslang.");
}
