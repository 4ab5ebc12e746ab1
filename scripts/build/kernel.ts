import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fromRoot, isStale } from "../paths.ts";
import { optimise } from "./optimise.ts";
import { buildZstdDecoder } from "./zstd.ts";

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

interface Kernel {
  /** Holds `kernel/` and `layout.ts`, and gets `generated/kernel.ts`. */
  folder: string;
  otherInputs: string[];
  modules: Record<string, string[]>;
}

const KERNELS: Kernel[] = [
  {
    folder: "src/replay",
    otherInputs: ["src/replay/tolerance.ts"],
    // A module states whether its memory is shared, so the tracer is compiled for each case.
    modules: {
      BUILDER: ["src/replay/kernel/build/index.ts"],
      TRACER,
      SHARED_TRACER: [...TRACER, "--sharedMemory", "--enable", "threads"],
    },
  },
  {
    folder: "src/formats/rayscope/rays",
    otherInputs: [],
    modules: { RAYS: ["src/formats/rayscope/rays/kernel/index.ts"] },
  },
  {
    folder: "src/vulkan/results/laps",
    otherInputs: ["src/spirv/log-layout.ts"],
    modules: { LAPS: ["src/vulkan/results/laps/kernel/index.ts"] },
  },
];
const SCRIPTS = ["scripts/build/kernel.ts", "scripts/build/optimise.ts"];

async function compile(options: string[]): Promise<Uint8Array> {
  const { main } = await import("assemblyscript/asc");
  let binary: Uint8Array = new Uint8Array();
  const { error, stderr } = await main([...options, ...COMPILER_OPTIONS], {
    writeFile(name, contents) {
      if (name.endsWith(".wasm")) binary = contents as Uint8Array;
    },
  });
  if (error) throw new Error(`${options[0]} did not compile:\n${stderr}`);
  return binary;
}

/** Compiles an AssemblyScript kernel into a module that holds its parts as text, so that nothing is fetched. */
async function buildKernel({ folder, otherInputs, modules }: Kernel): Promise<void> {
  const output = fromRoot(folder, "generated/kernel.ts");
  const inputs = [`${folder}/kernel`, `${folder}/layout.ts`, ...otherInputs, ...SCRIPTS].map((path) =>
    fromRoot(path),
  );
  if (!isStale(output, inputs)) return;
  let text = "";
  for (const [name, options] of Object.entries(modules)) {
    const traits = { isShared: options.includes("--sharedMemory"), isLowMemoryUnused: true };
    const binary = Buffer.from(await optimise(await compile(options), traits));
    text += `export const ${name}_BASE64: string = "${binary.toString("base64")}";\n`;
  }
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, text);
}

export async function build(): Promise<void> {
  for (const kernel of KERNELS) await buildKernel(kernel);
  await buildZstdDecoder();
}
