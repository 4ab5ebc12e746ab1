import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ENTRY_BYTES, MAX_NUMBER } from "../../src/spirv/log-layout.ts";
import * as rayBuffer from "../../src/spirv/ray-buffer.ts";
import { standingManifest } from "../../src/vulkan/process/manifest.ts";
import * as protocol from "../../src/vulkan/protocol/index.ts";
import { fromRoot, isStale } from "../paths.ts";
import {
  buildIfPossible,
  compileC,
  osUnit,
  ownTarget,
  RELEASE_FLAGS,
  type Target,
  WINDOWS_FLAGS,
} from "./native.ts";
import { wireHeader } from "./wire.ts";

const SOURCES = fromRoot("layer");
const GENERATED = join(SOURCES, "generated");
const SYSTEMS = {
  linux: { library: "libVkLayer_rayscope.so", probe: "probe.so", flags: ["-fPIC", "-fvisibility=hidden"] },
  windows: { library: "VkLayer_rayscope.dll", probe: "probe.dll", flags: WINDOWS_FLAGS },
};

function compileLibrary(target: Target, args: string[], output: string): void {
  compileC(
    target,
    ["-shared", `-I${SOURCES}`, osUnit(target), ...args, ...SYSTEMS[target.system].flags],
    output,
  );
}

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
export function buildLayer(folder: string, extraFlags: string[], target = ownTarget()): string | undefined {
  if (!target) return undefined;
  const { includeDir, glslang } = target;
  const output = join(folder, SYSTEMS[target.system].library);
  const sources = readdirSync(SOURCES, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.(c|h|comp)$/.test(name) && !/^(generated|probe)\b/.test(name))
    .map((name) => join(SOURCES, name));
  const declarations = ["commands", "messages", "shared-file"].map((name) => `vulkan/protocol/${name}`);
  const contracts = [...declarations, "spirv/ray-buffer", "spirv/log-layout"].map((name) =>
    fromRoot("src", `${name}.ts`),
  );
  if (!isStale(output, [...sources, ...contracts])) return output;

  for (const path of [GENERATED, folder]) mkdirSync(path, { recursive: true });
  writeFileSync(
    join(GENERATED, "protocol.h"),
    wireHeader({ ...protocol, ...rayBuffer, ENTRY_BYTES, MAX_NUMBER }),
  );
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
  const units = sources.filter((path) => path.endsWith(".c") && dirname(path) !== join(SOURCES, "os"));
  compileLibrary(target, [...extraFlags, ...units], output);
  return output;
}

export function releaseLayer(target: Target): void {
  const folder = fromRoot("dist/layer", target.arch);
  const { library, probe } = SYSTEMS[target.system];
  buildLayer(folder, RELEASE_FLAGS, target);
  const probeSource = join(SOURCES, "probe/probe.c");
  const libraries = target.system === "linux" ? ["-ldl"] : [];
  if (isStale(join(folder, probe), [probeSource, osUnit(target)]))
    compileLibrary(target, [...RELEASE_FLAGS, probeSource, ...libraries], join(folder, probe));
  const manifest = join(folder, library.replace(".dll", ".json"));
  if (target.system === "windows" && isStale(manifest, [fromRoot("src/vulkan/process/manifest.ts")]))
    writeFileSync(manifest, standingManifest(library));
}

export function build(): void {
  const excuse =
    "The capture layer was not built: it needs Linux or Windows, a C compiler, Vulkan headers and glslang.";
  buildIfPossible(ownTarget(), excuse, releaseLayer);
}
