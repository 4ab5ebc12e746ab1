import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { run, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const page = readFileSync(fromRoot("docs/library.md"), "utf8");
const examples = [...page.matchAll(/^## (.*?)\n.*?^```js\n(.*?)^```/gms)].map(([, title, code]) => ({
  title,
  code,
}));

beforeAll(() => {
  mkdirSync(scratch("node_modules"));
  symlinkSync(fromRoot(), scratch("node_modules/rayscope"), "junction");
  writeFileSync(scratch("game"), `#!/bin/sh\nexec "${programPath("known-answer")}" --no-trace >/dev/null\n`, {
    mode: 0o755,
  });
});

/** Each `console.log` has what it prints in a comment. */
async function expectToPrintItsComments({ code }) {
  const result = await run(process.execPath, ["--input-type=module"], {
    cwd: scratch(),
    input: code,
    env: { ...vulkanEnvironment(), FORCE_COLOR: "0" },
  });
  const printed = [...code.matchAll(/console\.log.* \/\/ (.*)/g)].map((match) => `${match[1]}\n`).join("");
  expect(result, result.stderr).toMatchObject({ status: 0, stdout: printed });
}

describe("the library's manual", () => {
  it("has an example for each job", () => {
    expect(examples.map(({ title }) => title)).toEqual([
      "Record",
      "Open",
      "Replay, check and compare",
      "Write",
      "Capture",
    ]);
  });
  it.each(examples.slice(0, -1))("runs: $title", expectToPrintItsComments);
});

describeWithVulkan("the library's manual", () => {
  it.each(examples.slice(-1))("runs: $title", expectToPrintItsComments);
});

describe("the exports", () => {
  it.each([
    [
      "index",
      "BuildFlag BytesSink GeometryFlag HitKind InputError InstanceFlag NONE Outcome RayFlag RayKind RayscopeWriter Recorder " +
        "allocateInstances allocateRays check diff frameTimes memorySink openCapture pipelineApiHash replay summarize " +
        "triangleCorners whatIf writeCapture",
    ],
    ["node/index", "captureProgram openFile threadPool writeFileAtomically"],
  ])("of %s keep the released names, and are all in the manual", async (entry, released) => {
    const names = Object.keys(await import(fromRoot(`src/${entry}.ts`)));
    expect(names).toEqual(expect.arrayContaining(released.split(" ")));
    const types = [
      ...readFileSync(fromRoot(`src/${entry}.ts`), "utf8").matchAll(/export (?:type )?\{(.*?)\}/gs),
    ];
    const all = [...names, ...types.flatMap(([, list]) => list.match(/\b[A-Z]\w+/g) ?? [])];
    expect(all.filter((name) => !new RegExp(`\\b${name}\\b`).test(page))).toEqual([]);
  });
});
