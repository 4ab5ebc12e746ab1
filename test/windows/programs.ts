// Cross-compiles test programs, and the loader that they link to.

import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { fromRoot, isStale } from "../../scripts/paths.ts";
import { tools } from "../support/vulkan.ts";

const OUTPUT = fromRoot("build/windows");
const COMMON = fromRoot("examples/vulkan/common");
const LOADER_SOURCE = fromRoot("test/windows/loader.c");

export const LOADER = join(OUTPUT, "vulkan-1.dll");
export const windowsProgram = (name) => join(OUTPUT, `${name}.exe`);

const compile = (args, output) =>
  promisify(execFile)(tools.windowsCompiler, [
    "-std=c11",
    `-I${tools.includeDir}`,
    ...args,
    "-static",
    "-o",
    output,
  ]);

async function buildLoader() {
  if (!isStale(LOADER, [LOADER_SOURCE])) return;
  const header = readFileSync(join(tools.includeDir, "vulkan/vulkan_core.h"), "utf8");
  const names = [...header.matchAll(/VKAPI_CALL (vk\w+)\(/g)]
    .map(([, name]) => name)
    .filter((name) => !/[A-Z]{2}$/.test(name) || /(Surface|Swapchain|Present|NextImage)\w*KHR$/.test(name));
  writeFileSync(join(OUTPUT, "exports.inc"), names.map((name) => `EXPORT(${name})\n`).join(""));
  writeFileSync(join(OUTPUT, "exports.def"), `LIBRARY vulkan-1.dll\nEXPORTS\n${names.join("\n")}\n`);
  await compile(["-shared", `-I${OUTPUT}`, LOADER_SOURCE, join(OUTPUT, "exports.def")], LOADER);
}

/** Their shaders are those that `npm run build` has compiled. */
async function buildProgram(name) {
  const [folder, parts] = [fromRoot("test/programs", name), fromRoot("build/programs/parts", name)];
  if (!isStale(windowsProgram(name), [folder, COMMON, join(parts, "shaders.h")])) return;
  const sources = [folder, COMMON].flatMap((from) =>
    readdirSync(from).flatMap((file) => (file.endsWith(".c") ? join(from, file) : [])),
  );
  await compile([`-I${COMMON}`, `-I${parts}`, ...sources, LOADER, "-pthread"], windowsProgram(name));
}

export async function buildWindowsPrograms() {
  mkdirSync(OUTPUT, { recursive: true });
  await buildLoader();
  await Promise.all(["known-answer", "zoo"].map(buildProgram));
}
