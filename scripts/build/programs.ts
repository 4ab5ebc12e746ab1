import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { fromRoot, isStale } from "../paths.ts";
import { findProgram, LOADER, type Toolchain, toolchain } from "../toolchain.ts";

type Tools = Required<Pick<Toolchain, "compiler" | "includeDir" | "libraryDir" | "glslang" | "spirvAs">> & {
  spirvLink: string;
};

const THIS_SCRIPT = fileURLToPath(import.meta.url);
const EXAMPLES = fromRoot("examples/vulkan");
const COMMON = join(EXAMPLES, "common");
const OUTPUT = fromRoot("build/programs");

// Without contraction, generated geometry is the same on processors with and without fused multiply-add.
const C_FLAGS = ["-std=c11", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"];

const SHADER_STAGES: Record<string, string> = {
  ".rgen": "RAYGEN_BIT_KHR",
  ".rmiss": "MISS_BIT_KHR",
  ".rchit": "CLOSEST_HIT_BIT_KHR",
  ".rahit": "ANY_HIT_BIT_KHR",
  ".rint": "INTERSECTION_BIT_KHR",
  ".rcall": "CALLABLE_BIT_KHR",
  ".comp": "COMPUTE_BIT",
  ".vert": "VERTEX_BIT",
  ".frag": "FRAGMENT_BIT",
  // A list of shaders to join into one module. Each line holds a file and the name of its entry point.
  ".link": "RAYGEN_BIT_KHR",
  // The text of a module from another compiler. Like a linked one, it may hold several stages.
  ".spvasm": "RAYGEN_BIT_KHR",
};

function filesIn(folder: string, ...extensions: string[]): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => extensions.includes(extname(name))).map((name) => join(folder, name));
}

/** Where intermediate files go, among them each shader as `NAME.STAGE.spv`. */
function partsFolder(folder: string): string {
  const parts = join(OUTPUT, "parts", basename(folder));
  mkdirSync(parts, { recursive: true });
  return parts;
}

function runIfStale(output: string, inputs: string[], program: string, args: string[], cwd?: string): string {
  if (isStale(output, [...inputs, THIS_SCRIPT]))
    execFileSync(program, [...args, "-o", output], { stdio: "inherit", cwd });
  return output;
}

function embedShader(source: string, binary: string, variant?: string): string {
  const symbol = basename(source).replaceAll(/\W/g, "_") + (variant ? `_${variant}` : "");
  const words = new Uint32Array(new Uint8Array(readFileSync(binary)).buffer);
  const stage = `VK_SHADER_STAGE_${SHADER_STAGES[extname(source)]}`;
  return [
    `static const uint32_t ${symbol}_words[] = {${words.join()}};`,
    `static const Shader ${symbol} = {"${basename(source)}", ${stage}, ${symbol}_words, ${words.byteLength}};`,
  ].join("\n");
}

function buildShader(
  tools: Tools,
  folder: string,
  source: string,
  { entryPoint, variant }: { entryPoint?: string; variant?: string },
): string {
  const binary = join(
    partsFolder(folder),
    [basename(source), entryPoint, variant, "spv"].filter(Boolean).join("."),
  );
  if (extname(source) === ".link") {
    const lines = readFileSync(source, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "));
    const parts = lines.map(([file, name]) =>
      buildShader(tools, folder, join(dirname(source), file), { entryPoint: name }),
    );
    return runIfStale(binary, [source, ...parts], tools.spirvLink, ["--target-env", "vulkan1.2", ...parts]);
  }
  if (extname(source) === ".spvasm")
    return runIfStale(binary, [source], tools.spirvAs, ["--target-env", "vulkan1.2", source]);
  const renaming = entryPoint ? ["-e", entryPoint, "--source-entrypoint", "main"] : [];
  // The examples have line numbers, under file names that are the same wherever they are built.
  const flags = [...(folder.startsWith(EXAMPLES) ? ["-g"] : []), ...(variant ? [`-D${variant}`] : [])];
  const args = ["--quiet", "--target-env", "vulkan1.2", ...flags, ...renaming, basename(source)];
  return runIfStale(
    binary,
    [source, ...filesIn(folder, ".glsl", ".h")],
    tools.glslang,
    args,
    dirname(source),
  );
}

/** Compiles the folder's shaders into a `shaders.h` that its C files can include. */
function buildShaders(tools: Tools, folder: string): string {
  const shaders = filesIn(folder, ...Object.keys(SHADER_STAGES)).flatMap((source) => {
    const variants = /^\/\/ Variants: (.+)$/m.exec(readFileSync(source, "utf8"))?.[1].split(" ") ?? [];
    return [undefined, ...variants].map((variant) => ({ source, variant }));
  });
  const binaries = shaders.map(({ source, variant }) => buildShader(tools, folder, source, { variant }));
  const header = join(partsFolder(folder), "shaders.h");
  if (isStale(header, [...binaries, THIS_SCRIPT])) {
    const definitions = shaders.map(({ source, variant }, index) =>
      embedShader(source, binaries[index], variant),
    );
    writeFileSync(header, `#pragma once\n#include "common.h"\n${definitions.join("\n")}\n`);
  }
  return header;
}

function compile(tools: Tools, folder: string, sources: string[], flags: string[] = []): string[] {
  const headers = [buildShaders(tools, folder), ...filesIn(folder, ".h"), ...filesIn(COMMON, ".h")];
  const includes = [COMMON, partsFolder(folder), tools.includeDir].map((path) => `-I${path}`);
  return sources.map((source) => {
    const object = join(partsFolder(folder), `${basename(source, ".c")}.o`);
    return runIfStale(object, [source, ...headers], tools.compiler, [
      ...C_FLAGS,
      ...flags,
      ...includes,
      "-c",
      source,
    ]);
  });
}

function link(tools: Tools, name: string, objects: string[]): void {
  const libraries = [join(tools.libraryDir, LOADER), `-Wl,-rpath,${tools.libraryDir}`, "-lm", "-pthread"];
  runIfStale(join(OUTPUT, name), objects, tools.compiler, [...objects, ...libraries]);
}

/**
 * A folder with a `main.c` is one program of the folder's name, and one with a `layer.c` is the layer `FOLDER.so`.
 * In any other, a C file with a header of its own is shared, and each of the rest is a program named `FOLDER-FILE`.
 */
function buildFolder(tools: Tools, folder: string, common: string[]): void {
  const sources = filesIn(folder, ".c");
  if (existsSync(join(folder, "main.c"))) {
    link(tools, basename(folder), [...compile(tools, folder, sources), ...common]);
    return;
  }
  if (existsSync(join(folder, "layer.c"))) {
    const objects = compile(tools, folder, sources, ["-fPIC"]);
    runIfStale(join(OUTPUT, `${basename(folder)}.so`), objects, tools.compiler, [
      "-shared",
      "-Wl,-Bsymbolic",
      ...objects,
    ]);
    return;
  }
  const isShared = (source: string): boolean => existsSync(source.replace(/c$/, "h"));
  const shared = compile(tools, folder, sources.filter(isShared));
  const programs = sources.filter((source) => !isShared(source));
  for (const object of compile(tools, folder, programs)) {
    link(tools, `${basename(folder)}-${basename(object, ".o")}`, [object, ...shared, ...common]);
  }
}

/** Builds the Vulkan examples and test programs into `build/programs`, each a single file with its shaders inside. */
export function build(): void {
  const { compiler, includeDir, libraryDir, glslang, spirvAs } = toolchain();
  const spirvLink = findProgram(["spirv-link"], spirvAs ? [dirname(spirvAs)] : []);
  if (!(compiler && includeDir && libraryDir && glslang && spirvAs && spirvLink)) {
    console.error("Skipping the Vulkan example and test programs. `npm run setup` says what they need.");
    return;
  }
  const tools = { compiler, includeDir, libraryDir, glslang, spirvAs, spirvLink };
  const common = compile(tools, COMMON, filesIn(COMMON, ".c"));
  for (const parent of [EXAMPLES, fromRoot("test/programs")]) {
    for (const entry of readdirSync(parent, { withFileTypes: true })) {
      const folder = join(parent, entry.name);
      if (entry.isDirectory() && folder !== COMMON) buildFolder(tools, folder, common);
    }
  }
}
