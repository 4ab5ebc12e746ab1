// What most users do, in each browser.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { formatCount } from "../../src/model/units.ts";
import { REPLAY_WORKER } from "../../src/viewer/worker/protocol.ts";
import { rayscopeJson, scratchFolder } from "../support/cli.ts";
import {
  chromiumPath,
  driving,
  firefoxPath,
  isOrange,
  isPurple,
  launchBrowser,
  launchFirefox,
  newPage,
  pixelsOf,
  settle,
  startViewer,
} from "./browser.ts";
import { SIZE, SLIVER_COUNT, writeSquares } from "./capture.ts";
import { AWNING, DARK, LIT, ROOM_SIZE, writeRoom } from "./room.ts";

const scratch = scratchFolder();
const [SLOW, ROOM] = [scratch("slow.rayscope"), scratch("room.rayscope")];
const VIRIDIS_BOTTOM = [68, 1, 84];
const VIRIDIS_TOP = [253, 231, 37];
/** The middles of two squares across the program's picture. */
const [LEFT, MIDDLE] = [0.222, 0.5];

const isRayYellow = (red, green, blue) => red === 240 && green === 228 && blue === 66;

beforeAll(() => Promise.all([writeSquares(SLOW), writeRoom(ROOM)]));

for (const [name, path, launch] of [
  ["Chromium", chromiumPath, launchBrowser],
  ["Firefox", firefoxPath, launchFirefox],
]) {
  describe.skipIf(!path && !process.env.CI)(`the viewer in ${name}`, () => {
    let browser, viewer, room, page, errors;

    beforeAll(async () => {
      [browser, viewer, room] = await Promise.all([launch(), startViewer(SLOW), startViewer(ROOM)]);
      ({ page, errors } = await newPage(browser));
    });
    afterEach(() => expect(errors.splice(0)).toEqual([]));
    afterAll(() => Promise.all([browser?.close(), viewer?.stop(), room?.stop()]));

    test("leads from a hot pixel to its ray, its shader, its instance and its finding", async () => {
      const { section, canvas, parameter, fact, total, rowsOf, show, scenePixels, clickAt } = driving(
        page,
        viewer.url,
      );
      await show("");
      const { summary } = await rayscopeJson(["info", SLOW]);
      expect(await page.evaluate("crossOriginIsolated")).toBe(true);
      expect(await total("Rays")).toBe(formatCount(summary.rayCount));
      expect(await total("Triangles")).toBe(String(SLIVER_COUNT + 2));

      await page.getByTitle("Open in Rays").click();
      await settle(page);
      const heatmap = await pixelsOf(canvas("Heatmap"));
      expect(heatmap.count((...rgb) => rgb.join() === VIRIDIS_TOP.join())).toBeGreaterThan(0);
      expect(isPurple(heatmap.at(LEFT, 0.5))).toBe(true);
      expect(heatmap.at(MIDDLE, 0.5)[1]).toBeGreaterThan(180);

      await clickAt("Heatmap", 0.504, 0.506);
      expect(parameter("launch")).toBe(String(16 * SIZE[0] + 48));
      const rays = await rowsOf(section("Launch 48, 16"));
      expect(rays.map((cells) => cells.slice(0, 2))).toEqual([
        ["primary", "slivers #1"],
        ["shadow", "clear"],
      ]);
      expect(await fact(/^Ray \d/, "Shader")).toBe("slivers.rchit");
      const [stored] = await rayscopeJson([
        "query",
        SLOW,
        "select modelled_steps, primitive_index from rays where launch_x = 48 and launch_y = 16 and depth = 0",
      ]);
      expect(rays[0][2]).toBe(String(stored.modelled_steps));
      expect(await fact(/^Ray \d/, "Primitive")).toBe(`${stored.primitive_index} of geometry 0`);
      expect(await section("Nodes visited").textContent()).toContain(`${stored.modelled_steps} steps`);
      expect((await scenePixels()).count(isRayYellow)).toBeGreaterThan(100);

      await section(/^Ray \d/)
        .getByRole("link", { name: "slivers #1" })
        .click();
      expect(await fact("Instance 1", "Mask")).toBe("0x02");
      expect(await page.locator("[role=treeitem][aria-selected=true]").textContent()).toBe(
        "sliversinstance 1",
      );

      await section("Findings")
        .getByRole("link", { name: /thin-triangles/ })
        .click();
      const culprit = await scenePixels();
      expect(parameter("finding")).toBe("thin-triangles");
      expect(isOrange(...culprit.at(0.5, 0.5))).toBe(true);
      const [work] = await rowsOf(section("What if"));
      expect(work[3]).toMatch(/^−[5-9]\d/);

      await page.goBack();
      await section("Instance 1").waitFor();
    });

    // In Firefox a worker that starts another hangs too seldom for a test to wait for it.
    test("starts every replay worker from the page", async () => {
      const { section, show } = driving(page, viewer.url);
      await page.goto("about:blank");
      await page.addInitScript(`{
        const names = (window.workerNames = []);
        window.Worker = class extends Worker {
          constructor(url, options) {
            super(url, options);
            names.push(options?.name);
          }
        };
      }`);
      await show("view=findings");
      await section("What if").locator("tbody").waitFor();
      expect(await page.evaluate("workerNames")).toContain(REPLAY_WORKER);
    });

    test("leads from a dark pixel of the picture to its occluder", async () => {
      const { section, canvas, parameter, fact, rowsOf, show, clickAt } = driving(page, room.url);
      await show("");
      await page.getByTitle("Open the picture").click();
      await settle(page);
      // The picture fills the canvas from side to side. The floor has the awning's shadow on its left.
      const { width, height } = await canvas("Heatmap").boundingBox();
      const at = (x, y) => [
        (x + 0.5) / ROOM_SIZE[0],
        0.5 + ((y + 0.5 - ROOM_SIZE[1] / 2) * width) / ROOM_SIZE[0] / height,
      ];
      const [dark, lit] = [at(15, 33), at(32, 5)];
      const picture = await pixelsOf(canvas("Heatmap"));
      expect([picture.at(...dark)[0], picture.at(...lit)[0]]).toEqual([DARK, LIT]);

      await page.getByRole("button", { name: "Both" }).click();
      await page.getByLabel("Metric").selectOption("hits");
      await page.getByLabel("Kind").selectOption("shadow");
      await settle(page);
      const both = await pixelsOf(canvas("Heatmap"));
      const over = (grey, rgb) => rgb.map((value) => expect.closeTo(grey * 0.4 + value * 0.6, -0.7));
      expect([both.at(...dark), both.at(...lit)]).toEqual([
        over(DARK, VIRIDIS_TOP),
        over(LIT, VIRIDIS_BOTTOM),
      ]);

      await clickAt("Heatmap", ...dark);
      const path = section("Launch 15, 33");
      expect((await rowsOf(path)).map((cells) => cells.slice(0, 2))).toEqual([
        ["primary", "walls #0"],
        ["shadow", "awning #1"],
      ]);
      await page.getByRole("button", { name: "Picture" }).click();
      expect(await section("Occluder").locator(".badge").textContent()).toBe("modelled");
      await section("Occluder").getByRole("link", { name: "awning #1" }).click();
      expect(await fact("Instance 1", "Mask")).toBe("0xff");
      expect([parameter("view"), parameter("instance")]).toEqual(["scene", String(AWNING)]);
    });
  });
}
