import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as protocol from "../../src/measure/protocol.ts";
import * as rayLayout from "../../src/measure/ray-layout.ts";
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

const SOURCES = fromRoot("runner");
const SHADERS = join(SOURCES, "shaders");
const GENERATED = fromRoot("build/runner");
const INPUTS = ["runner", "layer/os", "layer/base", "src/measure/protocol.ts", "src/measure/ray-layout.ts"];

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
export function buildRunner(folder: string, extraFlags: string[], target = ownTarget()): string | undefined {
  if (!target) return undefined;
  const { glslang, system } = target;
  const output = join(folder, system === "windows" ? "rayscope-runner.exe" : "rayscope-runner");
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
  const units = readdirSync(SOURCES)
    .filter((name) => name.endsWith(".c") && (system === "linux" || name !== "old_glibc.c"))
    .map((name) => join(SOURCES, name));
  const shared = [osUnit(target), fromRoot("layer/base/containers.c")];
  compileC(target, [`-I${GENERATED}`, `-I${fromRoot("layer")}`, ...units, ...shared, ...extraFlags], output);
  return output;
}

/** Before glibc 2.34 these two libraries hold what the runner calls, and since then a linker drops them. */
const PORTABLE_FLAGS = ["-Wl,--wrap=__libc_start_main,--no-as-needed", "-l:libdl.so.2", "-l:libpthread.so.0"];

export function releaseRunner(target: Target): void {
  const flags = target.system === "windows" ? WINDOWS_FLAGS : PORTABLE_FLAGS;
  buildRunner(fromRoot("dist/runner", target.arch), [...RELEASE_FLAGS, ...flags], target);
}

export function build(): void {
  const excuse =
    "The runner of `measure` was not built: it needs Linux or Windows, a C compiler, Vulkan headers and glslang.";
  buildIfPossible(ownTarget(), excuse, releaseRunner);
}
