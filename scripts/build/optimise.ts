const INLINED_FUNCTION_SIZE = 600;

/**
 * Inlines every helper that has no loop, and none that has one. V8 inlines nothing itself, and it swaps in optimised
 * code only between calls, so a loop inside a long-running caller would stay slow.
 */
export async function optimise(
  binary: Uint8Array,
  { isShared = false, isLowMemoryUnused = false } = {},
): Promise<Uint8Array> {
  const { default: binaryen } = await import("assemblyscript/binaryen");
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setDebugInfo(true);
  binaryen.setLowMemoryUnused(isLowMemoryUnused);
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
