// The viewer says what is true and keeps its place: across files, views, Back and reload.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { openFile } from "../../src/node/files.ts";
import { rayscopeJson, scratchFolder } from "../support/cli.ts";
import {
  chromiumPath,
  driving,
  isOrange,
  launchBrowser,
  newPage,
  pixelsOf,
  settle,
  startViewer,
} from "./browser.ts";
import { writeSquares } from "./capture.ts";
import {
  AWNING,
  FIRST_ORB,
  FIRST_PART,
  LONG_NAME,
  LONG_ORB,
  PART_COUNT,
  ROOM_SIZE,
  writeRoom,
} from "./room.ts";

const scratch = scratchFolder();
const [ROOM, SLOW, FIXED] = ["room", "slow", "fixed"].map((name) => scratch(`${name}.rayscope`));
/** The middle of the statue in the program's picture. */
const STATUE_LAUNCH = 26 * ROOM_SIZE[0] + 45;

describe.skipIf(!chromiumPath && !process.env.CI)("the viewer in a small window", () => {
  let browser, viewer, page, errors;
  let section, canvas, parameter, fact, total, rowsOf, show, scenePixels, drag;

  const button = (name) => page.getByRole("button", { name, exact: true });
  /** The address follows a change of option a moment later. */
  const soon = (name) => expect.poll(() => parameter(name), { timeout: 60_000 });
  async function act(action) {
    await action;
    await settle(page);
  }
  /** A page of its own on a server of its own. */
  async function withFiles(paths, use) {
    const [server, own] = await Promise.all([startViewer(...paths), newPage(browser)]);
    await use(own.page, driving(own.page, server.url)).finally(() =>
      Promise.all([own.page.close(), server.stop()]),
    );
    expect(own.errors).toEqual([]);
  }

  beforeAll(async () => {
    await Promise.all([writeRoom(ROOM), writeSquares(SLOW), writeSquares(FIXED, { slivers: false })]);
    [browser, viewer] = await Promise.all([launchBrowser(), startViewer(ROOM)]);
    ({ page, errors } = await newPage(browser, { viewport: { width: 1024, height: 640 } }));
    ({ section, canvas, parameter, fact, total, rowsOf, show, scenePixels, drag } = driving(
      page,
      viewer.url,
    ));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), viewer?.stop()]));

  test("sums a cause that is spread over many instances, by object and by finding", async () => {
    await show(`view=rays&launch=${STATUE_LAUNCH}`);
    const [object] = await rowsOf(section("Steps by object"));
    expect(object[0]).toMatch(/^statue part \* ×\d\d$/);
    expect((await rowsOf(section("Steps by finding")))[0][0]).toBe("instance-overlap");

    await show(`view=scene&color=object-cost&instance=${FIRST_PART}`);
    const [{ steps }] = await rayscopeJson([
      "query",
      ROOM,
      "select sum(modelled_step_count)::int as steps from instances where blas_name like 'statue%'",
    ]);
    expect(await fact("Steps inside it", "Object")).toContain(`${steps.toLocaleString("en")} (`);
    expect(await fact("Steps inside it", "Made of")).toBe(`${PART_COUNT} × statue part *`);
    expect(
      (await scenePixels()).count((red, green, blue) => red > 180 && green > 170 && blue < 50),
    ).toBeGreaterThan(2000);
  });

  test("shows a new capture of the same name after a reload, and the old one until then", () =>
    writeSquares(scratch("again.rayscope"), { padded: true }).then(() =>
      withFiles([scratch("again.rayscope")], async (own, it) => {
        await it.show("view=timeline");
        await writeSquares(scratch("again.rayscope"), { slivers: false });
        await it.show("view=tables&table=triangles&filter=slivers");
        await own.getByText(/^512 of/).waitFor();
        await own.reload();
        await own.getByText(/^4 of/).waitFor();
      }),
    ));

  test("never applies one file's selection to another, after Back, Forward or a reload", () =>
    withFiles([SLOW], async (own, it) => {
      await it.show("view=scene&instance=1");
      await own.locator("input[data-slot=first]").setInputFiles(ROOM);
      await own.getByTitle(/^room.rayscope,/).waitFor();
      await it.show("view=scene&instance=2");
      await it.section(/^BLAS orb/).waitFor();
      await own.goBack();
      await own.goBack();
      await it.section("BLAS slivers").waitFor();
      await own.goForward();
      await own.goForward();
      await it.section(/^BLAS orb/).waitFor();
      await own.reload();
      await own.getByTitle(/^slow.rayscope,/).waitFor();
      expect(await own.getByRole("alert").textContent()).toContain("Open it again");
      expect(await it.total("Instances")).toBe("4");
      await expect.poll(() => it.parameter("instance")).toBeNull();
    }));

  test("leads with the median of the frames without recording", async () => {
    await show("");
    expect(await page.locator(".totals > div").first().textContent()).toBe("GPU frame, median9.00 ms");
    expect((await rowsOf(section(/by stage/)))[1]).toEqual(["RT", "", "8.00 ms", "4"]);
    expect(await total("Instances")).toBe(String(FIRST_PART + PART_COUNT));
  });

  test("opens the capture whose picture was clicked, and swaps the two", () =>
    withFiles([SLOW, FIXED], async (own, it) => {
      await it.show("view=compare");
      const change = async () => (await it.rowsOf(it.section(/^Objects/)))[0][1][0];
      expect(await change()).toBe("−");
      await it.clickAt("After", 0.5, 0.5);
      await own.getByTitle(/^fixed.rayscope,/).waitFor();
      expect(Number((await it.rowsOf(it.section(/^Launch/)))[0].at(-1))).toBeLessThan(10);
      await own.goBack();
      await own.getByRole("button", { name: "Swap" }).click();
      await settle(own);
      expect(await change()).toBe("+");
      await it.clickAt("After", 0.5, 0.5);
      await own.getByTitle(/^slow.rayscope,/).waitFor();
    }));

  test("puts what voids a comparison first, and gives a spread by its ends", () =>
    withFiles([ROOM, SLOW], async (own, it) => {
      await it.show("view=compare");
      expect(await own.locator(".page > *").first().textContent()).toContain("different-size");
      expect(await it.section(/^Median time/).textContent()).toMatch(/^[^±]*8\.00 ms to 8\.00 ms[^±]*$/);
    }));

  test("leads from the launches that end differently to one of their rays, in either capture", async () => {
    await writeRoom(scratch("leak.rayscope"), { awningMask: 0 });
    await withFiles([ROOM, scratch("leak.rayscope")], async (own, it) => {
      await it.show("view=compare");
      const card = it.section("Rays that end differently");
      const row = card.getByRole("row", { name: /shadow rays no longer hit awning/ });
      expect((await pixelsOf(it.canvas("Causes"))).count(isOrange)).toBeGreaterThan(500);
      for (const [side, end] of [
        ["Before", "awning #1"],
        ["After", "clear"],
      ]) {
        await row.getByRole("link", { name: side }).click();
        expect(
          await it
            .section(/^Launch/)
            .locator("tr[aria-selected=true]")
            .textContent(),
        ).toContain(`shadow${end}`);
        await own.goBack();
      }
    });
  });

  test("says why a span leads to less than it ran, and marks the captured frame", async () => {
    await show("view=timeline&span=0");
    expect(await section("Builds").textContent()).toMatch(/1 of 29The other 28 are not in the file/);
    const wash = async () =>
      (await pixelsOf(canvas("Timeline"))).count((...rgb) => rgb.join() === "225,236,253");
    const before = await wash();
    expect(before).toBeGreaterThan(1000);
    await act(button("Captured frame").click());
    expect(await wash()).toBeGreaterThan(before * 3);

    // A span that is selected outside the window is panned to.
    const last = (await openFile(ROOM)).timeline.spans.findLastIndex(({ name }) => name === "rays");
    await show(`view=timeline&window=0,1000000&span=${last}`);
    await soon("window").toMatch(/^8\d{7},/);
    expect(await section("rays").textContent()).toContain("Rays were recorded in 1 frame: 2.");
    await act(
      section("rays")
        .getByRole("link", { name: /recorded rays/ })
        .click(),
    );
    await page.goBack();
    await section("rays").waitFor();
  });

  test("shows what Isolate hid, frames the object of a clicked triangle, and finds the way back from a BLAS", async () => {
    await show(`view=scene&isolate=${AWNING}&instance=${FIRST_ORB}&camera=selection`);
    await soon("isolate").toBe(`${AWNING},${FIRST_ORB}`);

    await show(`view=scene&instance=${LONG_ORB}&geometry=0&primitive=0`);
    await act(button("Frame").click());
    await soon("camera").toMatch(/^([^,]+,){3}3\.9,0\.3,-2\.7,/);
    const camera = parameter("camera");
    await act(page.getByRole("link", { name: "Open alone" }).click());
    await act(button("Back to room").click());
    expect([parameter("instance"), parameter("camera")]).toEqual([String(LONG_ORB), camera]);

    await page.keyboard.press("4");
    await act(page.locator(".sheet tbody tr").nth(1).locator("td").nth(1).click());
    expect(await page.locator(".sheet tr[aria-selected=true]").textContent()).toContain("awning");
    expect([parameter("instance"), parameter("camera")]).toEqual([String(LONG_ORB), camera]);
  });

  test("closes no row of the tree for a selection, and draws boxes over a traversal", async () => {
    await show("view=scene");
    const rows = page.getByRole("treeitem");
    const count = await rows.count();
    await act(rows.last().click());
    expect(await rows.count()).toBeGreaterThanOrEqual(count);

    await show(`view=scene&mode=traversal&boxes=true&box-color=kind&instance=${FIRST_PART}`);
    await section("Steps per pixel").waitFor();
    const seen = await pixelsOf(page.locator(".stage"), { onScreen: true });
    expect(seen.count(isOrange)).toBeGreaterThan(100);
    expect(seen.count((red, green, blue) => blue > 80 && green < blue && red < 80)).toBeGreaterThan(20_000);
  });

  test("shows a finding's object inside a building, not the wall before it", async () => {
    await show("view=findings&finding=instance-overlap");
    expect((await scenePixels()).count(isOrange)).toBeGreaterThan(10_000);
    expect(await page.getByLabel("Isolate").isChecked()).toBe(false);
  });

  test("undoes clicks with Back, but neither arrow keys nor the theme", async () => {
    await show("view=rays");
    await drag("Heatmap", [0.4, 0.45], [0.6, 0.55]);
    const region = parameter("region");
    await act(page.locator(".sheet tbody tr").first().click());
    const length = await page.evaluate("history.length");
    for (const key of ["ArrowLeft", "ArrowLeft", "t"]) await canvas("Heatmap").press(key);
    await soon("theme").toBe("dark");
    expect(await page.evaluate("history.length")).toBe(length);
    await act(page.goBack());
    expect([parameter("launch"), parameter("region"), parameter("theme")]).toEqual([null, region, "dark"]);

    await show("view=tables&table=triangles");
    const sheet = page.locator(".sheet");
    await sheet.evaluate((element) => element.scrollTo(0, 2400));
    await soon("scroll").toBe("100");
    await settle(page);
    const [first] = await rowsOf(sheet);
    await act(sheet.getByRole("link").nth(3).click());
    await act(page.goBack());
    expect([(await rowsOf(sheet))[0], await sheet.evaluate((it) => it.scrollTop)]).toEqual([first, 2400]);
  });

  test("brings a selection into view, and keeps the top of a scale to its metric", async () => {
    await show(`view=tables&table=instances&instance=${FIRST_PART + PART_COUNT - 1}`);
    await page
      .locator(".sheet tr[aria-selected=true]", { hasText: `statue part ${PART_COUNT - 1}` })
      .waitFor();
    await show(`view=rays&zoom=8,0.1,0.1&launch=${STATUE_LAUNCH}`);
    await soon("zoom").toMatch(/^8,0\.7\d+,0\.66/);

    await show("view=overview&metric=rays&top=2");
    await act(page.getByTitle("Open in Rays").click());
    expect([parameter("metric"), parameter("top")]).toEqual(["steps", null]);
    await show("view=scene&mode=traversal&counter-top=900");
    await page.getByLabel("Counter").selectOption("instances");
    await soon("counter-top").toBeNull();
  });

  test("keeps the heading over a filter's error, forgets the error, and finds a size as it is shown", async () => {
    await show("view=tables&filter=size>1");
    await act(button("Export CSV").click());
    expect(await page.getByText(/no column "size"/).count()).toBe(2);
    expect(await button("size_bytes").isVisible()).toBe(true);
    await act(page.getByLabel("Filter").fill("size_bytes = 352 KiB"));
    expect(await page.getByText(/no column/).count()).toBe(0);
    expect((await rowsOf(page.locator(".sheet"))).map((cells) => cells[1])).toEqual(["walls"]);
  });

  test("tells long and equal names apart, and cuts off no panel", async () => {
    await show("view=scene");
    const options = await page.getByLabel("Structure").locator("option").allTextContents();
    expect(new Set(options).size).toBe(options.length);
    await show("view=tables");
    const name = page.locator(".sheet span.name", { hasText: LONG_NAME });
    expect(await name.getAttribute("title")).toBe(LONG_NAME);
    const [end, cell] = await Promise.all(
      [name.locator("span").last(), name.locator("..")].map((it) => it.boundingBox()),
    );
    expect(end.x + end.width).toBeLessThanOrEqual(cell.x + cell.width);

    const states = [
      "overview",
      `scene&instance=${LONG_ORB}&boxes=true`,
      `rays&launch=${STATUE_LAUNCH}`,
      "pipelines",
      "timeline&span=0",
      "findings",
    ];
    for (const state of states) {
      await show(`view=${state}`);
      const cut = await page
        .locator("body, .side, .card, .toolbar")
        .evaluateAll((all) =>
          all.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.className),
        );
      expect(cut, state).toEqual([]);
    }
  });
});
