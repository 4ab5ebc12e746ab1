import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    maxWorkers: "100%",
    // The zoo is the longest file and starts last, so its cases share the cores.
    maxConcurrency: 2,
    include: ["test/**/*.test.ts"],
    // Generous, because software Vulkan compiles shaders at first use. No test measures time.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
