import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, posix } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { isUnix, run, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, tools, vulkanEnvironment } from "../support/vulkan.ts";

const manifest = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
const scratch = scratchFolder();
let packed = [];

beforeAll(async () => {
  const { status, stdout, stderr } = await run(
    "npm",
    ["pack", "--dry-run", "--ignore-scripts", "--foreground-scripts=false", "--json"],
    {
      cwd: fromRoot(),
      // There npm is a batch file.
      shell: !isUnix,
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
    /^(LICENSE|(README|CHANGELOG)\.md|package\.json|docs\/.*\.(md|png)|dist\/(layer\/.*\.(so|dll|json)|runner\/\w+\/rayscope-runner(\.exe)?|viewer\/index\.html))$/;
  const hasSource = (path) => {
    const stem = /^dist\/(.*)\.(js|d\.ts)$/.exec(path)?.[1];
    return stem !== undefined && existsSync(fromRoot("src", `${stem}.ts`));
  };
  expect(packed.filter((path) => !asIs.test(path) && !hasSource(path))).toEqual([]);
});

it("packs whatever its manual links to", () => {
  const broken = packed
    .filter((path) => path.endsWith(".md"))
    .flatMap((page) =>
      [...readFileSync(fromRoot(page), "utf8").matchAll(/\]\((?!https?:)([^)#]+)/g)]
        .filter(([, target]) => !packed.includes(posix.join(posix.dirname(page), target)))
        .map(([, target]) => `${page}: ${target}`),
    );
  expect(broken).toEqual([]);
});

const PORTABLE_CONSUMER = `
import { check, type Finding, memorySink, Recorder } from "rayscope";
const recorder = await Recorder.create(memorySink());
// @ts-expect-error
recorder.liveTlases();
// @ts-expect-error
recorder.tracepoints.markCaptured();
// @ts-expect-error
recorder.beginDispatch({ size: [1, 1, 1] }).end();
export const findings: Finding[] = (await check(recorder.finish())).findings;
// @ts-expect-error
await import("rayscope/dist/model/capture.js");
`;
const NODE_CONSUMER = `
import { memorySink, replay, writeCapture } from "rayscope";
import { captureProgram, openFile, threadPool, writeFileAtomically } from "rayscope/node";
const capture = await openFile("frame.rayscope");
export const rayCount: number = (await replay(capture, { pool: threadPool() })).rayCount;
await writeFileAtomically("frame.rra", (file) => writeCapture(capture, ".rra", file));
// @ts-expect-error
await captureProgram(["./game"], memorySink(), { layerPath: "" });
`;

// The project has none of rayscope's dependencies, so a type of theirs in a declaration would fail.
it.each([
  ["nodenext", NODE_CONSUMER, { module: "nodenext", lib: ["es2023"], types: ["node"] }],
  ["bundler", PORTABLE_CONSUMER, { module: "preserve", lib: ["es2023", "dom"], types: [] }],
])("has types that hide what is internal, under %s resolution", async (moduleResolution, code, options) => {
  const inProject = (...parts) => scratch(moduleResolution, ...parts);
  for (const path of packed.filter((name) => name === "package.json" || name.endsWith(".d.ts"))) {
    cpSync(fromRoot(path), inProject("node_modules/rayscope", path));
  }
  for (const name of options.types) {
    const link = inProject("node_modules/@types", name);
    mkdirSync(dirname(link));
    symlinkSync(fromRoot("node_modules/@types", name), link, "junction");
  }
  const compilerOptions = { ...options, moduleResolution, target: "es2023", strict: true, noEmit: true };
  writeFileSync(inProject("tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(inProject("main.mts"), code);
  const compiler = fromRoot("node_modules/typescript/bin/tsc");
  expect(await run(process.execPath, [compiler, "-p", inProject()])).toMatchObject({ status: 0, stdout: "" });
});

it("is not packed without the code for Windows", async () => {
  const build = ["--import", "tsx", "scripts/build.ts", "windows"];
  const buildBare = (event) =>
    run(process.execPath, build, { cwd: fromRoot(), env: { PATH: "", npm_lifecycle_event: event } });
  expect(manifest.scripts.prepack).toMatch(/build\.ts .*windows/);
  expect([(await buildBare("prepack")).status, (await buildBare("prepare")).status]).toEqual([1, 0]);
});

describe.skipIf(!tools.windowsCompiler && !process.env.CI)("the package, for Windows,", () => {
  it.each(["layer/x64/VkLayer_rayscope.dll", "layer/x64/probe.dll", "runner/x64/rayscope-runner.exe"])(
    "has a %s that needs only the system's DLLs",
    (path) => {
      expect(packed).toEqual(
        expect.arrayContaining([`dist/${path}`, "dist/layer/x64/VkLayer_rayscope.json"]),
      );
      const names = readFileSync(fromRoot("dist", path), "latin1").match(/[\w-]+\.dll(?=\0)/g);
      expect(names.filter((name) => !path.endsWith(name))).toEqual(["KERNEL32.dll", "msvcrt.dll"]);
    },
  );
});

describeWithVulkan("the package", () => {
  const binaries = [
    `dist/layer/${process.arch}/libVkLayer_rayscope.so`,
    `dist/layer/${process.arch}/probe.so`,
    `dist/runner/${process.arch}/rayscope-runner`,
  ];

  it.each(binaries)("carries %s", (path) => {
    expect(packed).toContain(path);
  });

  it("measures from its packed files alone", async () => {
    const installed = (...parts) => scratch("installed", ...parts);
    for (const path of packed.filter((name) => !name.endsWith(".d.ts")))
      cpSync(fromRoot(path), installed(path));
    symlinkSync(fromRoot("node_modules"), installed("node_modules"), "junction");
    const args = ["measure", fromRoot("test/fixtures/version-1.rayscope"), "--rounds", "3", "--json"];
    const { stdout } = await run(process.execPath, [installed(manifest.bin.rayscope), ...args], {
      env: vulkanEnvironment(),
    });
    expect(JSON.parse(stdout).agreement).toEqual({ compared: 51, agreed: 51 });
  });

  it.each(binaries)("has a %s that asks for nothing newer than glibc 2.17", (path) => {
    const binary = readFileSync(fromRoot(path), "latin1");
    const minors = [...binary.matchAll(/GLIBC_2\.(\d+)/g)].map((match) => Number(match[1]));
    expect(minors.length).toBeGreaterThan(0);
    expect(Math.max(...minors)).toBeLessThanOrEqual(17);
  });
});
