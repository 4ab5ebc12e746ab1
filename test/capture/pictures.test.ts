import { readFileSync } from "node:fs";
import { decode } from "fast-png";
import { describe, expect, it } from "vitest";
import { bytesOf } from "../../src/model/bytes.ts";
import { halfBits } from "../../src/model/halves.ts";
import { openFile } from "../../src/node/files.ts";
import { presentedPicture } from "../../src/vulkan/results/pixels.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, validationMessages, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const [SCRGB, HDR10, HLG] = [1000104002, 1000104008, 1000104010];

function shown(format, values, colorSpace = 0) {
  return [...presentedPicture({ frame: 0, width: 1, height: 1, format, colorSpace }, bytesOf(values)).rgb];
}
const halves = (...values) => Uint16Array.from([...values, 1], halfBits);
const tenBits = (first, second, third) => Uint32Array.of(first | (second << 10) | (third << 20));

describe("a swapchain's pixel", () => {
  it.each([
    ["RGBA", 37, Uint8Array.of(255, 128, 0, 9), [255, 128, 0]],
    ["BGRA in sRGB", 50, Uint8Array.of(0, 128, 255, 9), [255, 128, 0]],
    ["ten bits, red first", 64, tenBits(1023, 514, 0), [255, 128, 0]],
    ["ten bits, blue first", 58, tenBits(0, 514, 1023), [255, 128, 0]],
    ["565", 4, Uint16Array.of((31 << 11) | (32 << 5)), [255, 130, 0]],
    ["16 bits", 91, Uint16Array.of(65535, 32896, 0, 0), [255, 128, 0]],
    ["halves, with NaN", 97, halves(4, 0.25, Number.NaN), [255, 64, 0]],
    ["small floats", 122, Uint32Array.of((15 << 6) | (13 << 17) | (12 << 27)), [255, 64, 32]],
  ])("keeps its colour in %s", (_, format, values, wanted) => expect(shown(format, values)).toEqual(wanted));

  it("has one grey for one brightness in each kind of HDR", () => {
    // 20 nits, a tenth of white, which sRGB stores as 88. PQ has it at 0.357, and HLG at 0.280.
    const greys = [
      shown(97, halves(0.25, 0.25, 0.25), SCRGB),
      shown(64, tenBits(365, 365, 365), HDR10),
      shown(64, tenBits(286, 286, 286), HLG),
    ];
    expect(greys.flat()).toEqual(Array(9).fill(88));
  });

  it("keeps highlights apart, and their hue, up to infinity", () => {
    const reds = [2, 4, 8, 16].map((light) => shown(97, halves(light, light / 4, 0), SCRGB));
    expect(new Set(reds.map(([red]) => red)).size).toBe(4);
    for (const [red, green] of reds) expect(green / red).toBeCloseTo(0.535, 1);
    expect(shown(97, halves(Infinity, Number.NaN, -Infinity), SCRGB)).toEqual([255, 0, 0]);
  });
});

describeWithVulkan("the picture of a captured frame", () => {
  async function capture(...options) {
    const example = [
      programPath("path-tracer"),
      ...["--triangles", "5000", "--size", "50x30", "--samples", "1", "--frames", "3"],
    ];
    const result = await rayscope(
      [
        "capture",
        "--frame",
        "1-2",
        ...options,
        "-o",
        scratch("out.rayscope"),
        "--",
        ...example,
        "--output",
        scratch("own.png"),
      ],
      { env: vulkanEnvironment({ validation: true }) },
    );
    expect([result.status, validationMessages(result)], result.stderr).toEqual([0, []]);
    return openFile(scratch("out.rayscope"));
  }

  it.each([[[]], [["--headless"]]])("is what the program presented, with the options %j", async (options) => {
    const { pictures } = await capture(...options);
    expect(pictures).toEqual(
      [1, 2].map((frame) => ({ frame, width: 50, height: 30, source: "B8G8R8A8_UNORM" })),
    );
    await rayscope([
      "export",
      scratch("out.rayscope"),
      "--image",
      "--dispatch",
      "1",
      "-o",
      scratch("kept.png"),
    ]);
    const [own, kept] = ["own.png", "kept.png"].map((name) => decode(readFileSync(scratch(name))));
    expect(new Set(kept.data).size).toBeGreaterThan(100);
    expect([...kept.data]).toEqual([...own.data].filter((_, at) => at % own.channels < 3));
  });

  it("is left out with --no-image, without a warning", async () => {
    const { pictures, warnings } = await capture("--no-image");
    expect([pictures, warnings]).toEqual([[], []]);
  });
});
