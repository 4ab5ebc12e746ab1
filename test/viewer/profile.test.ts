import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bytesFor } from "../format/support.ts";
import { scratchFolder } from "../support/cli.ts";
import { timedCapture } from "../support/timed-scenes.ts";
import {
  chromiumPath,
  driving,
  isPurple,
  launchBrowser,
  newPage,
  pixelsOf,
  settle,
  startViewer,
} from "./browser.ts";

const FILE = scratchFolder()("timed.rayscope");
const [VIRIDIS_BOTTOM, VIRIDIS_TOP] = [
  [68, 1, 84],
  [253, 231, 37],
];

describe.skipIf(!chromiumPath && !process.env.CI)("the profile view", () => {
  let browser, viewer;
  beforeAll(async () => {
    const capture = await timedCapture((rays, row) => ({
      shaderTicks: rays.instance[row] === 2 ? 4096 : 128,
    }));
    writeFileSync(FILE, await bytesFor(capture));
    [browser, viewer] = await Promise.all([launchBrowser(), startViewer(FILE)]);
  });
  afterAll(() => Promise.all([browser?.close(), viewer?.stop()]));

  test("leads from the overview through a bar of the flame chart to its pixels and their rays", async () => {
    const { page, errors } = await newPage(browser);
    const { canvas, section, parameter, rowsOf, show, clickAt } = driving(page, viewer.url);
    await show("view=overview");
    const [costliest] = await rowsOf(section("Ray tracing time"));
    expect(costliest).toEqual(["mesh.rchit", "", "55.6%", "4%", "1.14 ms"]);
    await page.getByRole("link", { name: "Flame chart" }).click();

    const bar = (name) => page.getByRole("button", { name });
    const [pass, wall] = [
      await bar(/^pass: /).boundingBox(),
      await bar(/^wall 2 \(object\): 50.8%/).boundingBox(),
    ];
    expect(wall.width / pass.width).toBeCloseTo(0.508, 2);
    await bar(/^wall 0 \(object\)/)
      .first()
      .click();
    await settle(page);
    expect(parameter("focus")).toBe("0,1,0,0");
    expect(await page.locator(".time-key strong").textContent()).toBe(
      "camera.rgen:47 in shoot › mesh.rchit › wall 0",
    );
    const { width, height } = await canvas("Time heatmap").boundingBox();
    const wallAt = (index) => 0.5 + (((index - 1.5) / 4) * Math.min(width, height)) / width;
    const pixels = await pixelsOf(canvas("Time heatmap"));
    expect([0, 2].map((index) => pixels.at(wallAt(index), 0.5))).toEqual([VIRIDIS_TOP, VIRIDIS_BOTTOM]);

    await page.getByLabel("Top").fill("1e9");
    await settle(page);
    expect((await pixelsOf(canvas("Time heatmap"))).at(wallAt(0), 0.5)).toEqual(VIRIDIS_BOTTOM);

    await clickAt("Time heatmap", wallAt(0), 0.5);
    expect([parameter("view"), Math.floor((Number(parameter("launch")) % 128) / 32)]).toEqual(["rays", 0]);
    expect(errors).toEqual([]);
  });

  test("shows the pixels of a shader that a finding blames, and leads to it in the flame chart", async () => {
    const { page, errors } = await newPage(browser);
    const { canvas, section, parameter, show } = driving(page, viewer.url);
    await show("view=findings&finding=costly-material&culprit=1");
    expect(await page.locator(".overlay.key").textContent()).toMatch(/^This shader's time.*measured.* ns/);
    const pixels = await pixelsOf(canvas("Heatmap"));
    expect([pixels.at(0.6, 0.5), isPurple(pixels.at(0.4, 0.5))]).toEqual([VIRIDIS_TOP, true]);

    await section("Objects").getByRole("link", { name: "Show" }).last().click();
    expect([parameter("view"), parameter("focus")]).toEqual(["profile", ",1"]);
    expect(errors).toEqual([]);
  });
});
