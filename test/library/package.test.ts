import { existsSync, readFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { run } from "../support/cli.ts";
import { describeWithVulkan } from "../support/vulkan.ts";

const manifest = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
let packed = [];

beforeAll(async () => {
  const { status, stdout, stderr } = await run(
    "npm",
    ["pack", "--dry-run", "--ignore-scripts", "--foreground-scripts=false", "--json"],
    {
      cwd: fromRoot(),
    },
  );
  expect(status, stderr).toBe(0);
  packed = Object.values(JSON.parse(stdout))[0].files.map(({ path }) => path);
}, 60_000);

it("packs the entry points, the kernel, the viewer and the manual", () => {
  const entries = [".", "./node"].flatMap((entry) => Object.values(manifest.exports[entry]));
  const wanted = [
    ...entries.map((path) => path.replace("./", "")),
    manifest.bin.rayscope,
    "dist/replay/generated/kernel.js",
    "dist/viewer/index.html",
    "docs/guide.md",
    "LICENSE",
  ];
  expect(wanted.filter((path) => !packed.includes(path))).toEqual([]);
});

it("packs no by-product of the build, and nothing whose source is gone", () => {
  const asIs =
    /^(LICENSE|README\.md|package\.json|docs\/.*\.(md|png)|dist\/(layer\/.*\.so|viewer\/index\.html))$/;
  const hasSource = (path) => {
    const stem = /^dist\/(.*)\.(js|d\.ts)$/.exec(path)?.[1];
    return stem !== undefined && existsSync(fromRoot("src", `${stem}.ts`));
  };
  expect(packed.filter((path) => !asIs.test(path) && !hasSource(path))).toEqual([]);
});

describeWithVulkan("the package", () => {
  it.each(["libVkLayer_rayscope.so", "probe.so"])("carries %s", (name) => {
    expect(packed).toContain(`dist/layer/${process.arch}/${name}`);
  });

  it.each(["libVkLayer_rayscope.so", "probe.so"])(
    "has a %s that asks for nothing newer than glibc 2.17",
    (name) => {
      const binary = readFileSync(fromRoot("dist/layer", process.arch, name), "latin1");
      const minors = [...binary.matchAll(/GLIBC_2\.(\d+)/g)].map((match) => Number(match[1]));
      expect(minors.length).toBeGreaterThan(0);
      expect(Math.max(...minors)).toBeLessThanOrEqual(17);
    },
  );
});
