import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fromRoot, isStale } from "../paths.ts";

const OUTPUT = fromRoot("src/replay/generated/kernel.ts");
const INPUTS = ["src/replay/kernel", "src/replay/layout.ts", "scripts/build/kernel.ts"];
// The kernel manages no objects, and `--debug` only keeps function names for profilers.
const OPTIONS = ["-O3", "--noAssert", "--runtime", "stub", "--enable", "simd", "--use", "abort=", "--debug"];

// These warn of 64-bit addresses and of vectors passed to the host, and the kernel has neither.
const QUIET = ["--disableWarning", "112,201"];
const INLINED_FUNCTION_SIZE = 400;

/** Inlines the helpers that have no loops and no calls, which neither the compiler nor Node's runtime does. */
async function inlineHelpers(binary: Uint8Array): Promise<Uint8Array> {
  const { default: binaryen } = await import("assemblyscript/binaryen");
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setDebugInfo(true);
  binaryen.setFlexibleInlineMaxSize(INLINED_FUNCTION_SIZE);
  const module = binaryen.readBinary(binary);
  const { SIMD128, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt, MutableGlobals } =
    binaryen.Features;
  module.setFeatures(SIMD128 | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt | MutableGlobals);
  module.optimize();
  return module.emitBinary();
}

/** Compiles the AssemblyScript kernel into a module that holds it as text, so that nothing is fetched. */
export async function build(): Promise<void> {
  if (
    !isStale(
      OUTPUT,
      INPUTS.map((path) => fromRoot(path)),
    )
  )
    return;
  const { main } = await import("assemblyscript/asc");
  let binary: Uint8Array = new Uint8Array();
  const { error, stderr } = await main(
    ["src/replay/kernel/index.ts", "--baseDir", fromRoot(), "--outFile", "kernel.wasm", ...OPTIONS, ...QUIET],
    {
      writeFile(name, contents) {
        if (name.endsWith(".wasm")) binary = contents as Uint8Array;
      },
    },
  );
  if (error) throw new Error(`The replay kernel did not compile:\n${stderr}`);
  mkdirSync(dirname(OUTPUT), { recursive: true });
  const text = Buffer.from(await inlineHelpers(binary)).toString("base64");
  writeFileSync(OUTPUT, `export const KERNEL_BASE64: string = "${text}";\n`);
}
