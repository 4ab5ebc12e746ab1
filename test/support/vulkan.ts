import { describe } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { toolchain } from "../../scripts/toolchain.ts";
import { run } from "./cli.ts";

export const tools = toolchain();

/** For suites that run Vulkan programs. They skip until `npm run setup` has found its tools, but never in CI. */
export const describeWithVulkan = describe.skipIf(
  !(tools.compiler && tools.includeDir && tools.glslang && tools.lavapipe && tools.validationLayer) &&
    !process.env.CI,
);

/** Where `npm run build` puts the program of a folder in examples/vulkan or test/programs. */
export const programPath = (name) => fromRoot("build/programs", name);

const VALIDATION = {
  VK_INSTANCE_LAYERS: "VK_LAYER_KHRONOS_validation",
  VK_KHRONOS_VALIDATION_VALIDATE_SYNC: "true",
  VK_KHRONOS_VALIDATION_REPORT_FLAGS: "error,warn",
  VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING: "false",
};

/** Variables that select lavapipe and, if asked, the validation layer with its synchronization checks. */
export const vulkanEnvironment = ({ validation = false } = {}) => ({
  ...tools.environment,
  ...(validation ? VALIDATION : {}),
});

/** What the validation layer printed during a run: each message up to the blank line that ends it. */
export const validationMessages = ({ stdout, stderr }) =>
  `${stdout}\n\n${stderr}`.match(/Validation (Error|Warning|Performance Warning):.*(\n.+)*/g) ?? [];

/** Runs a built program on lavapipe, without capture. */
export const runProgram = (name, args = [], { validation = false, env = {} } = {}) =>
  run(programPath(name), args, { env: { ...vulkanEnvironment({ validation }), ...env } });
