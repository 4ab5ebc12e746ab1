// What the builds of the layer and the runner share: the systems that they are for, and how they may fail.

import { execFileSync } from "node:child_process";
import { fromRoot } from "../paths.ts";
import { toolchain } from "../toolchain.ts";

/** A system to build for, with the tools that do so here. */
export interface Target {
  system: "linux" | "windows";
  /** As Node names it. */
  arch: string;
  compiler: string;
  includeDir: string;
  glslang: string;
}

// An install meets compilers that were never tried, and a new warning must not cost it capture.
const INSTALLING = process.env.npm_lifecycle_event === "prepare";
const PACKING = process.env.npm_lifecycle_event === "prepack";
const WARNINGS = ["-Wall", "-Wextra", ...(INSTALLING ? [] : ["-Werror"])];

export const RELEASE_FLAGS = ["-O2", "-s"];

/** Linked so, a binary asks only for the DLLs of Windows itself, and is the same in every build. */
export const WINDOWS_FLAGS = ["-static", "-Wl,--no-insert-timestamp"];

/** Nothing where a tool is missing. */
export function findTarget(system: Target["system"]): Target | undefined {
  const { includeDir, glslang, ...tools } = toolchain();
  const [compiler, arch] =
    system === "windows" ? [tools.windowsCompiler, "x64"] : [tools.compiler, process.arch];
  return compiler && includeDir && glslang ? { system, arch, compiler, includeDir, glslang } : undefined;
}

export function ownTarget(): Target | undefined {
  return findTarget(process.platform === "win32" ? "windows" : "linux");
}

/** The implementation of `layer/os/os.h`. */
export function osUnit({ system }: Target): string {
  return fromRoot("layer/os", `${system}.c`);
}

export function compileC({ compiler, includeDir }: Target, args: string[], output: string): void {
  execFileSync(compiler, ["-std=c11", ...WARNINGS, "-isystem", includeDir, ...args, "-o", output], {
    stdio: "inherit",
  });
}

/** Every other command works without native code, so only a package must have it. */
export function buildIfPossible(
  target: Target | undefined,
  excuse: string,
  build: (target: Target) => void,
): void {
  try {
    if (target) {
      build(target);
      return;
    }
  } catch (error) {
    // The compiler has printed the cause.
    if (!INSTALLING) throw error;
  }
  if (PACKING) throw new Error(`A package must carry all of the native code. ${excuse}`);
  console.error(excuse);
}
