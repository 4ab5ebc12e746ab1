import { beforeAll, expect, test } from "vitest";
import { describeWithVulkan, runProgram, tools, vulkanEnvironment } from "../support/vulkan.ts";
import { CASES, titleOf } from "./cases/index.ts";
import { runCase, sanitizedLayer } from "./harness.ts";

describeWithVulkan("the zoo", () => {
  const setup = {
    environment: vulkanEnvironment({ validation: true }),
    validationLayer: tools.validationLayer,
  };
  beforeAll(() => {
    setup.layer = sanitizedLayer(tools.compiler);
    if (process.env.CI) expect(setup.layer, "the compiler's AddressSanitizer runtime").toBeDefined();
  });

  test("has known answers for each of its cases", async () => {
    const { stdout } = await runProgram("zoo", ["--list"]);
    expect(new Set(CASES.map(({ name }) => name))).toEqual(new Set(stdout.trim().split("\n")));
  });

  // The harness ends runs that hang.
  for (const zooCase of CASES)
    test.concurrent(titleOf(zooCase), { timeout: 0 }, () =>
      runCase(
        zooCase,
        zooCase.unvalidated ? { environment: vulkanEnvironment(), layer: setup.layer } : setup,
      ),
    );
});
