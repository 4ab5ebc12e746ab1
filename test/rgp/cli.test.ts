import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { rgpSample } from "./support.ts";

const scratch = scratchFolder();

function sampleFile(name) {
  writeFileSync(scratch(name), rgpSample(name));
  return scratch(name);
}

describe(".rgp on the command line", () => {
  it("reports pipelines and stages as JSON, also by way of a .rayscope file", async () => {
    const path = sampleFile("25.0.7-navi31-mock");
    const { format, pipelines, stages } = await rayscopeJson(["info", path]);
    expect(format).toBe("rgp");
    expect(pipelines[0].apiHash).toBe("0xdedb38a3d7cbce58");
    expect(pipelines[0].functions[0]).toMatchObject({
      name: "rgen_0",
      internalHash: "0xf828db0d5854afdd",
      stackBytes: 64,
    });
    const counts = Object.fromEntries(stages.map(({ name, spanCount }) => [name, spanCount]));
    expect(counts).toEqual({ "cmd-buffer": 1, "as-build": 3, RT: 2, compute: 1 });
    await rayscope(["export", path, "-o", scratch("copy.rayscope")]);
    expect((await rayscopeJson(["info", scratch("copy.rayscope")])).pipelines).toEqual(pipelines);
  });

  it("exports a driver's file unchanged", async () => {
    const path = sampleFile("26.2.6-gfx1201-shim");
    expect(await rayscope(["export", path, "-o", scratch("copy.rgp")])).toMatchObject({ status: 0 });
    expect(readFileSync(scratch("copy.rgp")).equals(readFileSync(path))).toBe(true);
  });
});
