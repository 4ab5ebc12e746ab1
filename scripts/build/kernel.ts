import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fromRoot, isStale } from "../paths.ts";

const OUTPUT = fromRoot("src/replay/generated/kernel.ts");
const INPUTS = [
  "src/replay/kernel",
  "src/replay/layout.ts",
  "src/replay/tolerance.ts",
  "scripts/build/kernel.ts",
];

const COMPILER_OPTIONS = [
  ["--baseDir", fromRoot(), "--outFile", "kernel.wasm", "--enable", "simd"],
  // The kernel manages no objects and cannot fail.
  ["--runtime", "stub", "--noAssert", "--use", "abort="],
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

const INLINED_FUNCTION_SIZE = 600;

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

/**
 * Inlines every helper that has no loop, and none that has one. V8 inlines nothing itself, and it swaps in optimised
 * code only between calls, so a loop inside a long-running caller would stay slow.
 */
async function optimise(binary: Uint8Array, isShared: boolean): Promise<Uint8Array> {
  const { default: binaryen } = await import("assemblyscript/binaryen");
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setDebugInfo(true);
  binaryen.setFlexibleInlineMaxSize(INLINED_FUNCTION_SIZE);
  binaryen.setOneCallerInlineMaxSize(0);
  binaryen.setAllowInliningFunctionsWithLoops(false);
  const module = binaryen.readBinary(binary);
  const { SIMD128, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt, MutableGlobals } =
    binaryen.Features;
  const features = SIMD128 | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt | MutableGlobals;
  module.setFeatures(isShared ? features | binaryen.Features.Atomics : features);
  module.optimize();
  return module.emitBinary();
}

/** Compiles the AssemblyScript kernel into a module that holds its parts as text, so that nothing is fetched. */
export async function build(): Promise<void> {
  const inputs = INPUTS.map((path) => fromRoot(path));
  if (!isStale(OUTPUT, inputs)) return;
  let text = "";
  for (const [name, options] of Object.entries(MODULES)) {
    const binary = Buffer.from(await optimise(await compile(options), options.includes("--sharedMemory")));
    text += `export const ${name}_BASE64: string = "${binary.toString("base64")}";\n`;
  }
  mkdirSync(dirname(OUTPUT), { recursive: true });
  writeFileSync(OUTPUT, text);
}
