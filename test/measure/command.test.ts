import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { measure } from "../../src/index.ts";
import { replies } from "../../src/measure/protocol.ts";
import { gpuWithRunner } from "../../src/node/gpu.ts";
import { localGpu, openFile } from "../../src/node/index.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { readSample } from "../support/samples.ts";
import { describeWithVulkan, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const CAPTURE = fromRoot("test/fixtures/version-1.rayscope");
const QUICK = ["--rounds", "3"];
const env = vulkanEnvironment();

describeWithVulkan("rayscope measure", () => {
  it("prints what the library returns, but for the times", async () => {
    const timeless = (report) =>
      JSON.parse(JSON.stringify(report), (key, value) =>
        /^(ns|verdict|warnings|file)$|Ns$/.test(key) ? undefined : value,
      );
    const changes = [{ kind: "sort-rays" }];
    const returned = await measure(await openFile(CAPTURE), {
      gpu: localGpu({ environment: env }),
      changes,
      rounds: 3,
    });
    const printed = await rayscopeJson(
      ["measure", CAPTURE, "--sort-rays", "--device", "LLVMpipe", ...QUICK],
      { env },
    );
    expect(timeless(printed)).toEqual(timeless(returned));
    expect(printed.after.traceNs).toBeGreaterThan(0);
  });

  it("measures a folder past a damaged file, saves the results, and compares with them", async () => {
    mkdirSync(scratch("suite"));
    copyFileSync(CAPTURE, scratch("suite/a.rayscope"));
    writeFileSync(scratch("suite/b.rayscope"), "not a capture");
    writeFileSync(scratch("suite/c.rra"), readSample("rra/radv-26.2.6-navi31-a.rra.xz"));
    const first = await rayscope(["measure", scratch("suite"), "-o", scratch("old.json"), ...QUICK], { env });
    expect(first).toMatchObject({ status: 2, stderr: expect.stringContaining("b.rayscope") });
    expect(first.stdout).toMatch(/a\.rayscope {2}54 rays on llvmpipe.*Trace time.*c\.rra/s);
    const [, { agreement }] = JSON.parse(readFileSync(scratch("old.json"), "utf8"));
    expect(agreement.compared).toBeGreaterThan(1000);
    expect(agreement.agreed).toBe(agreement.compared);

    const second = await rayscopeJson(["measure", CAPTURE, "--baseline", scratch("old.json"), ...QUICK], {
      env,
    });
    expect(second).toMatchObject({
      captures: [{ file: CAPTURE }],
      unmatched: { baseline: [scratch("suite/c.rra")], current: [] },
    });
    const saved = await rayscope(["measure", scratch("old.json"), "--baseline", scratch("old.json")]);
    expect(saved.stdout).toContain("0 faster, 0 slower, 2 within the noise");
  });

  it.each([
    [
      ["--device", "voodoo"],
      {},
      /^rayscope: No device that traces rays matches "voodoo"\. Choose from 0 \(llvmpipe/,
    ],
    [[], { VK_DRIVER_FILES: "/none.json" }, /^rayscope: No Vulkan device here traces rays/],
    [["--add-flag", "low-memroy"], {}, /Did you mean "low-memory"/],
    [["--baseline", CAPTURE], {}, /not a result of `rayscope measure --output`/],
    [["-o", "frame.rayscope"], {}, /ends in \.json/],
  ])("refuses %j %j", async (args, variables, message) => {
    const result = await rayscope(["measure", CAPTURE, ...args], { env: { ...env, ...variables } });
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
  });
});

describe("a device that fails", () => {
  const measuring = async (gpu) => measure(await openFile(CAPTURE), { gpu });

  it("is said to be lost", async () => {
    const lost = replies.encode({ type: "failed", call: "vkQueueWaitIdle", result: -4 >>> 0 });
    const gpu = { connect: async () => ({ exchange: async () => lost, close: async () => {} }) };
    await expect(measuring(gpu)).rejects.toThrow("The device was lost in vkQueueWaitIdle");
  });

  it("is said to have crashed its process", async () => {
    writeFileSync(scratch("crash"), "#!/bin/sh\nkill -SEGV $$\n", { mode: 0o755 });
    await expect(measuring(gpuWithRunner(scratch("crash"), {}))).rejects.toThrow("ended with SIGSEGV");
  });
});
