import { expect, test } from "vitest";
import { check } from "../../src/analysis/advisor/check.ts";
import { openFile } from "../../src/node/files.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();

async function findingsOf(...options) {
  const small = ["--size", "96x54", "--samples", "1", "--triangles", "20000", "--output", scratch("out.png")];
  const program = [programPath("path-tracer"), ...small, ...options];
  const { status, stderr } = await rayscope(["capture", "-o", scratch("frame.rayscope"), "--", ...program], {
    env: vulkanEnvironment(),
  });
  expect(status, stderr).toBe(0);
  return (await check(await openFile(scratch("frame.rayscope")))).findings;
}

describeWithVulkan("the example's planted mistakes", () => {
  test.each([
    ["thin-triangles", "mosaic"],
    // A GPU saves under 2% by the two hints.
    ["degenerate-triangles", "urn", "hint"],
    ["instance-overlap", "gourd"],
    ["empty-instance-box", "column"],
    ["duplicate-blas", "orb"],
    ["needless-any-hit", "terrace", "hint"],
    ["missing-compaction", "knot"],
    ["refit-decay", "banner"],
    ["redundant-build", "boulder"],
  ])("%s ranks first, with no other warning, and names %s", async (rule, name, severity = "warning") => {
    const [first, ...others] = await findingsOf("--mistake", rule);
    expect(first).toMatchObject({ rule, severity });
    expect(first.objects[0].name).toMatch(name);
    expect(first.saving.share).toBeGreaterThan(0.03);
    expect(others.filter(({ severity }) => severity !== "hint")).toEqual([]);
  });

  test.each([[[]], [["--frames", "4"]]])("are gone without the switch, with options %j", async (options) => {
    expect(await findingsOf(...options)).toEqual([]);
  });
});
