import { writeFileSync } from "node:fs";
import stringWidth from "string-width";
import { describe, expect, it } from "vitest";
import { writeRayscope } from "../../src/formats/rayscope/writer.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { randomCapture } from "./captures.ts";
import { sampleBytes } from "./support.ts";

const scratch = scratchFolder();

describe("a file of RADV's on the command line", () => {
  it("has measured trees in info, and the same report after an export", async () => {
    const [path, exported] = [scratch("radv.rra"), scratch("exported.rra")];
    writeFileSync(path, sampleBytes("radv-25.0.7-navi21-edge"));
    const { warnings, ...report } = await rayscopeJson(["info", path]);
    expect(report.blases[0].tree).toMatchObject({
      provenance: "measured",
      boxNodeCount: 126,
      leafCount: 248,
    });
    expect((await rayscope(["export", path, "-o", exported])).status).toBe(0);
    expect(await rayscopeJson(["info", exported])).toEqual({ ...report, warnings: [] });
  });
});

it("models trees only with --full, and keeps to 100 columns", async () => {
  const capture = await randomCapture(3);
  capture.structures[0].name = `\x1b[31m${"long name ".repeat(20)}`;
  const path = scratch("modelled.rayscope");
  await writeFileAtomically(path, (sink) => writeRayscope(capture, sink));
  expect((await rayscope(["info", path])).stdout).not.toContain("Trees");
  const { stdout } = await rayscope(["info", "--full", path]);
  expect(stdout).toMatch(/^Trees +modelled/m);
  expect(stdout).not.toContain("\x1b");
  expect(stdout.split("\n").filter((line) => stringWidth(line) > 100)).toEqual([]);
});
