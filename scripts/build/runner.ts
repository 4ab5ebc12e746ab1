import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as protocol from "../../src/measure/protocol.ts";
import * as rayLayout from "../../src/measure/ray-layout.ts";
import { fromRoot, isStale } from "../paths.ts";
import { toolchain } from "../toolchain.ts";
import { wireHeader } from "./wire.ts";

const SOURCES = fromRoot("runner");
const SHADERS = join(SOURCES, "shaders");
const GENERATED = fromRoot("build/runner");
const SHARED_UNITS = ["layer/os/linux.c", "layer/base/containers.c"].map((path) => fromRoot(path));
const INPUTS = ["runner", "layer/os", "layer/base", "src/measure/protocol.ts", "src/measure/ray-layout.ts"];
// An install meets compilers that were never tried, and a new warning must not cost it the runner.
const INSTALLING = process.env.npm_lifecycle_event === "prepare";
const C_FLAGS = ["-std=c11", "-Wall", "-Wextra", ...(INSTALLING ? [] : ["-Werror"])];

function shaderConstant([name, value]: [string, unknown]): string {
  if (typeof value !== "number") return "";
  const isWord = value === value >>> 0;
  return `#define ${name} ${isWord ? `${value}u` : value.toExponential()}\n`;
}

/** Each shader becomes an array of words: `launch.rgen` is `launch_rgen`. */
function compileShader(glslang: string, name: string): string {
  const output = join(GENERATED, `${name}.h`);
  const options = ["--quiet", "--target-env", "vulkan1.2", `-I${GENERATED}`, "--vn", name.replace(".", "_")];
  execFileSync(glslang, [...options, join(SHADERS, name), "-o", output], { stdio: "inherit" });
  return `#include "${name}.h"\n`;
}

/** Returns the path of the program, or nothing where the tools to build it are missing. */
export function buildRunner(folder: string, extraFlags: string[]): string | undefined {
  const { compiler, includeDir, glslang } = toolchain();
  if (process.platform !== "linux" || !compiler || !includeDir || !glslang) return undefined;
  const output = join(folder, "rayscope-runner");
  if (
    !isStale(
      output,
      INPUTS.map((path) => fromRoot(path)),
    )
  )
    return output;

  for (const path of [GENERATED, folder]) mkdirSync(path, { recursive: true });
  writeFileSync(join(GENERATED, "runner_protocol.h"), wireHeader(protocol));
  writeFileSync(join(GENERATED, "constants.glsl"), Object.entries(rayLayout).map(shaderConstant).join(""));
  const shaders = readdirSync(SHADERS).filter((name) => !name.endsWith(".glsl"));
  writeFileSync(
    join(GENERATED, "runner_shaders.h"),
    shaders.map((name) => compileShader(glslang, name)).join(""),
  );
  const units = readdirSync(SOURCES).flatMap((name) => (name.endsWith(".c") ? join(SOURCES, name) : []));
  const includes = [`-I${GENERATED}`, `-I${fromRoot("layer")}`, "-isystem", includeDir];
  execFileSync(compiler, [...C_FLAGS, ...includes, ...units, ...SHARED_UNITS, ...extraFlags, "-o", output], {
    stdio: "inherit",
  });
  return output;
}

/** Before glibc 2.34 these two libraries hold what the runner calls, and since then a linker drops them. */
const PORTABLE_FLAGS = ["-Wl,--wrap=__libc_start_main,--no-as-needed", "-l:libdl.so.2", "-l:libpthread.so.0"];

export function build(): void {
  try {
    if (buildRunner(fromRoot("dist/runner", process.arch), ["-O2", "-s", ...PORTABLE_FLAGS])) return;
  } catch (error) {
    // The compiler has printed the cause, and only measuring needs the runner.
    if (!INSTALLING) throw error;
  }
  console.error(
    "The runner of `measure` was not built: it needs Linux, a C compiler, Vulkan headers and glslang.",
  );
}
