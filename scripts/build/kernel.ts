import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fromRoot, isStale } from "../paths.ts";
import { optimise } from "./optimise.ts";
import { buildZstdDecoder } from "./zstd.ts";

const OUTPUT = fromRoot("src/replay/generated/kernel.ts");
const INPUTS = [
  "src/replay/kernel",
  "src/replay/layout.ts",
  "src/replay/tolerance.ts",
  "scripts/build/kernel.ts",
  "scripts/build/optimise.ts",
];

const COMPILER_OPTIONS = [
  ["--baseDir", fromRoot(), "--outFile", "kernel.wasm", "--enable", "simd"],
  // The kernel manages no objects and cannot fail.
  ["--runtime", "stub", "--noAssert", "--use", "abort="],
  // Leaves the first KiB empty, which lets a small constant in an address become the offset of its instruction.
  ["--memoryBase", "1024"],
  // Keeps the names of functions for profilers, and leaves optimising to `optimise`.
  ["--debug", "--optimizeLevel", "0", "--shrinkLevel", "0"],
  // These warn of vectors passed to the host and of 64-bit addresses, and the kernel has neither.
  ["--disableWarning", "112,201"],
].flat();

const TRACER = ["src/replay/kernel/trace/index.ts", "--importMemory", "--maximumMemory", "65536"];

/** A module states whether its memory is shared, so the tracer is compiled for each case. */
const MODULES = {
  BUILDER: ["src/replay/kernel/build/index.ts"],
  TRACER,
  SHARED_TRACER: [...TRACER, "--sharedMemory", "--enable", "threads"],
};

async function compile(options: string[]): Promise<Uint8Array> {
  const { main } = await import("assemblyscript/asc");
  let binary: Uint8Array = new Uint8Array();
  const { error, stderr } = await main([...options, ...COMPILER_OPTIONS], {
    writeFile(name, contents) {
      if (name.endsWith(".wasm")) binary = contents as Uint8Array;
    },
  });
  if (error) throw new Error(`The replay kernel did not compile:\n${stderr}`);
  return binary;
}

/** Compiles the AssemblyScript kernel into a module that holds its parts as text, so that nothing is fetched. */
async function buildKernel(): Promise<void> {
  const inputs = INPUTS.map((path) => fromRoot(path));
  if (!isStale(OUTPUT, inputs)) return;
  let text = "";
  for (const [name, options] of Object.entries(MODULES)) {
    const traits = { isShared: options.includes("--sharedMemory"), isLowMemoryUnused: true };
    const binary = Buffer.from(await optimise(await compile(options), traits));
    text += `export const ${name}_BASE64: string = "${binary.toString("base64")}";\n`;
  }
  mkdirSync(dirname(OUTPUT), { recursive: true });
  writeFileSync(OUTPUT, text);
}

export async function build(): Promise<void> {
  await buildKernel();
  await buildZstdDecoder();
}
