import { writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { markdownText } from "../../src/cli/terminal/sheet.ts";
import { createCaptureFile } from "../../src/node/capture-file.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { readSample, samplePath } from "../support/samples.ts";
import { frameOf, strip } from "./captures.ts";

const path = scratchFolder();
const [before, after] = [path("before.rayscope"), path("after.rayscope")];
const ODD_NAME = "a|b <i>*c*</i>\n\x1b[2J";

beforeAll(async () => {
  await frameOf([{ name: ODD_NAME }], { sink: await createCaptureFile(before), traceNs: [1e6, 2e6, 3e6] });
  await frameOf([{ name: ODD_NAME, geometry: strip(64), sizeBytes: 4096 }], {
    sink: await createCaptureFile(after),
    traceNs: [2e6, 2.5e6, 3e6],
  });
});

describe("rayscope diff", () => {
  it("names the object, and gives times with their spread", async () => {
    const { status, stdout } = await rayscope(["diff", before, after]);
    expect(status).toBe(0);
    expect(stdout).toContain("One object changed, a|b <i>*c*</i>\\u000a\\u001b[2J: 8 → 64 triangles.");
    expect(stdout).toContain("measured; the median of 3 frames");
    expect(stdout).toMatch(/Structure memory +2\.00 KiB +5\.00 KiB +\+3\.00 KiB +\+150\.0% +measured/);
    expect(stdout).toMatch(
      /Tracing +2\.00 ms +1\.00 ms to 3\.00 ms +2\.50 ms .* \+25\.0% +within the spread/,
    );
    expect(stdout).not.toContain("\x1b");
  });

  it("keeps names as text in Markdown", async () => {
    const { stdout } = await rayscope(["diff", before, after, "--markdown"]);
    expect(stdout).toContain(String.raw`| a\|b \<i\>\*c\*\</i\>\\u000a\\u001b\[2J | +`);
  });

  it.each([
    ["@team #12 :tada: www.a.b", "@&#8288;team #&#8288;12 :&#8288;tada: www.&#8288;a.b"],
    ["_lod_0_ &amp;", String.raw`\_lod_0\_ \&amp;`],
    ["# wall", "#&#8288; wall"],
    ["- wall", String.raw`\- wall`],
    ["2. wall", String.raw`2\. wall`],
    ["-3.5%", "-3.5%"],
  ])("writes %s in Markdown as %s", (text, escaped) => {
    expect(markdownText(text)).toBe(escaped);
  });

  it.each(["1", " "])("writes a million of %j in Markdown in one pass", (letter) => {
    const run = letter.repeat(1e6);
    expect(markdownText(`${run}2. wall`).slice(run.length)).toBe(String.raw`2\. wall`);
  });

  it("says when nothing changed", async () => {
    expect((await rayscope(["diff", before, before])).stdout).toContain("Nothing changed");
  });

  it("leaves out modelled figures without a replay", async () => {
    const { totals } = await rayscopeJson(["diff", before, after, "--no-replay"]);
    expect([totals.work, totals.triangleCount.delta]).toEqual([undefined, 56]);
  });

  it("names a file that it cannot read", async () => {
    const { status, stderr } = await rayscope(["diff", before, path("absent")]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("absent: cannot read it")]);
  });
});

describe("rayscope diff across formats", () => {
  const log = (name) => samplePath("u_trace", `anv-25.0.7-dg2-${name}`);
  const unpacked = (format, name) => {
    writeFileSync(path(name), readSample(`${format}/radv-${name}.${format}.xz`));
    return path(name);
  };

  it("matches the unnamed structures of one scene as two drivers and GPUs dumped it", async () => {
    const diff = await rayscopeJson([
      "diff",
      unpacked("rra", "25.0.7-navi21-a"),
      unpacked("rra", "26.2.6-gfx1201-a"),
    ]);
    expect(
      diff.objects.map(({ figures }) => [
        figures.triangleCount.delta,
        figures.aabbCount.delta,
        figures.instanceCount.delta,
      ]),
    ).toEqual(Array(4).fill([0, 0, 0]));
    expect(diff.totals.driverSteps).toMatchObject({ before: 19_433, after: 14_047 });
    expect(diff.totals.buildCount).toBeUndefined();
    expect(diff.warnings[0].code).toBe("different-device");
  });

  it("compares a log with a capture by what both have, and invents nothing", async () => {
    const diff = await rayscopeJson(["diff", log("basic.txt"), after]);
    expect(diff.totals.rayCount).toEqual({ after: 200 });
    expect(diff.objects).toEqual([]);
    expect(diff.times.traceTime.deltaNs).toBeTypeOf("number");
  });

  it("matches the pipelines of two .rgp files", async () => {
    const files = ["25.0.7-navi31-shim", "25.0.7-navi31-shim-extra"].map((name) => unpacked("rgp", name));
    const { pipelines } = await rayscopeJson(["diff", ...files]);
    const kept = pipelines.filter(({ matchedBy }) => matchedBy === "hash");
    expect(kept.length).toBeGreaterThan(0);
    for (const { figures } of kept) expect(figures.codeBytes.delta).toBe(0);
  });
});
