import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { findTarget } from "./build/native.ts";
import {
  cacheFolders,
  findProgram,
  LOADER,
  type Toolchain,
  toolchain,
  VALIDATION_MANIFEST,
} from "./toolchain.ts";
import { hasWineTools, installForWine } from "./wine.ts";

interface Need {
  part: keyof Toolchain;
  title: string;
  debian: string;
  conda?: string;
  /** Whether building the layer takes it, as opposed to building and running programs. */
  forLayer?: boolean;
}

const NEEDS: Need[] = [
  { part: "compiler", title: "a C compiler", debian: "gcc", forLayer: true },
  {
    part: "includeDir",
    title: "Vulkan headers, 1.4 or later",
    debian: "libvulkan-dev",
    conda: "libvulkan-headers",
    forLayer: true,
  },
  { part: "glslang", title: "glslang", debian: "glslang-tools", conda: "glslang", forLayer: true },
  { part: "libraryDir", title: "the Vulkan loader", debian: "libvulkan1", conda: "libvulkan-loader" },
  { part: "spirvVal", title: "SPIRV-Tools", debian: "spirv-tools", conda: "spirv-tools" },
  {
    part: "validationLayer",
    title: "the validation layer, 1.4 or later",
    debian: "vulkan-validationlayers",
    conda: "vulkan-validation-layers",
  },
  {
    part: "lavapipe",
    title: "lavapipe, Mesa 24.1 or later",
    debian: "mesa-vulkan-drivers",
    conda: "mesa-lavapipe",
  },
];

function missingNeeds(buildOnly: boolean): Need[] {
  const found = toolchain();
  return NEEDS.filter((need) => !found[need.part] && (need.forLayer || !buildOnly));
}

const conda = findProgram(["micromamba", "mamba", "conda"]);

function installIntoCache(packages: string[]): void {
  if (!conda || packages.length === 0) return;
  const { prefix } = cacheFolders();
  console.error(`Getting ${packages.join(", ")} from conda-forge into ${prefix}`);
  const verb = existsSync(join(prefix, "conda-meta")) ? "install" : "create";
  const args = [verb, "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"];
  const { status } = spawnSync(conda, [...args, ...packages], { stdio: ["ignore", 2, 2] });
  if (status !== 0) console.error(`${conda} could not install them.`);
}

/** Makes the cached loader and layer usable without putting all of the cache's libraries on the search path. */
function exposeCache(): void {
  const { prefix, layers, loader } = cacheFolders();
  if (existsSync(join(prefix, "lib", LOADER)) && !existsSync(join(loader, LOADER))) {
    rmSync(loader, { recursive: true, force: true });
    mkdirSync(loader);
    symlinkSync(join("../vulkan/lib", LOADER), join(loader, LOADER));
  }
  const original = join(prefix, "share/vulkan/explicit_layer.d", VALIDATION_MANIFEST);
  if (existsSync(original) && !existsSync(join(layers, VALIDATION_MANIFEST))) {
    const manifest = JSON.parse(readFileSync(original, "utf8"));
    manifest.layer.library_path = "../vulkan/lib/libVkLayer_khronos_validation.so";
    mkdirSync(layers, { recursive: true });
    writeFileSync(join(layers, VALIDATION_MANIFEST), JSON.stringify(manifest));
  }
}

function explain(missing: Need[]): string {
  return [
    "Capture, or its tests, cannot be built or run until these are installed:",
    ...missing.map((need) => `  ${need.title} (Debian 13 or later: ${need.debian})`),
    ...(missing.some((need) => need.conda)
      ? [
          "With a C compiler and micromamba, mamba or conda on PATH, `npm run setup` gets the rest into .cache/.",
        ]
      : []),
    "Everything that reads, replays and views captures works without them.",
  ].join("\n");
}

const { values } = parseArgs({
  options: { require: { type: "boolean" }, "build-only": { type: "boolean", default: false } },
});

if (process.platform === "linux") {
  exposeCache();
  if (toolchain().compiler) {
    installIntoCache(missingNeeds(values["build-only"]).flatMap((need) => need.conda ?? []));
    exposeCache();
  }
  const missing = missingNeeds(values["build-only"]);
  if (missing.length > 0) console.error(explain(missing));
  if (missing.length > 0 && values.require) process.exitCode = 1;
  if (conda && !values["build-only"] && hasWineTools()) installForWine(conda);
} else if (process.platform === "win32") {
  if (!findTarget("windows")) {
    console.error(
      "Capture cannot be built until mingw-w64 (x86_64-w64-mingw32-gcc) is on PATH and the Vulkan SDK is installed.\n" +
        "The package needs neither. Everything that reads, replays and views captures works without them.",
    );
    if (values.require) process.exitCode = 1;
  }
} else {
  console.error(
    "Capture needs Linux or Windows. Everything that reads, replays and views captures works here.",
  );
  if (values.require) process.exitCode = 1;
}
