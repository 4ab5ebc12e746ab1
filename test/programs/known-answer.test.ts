import { expect, test } from "vitest";
import { Outcome } from "../../src/model/rays.ts";
import { describeWithVulkan, runProgram, validationMessages } from "../support/vulkan.ts";
import { expectedDispatches, expectedTlasBuilds } from "./known-answer/expected.ts";

/** An expected ray as the program prints it: without what only a capture can tell. */
function asPrinted(ray) {
  const { kind, outcome, intersectionCount, t, instance, geometry, primitive, hitKind, ...rest } = ray;
  const printed = { ...rest, anyHitCount: ray.anyHitCount ?? expect.toBeOneOf([1, 2, 3]) };
  if (outcome !== Outcome.hit || ray.record === 0) return printed;
  const { customIndex } = expectedTlasBuilds.find(({ name }) => name === ray.tlas).instances[instance];
  return { ...printed, t, instance, customIndex, geometry, primitive, hitKind };
}

function expectedLines() {
  const lines = [];
  for (const [dispatch, { launches }] of expectedDispatches.entries()) {
    for (const [launch, rays] of launches.entries()) {
      const first = lines.length;
      for (const ray of rays) {
        const parent = ray.parent === undefined ? -1 : first + ray.parent;
        lines.push({ ...asPrinted(ray), dispatch, launch, parent });
      }
    }
  }
  return lines;
}

describeWithVulkan("the known-answer program, without capture", () => {
  test("sees the expected rays, and the validation layer has nothing to say", async () => {
    const result = await runProgram("known-answer", [], {
      validation: true,
      env: { VK_LOADER_DEBUG: "layer" },
    });
    expect(result.stderr).toContain('Insert instance layer "VK_LAYER_KHRONOS_validation"');
    expect(validationMessages(result)).toEqual([]);
    expect(result.status).toBe(0);
    expect(JSON.parse(`[${result.stdout.trim().split("\n")}]`)).toEqual(expectedLines());
  });

  test("would not hide a message: best-practice checks do warn about its small allocations", async () => {
    const env = {
      VK_KHRONOS_VALIDATION_VALIDATE_BEST_PRACTICES: "true",
      VK_KHRONOS_VALIDATION_REPORT_FLAGS: "error,warn,perf",
    };
    const result = await runProgram("known-answer", ["--no-trace"], { validation: true, env });
    expect(validationMessages(result)).toContainEqual(expect.stringContaining("small-dedicated-allocation"));
  });

  test("can trace nothing and end with a chosen status", async () => {
    expect(await runProgram("known-answer", ["--no-trace", "--exit", "3"])).toMatchObject({
      status: 3,
      stdout: "",
    });
  });

  test("can crash", async () => {
    expect((await runProgram("known-answer", ["--crash"])).status).toBe("SIGABRT");
  });

  test("says so when there is no driver", async () => {
    const result = await runProgram("known-answer", [], { env: { VK_DRIVER_FILES: "/nonexistent.json" } });
    expect(result).toMatchObject({ status: 77, stderr: expect.stringContaining("No Vulkan device") });
  });
});
