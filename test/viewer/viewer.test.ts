import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { frameTimes } from "../../src/library/summary.ts";
import { formatCount } from "../../src/model/units.ts";
import { openFile } from "../../src/node/files.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { readSample } from "../support/samples.ts";
import { tools } from "../support/vulkan.ts";
import {
  chromiumPath,
  driving,
  isOrange,
  isPurple,
  launchBrowser,
  newPage,
  pixelsOf,
  settle,
  startViewer,
} from "./browser.ts";
import { MARKUP_NAME, SIZE, SLIVER_COUNT, writeSquares } from "./capture.ts";

const scratch = scratchFolder();
const [SLOW, FIXED] = [scratch("slow.rayscope"), scratch("fixed.rayscope")];

const PATIENTLY = { timeout: 60_000 };
const LIGHT_STAGE = [230, 233, 238];
/** The middles of the three squares across the program's picture. */
const [LEFT, MIDDLE, RIGHT] = [0.222, 0.5, 0.778];

describe.skipIf(!chromiumPath && !process.env.CI)("the viewer in Chromium", () => {
  let browser;
  let viewer;
  let page;
  let errors;

  let section, canvas, parameter, fact, total, rowsOf, show, scenePixels, clickAt, drag;

  async function open(name, bytes) {
    // A test that runs alone finds no page yet.
    if (!page.url().startsWith(viewer.url)) await show("");
    writeFileSync(scratch(name), bytes);
    await page.locator("input[data-slot=first]").first().setInputFiles(scratch(name));
    await page.locator(`.file-name[title^="${name}"]`).waitFor();
    await settle(page);
    return rayscopeJson(["info", scratch(name)]);
  }

  beforeAll(async () => {
    await Promise.all([writeSquares(SLOW), writeSquares(FIXED, { slivers: false })]);
    [browser, viewer] = await Promise.all([launchBrowser(), startViewer(SLOW, FIXED)]);
    ({ page, errors } = await newPage(browser));
    ({ section, canvas, parameter, fact, total, rowsOf, show, scenePixels, clickAt, drag } = driving(
      page,
      viewer.url,
    ));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), viewer?.stop()]));

  test("starts the scene from the program's camera, and picks, filters and isolates what it draws", async () => {
    await show("view=scene");
    const isDrawn = async () => {
      const pixels = await scenePixels();
      return [0.05, LEFT, 0.36, MIDDLE, RIGHT].map((x) =>
        Number(pixels.at(x, 0.5).join() !== LIGHT_STAGE.join()),
      );
    };
    expect(await isDrawn()).toEqual([0, 1, 0, 1, 1]);
    await page.getByRole("button", { name: "Bit 0" }).click();
    expect(await isDrawn()).toEqual([0, 0, 0, 1, 1]);
    await clickAt("Scene", LEFT, 0.5);
    expect(parameter("instance")).toBeNull();
    await clickAt("Scene", RIGHT + 0.05, 0.53);
    expect([parameter("instance"), parameter("primitive")]).toEqual(["2", "0"]);
    expect(await fact("Triangle 0", "Area")).toBe("2");
    await page.keyboard.press("i");
    expect(await isDrawn()).toEqual([0, 0, 0, 0, 1]);

    await page.keyboard.press("d");
    await expect.poll(() => parameter("camera"), PATIENTLY).not.toBeNull();
    await page.reload();
    expect(await isDrawn()).toEqual([0, 0, 0, 0, 1]);
    await section("Triangle 0").waitFor();
  });

  test("colours by the program's rays, culls, and draws boxes and the cost of traversal", async () => {
    await show("view=scene&color=cost");
    const cost = await scenePixels();
    expect(cost.at(MIDDLE, 0.5)[0]).toBeGreaterThan(cost.at(LEFT, 0.5)[0] + 80);
    const behind = "view=scene&color=never-hit&camera=0,0,15,0,0,0,0,1,0,45,0,0";
    await show(behind);
    expect(isOrange(...(await scenePixels()).at(0.5, 0.5))).toBe(true);
    await show("view=scene&cull=back&camera=0,0,-5,0,0,0,0,1,0,45,0,0");
    expect((await scenePixels()).at(0.5, 0.5)).toEqual(LIGHT_STAGE);
    await page.getByLabel("Cull").selectOption("front");
    expect((await scenePixels()).at(0.5, 0.5)).not.toEqual(LIGHT_STAGE);

    await show("view=scene&boxes=true&surfaces=false&box-color=kind&instance=1&max-depth=9");
    expect((await scenePixels()).count(isOrange)).toBeGreaterThan(500);
    await show("view=scene&mode=traversal&counter=triangle-tests");
    await section("Triangle tests per pixel").waitFor();
    const traversal = await pixelsOf(page.locator("canvas.traversal"));
    expect([isPurple(traversal.at(LEFT, 0.5)), isPurple(traversal.at(MIDDLE, 0.5))]).toEqual([true, false]);
  });

  test("lists the rays of a marked rectangle, and zooms a heatmap", async () => {
    await show("view=rays");
    await drag("Heatmap", [0.1, 0.45], [0.3, 0.55]);
    const marked = await rowsOf(section("Highest in the rectangle"));
    expect(marked.map(([place]) => Number.parseInt(place, 10) < SIZE[0] * 0.31)).toEqual(Array(5).fill(true));

    const sheet = page.locator(".sheet");
    await page.getByRole("group", { name: "In the rectangle" }).getByText("Rays").click();
    await sheet.getByRole("button", { name: "ray_index" }).click();
    await settle(page);
    const [[x, y, , ray], [, , , next]] = await rowsOf(sheet);
    expect(Number(ray)).toBeGreaterThan(Number(next));
    await sheet.locator("tbody tr").first().click();
    await section(`Launch ${x}, ${y}`).waitFor();
    await section(`Ray ${ray}`).waitFor();
    await page.keyboard.press("Escape");
    await settle(page);
    expect(await sheet.count()).toBe(0);

    await page.getByLabel("Top").pressSequentially("0.05");
    expect(await page.getByLabel("Top").inputValue()).toBe("0.05");

    const { width, height } = await canvas("Heatmap").boundingBox();
    await canvas("Heatmap").hover({ position: { x: width * 0.3, y: height * 0.55 } });
    await page.mouse.wheel(0, -600);
    await settle(page);
    // Four times as large about x = 0.3, so the middle now shows x = 0.35.
    await clickAt("Heatmap", 0.5, 0.55);
    expect(Number(parameter("launch")) % SIZE[0]).toBe(Math.floor(SIZE[0] * 0.35));
  });

  test("orbits the scene by dragging, keeps the camera on a click, and rolls the free camera", async () => {
    await show("view=scene");
    await scenePixels();
    await drag("Scene", [0.5, 0.5], [0.7, 0.5]);
    await expect.poll(() => parameter("camera"), PATIENTLY).not.toBeNull();
    const [x, y, z] = parameter("camera").split(",").map(Number);
    expect(x).toBeLessThan(-2);
    expect(Math.hypot(x, y, z)).toBeCloseTo(6, 0);
    const orbited = parameter("camera");
    await clickAt("Scene", 0.5, 0.5);
    expect([parameter("instance"), parameter("camera")]).toEqual(["1", orbited]);

    await show("view=scene&controls=free&camera=0,0,6,0,0,0,0,1,0,45,0,0");
    // Seven large steps are a quarter of a turn, which stands the row of squares on end.
    for (let step = 0; step < 7; step++) await page.keyboard.press("Shift+X");
    const rolled = await scenePixels();
    expect(
      [rolled.at(0.9, 0.5), rolled.at(0.5, 0.05)].map((rgb) => rgb.join() === LIGHT_STAGE.join()),
    ).toEqual([true, false]);
  });

  test("hides and isolates the nodes of a BLAS", async () => {
    await show("view=scene&build=1&camera=0,0,3,0,0,0,0,1,0,45,0,0");
    const drawnCount = async () => (await scenePixels()).count((red) => red !== LIGHT_STAGE[0]);
    const wholeCount = await drawnCount();
    await page.getByRole("treeitem", { name: /^Box/ }).first().click();
    await page.getByRole("button", { name: "Isolate node" }).click();
    await page.keyboard.press("Escape");
    const ownCount = await drawnCount();
    await page.keyboard.press("u");
    await page.getByRole("treeitem", { name: /^Box/ }).first().click();
    await page.getByRole("button", { name: "Hide node" }).click();
    await page.keyboard.press("Escape");
    const restCount = await drawnCount();
    expect(Math.min(ownCount, restCount)).toBeGreaterThan(wholeCount / 20);
    expect((ownCount + restCount) / wholeCount).toBeCloseTo(1, 1);
    expect(await page.locator(".hidden-row").count()).toBeGreaterThan(1);
  });

  test("sorts, filters, scrolls and exports a table", async () => {
    await show("view=tables&table=triangles");
    const sheet = page.locator(".sheet");
    await page.getByRole("button", { name: "area" }).click();
    await settle(page);
    expect((await rowsOf(sheet))[0].slice(1, 5)).toEqual([MARKUP_NAME, "0", "0", "2"]);
    expect((await rowsOf(sheet)).length).toBeLessThan(40);

    await page.getByLabel("Filter").fill("slivers primitive_index >= 12");
    await page.getByText(`${SLIVER_COUNT - 12} of ${SLIVER_COUNT + 2} rows`).waitFor();
    await page.getByRole("button", { name: "primitive_index" }).click();
    await settle(page);
    await sheet.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    await expect.poll(async () => (await rowsOf(sheet)).at(-1)?.[3], PATIENTLY).toBe("12");

    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("Export CSV").click(),
    ]);
    const lines = readFileSync(await download.path(), "utf8")
      .trimEnd()
      .split("\n");
    expect(lines.length).toBe(1 + SLIVER_COUNT - 12);
    expect(lines[1]).toMatch(/^slivers,0,511,/);

    await page.getByLabel("Filter").fill("size > 1");
    expect(await page.getByRole("alert").textContent()).toContain('no column "size"');
  });

  test("follows a new address that comes just as the old state is being written", async () => {
    await show("view=tables");
    await page.getByLabel("Filter").evaluate((input) => {
      const [schedule, due] = [window.setTimeout, []];
      window.setTimeout = (callback) => due.push(callback);
      input.value = "x";
      input.dispatchEvent(new Event("input", { bubbles: true }));
      window.setTimeout = schedule;
      location.hash = "view=pipelines";
      for (const callback of due) callback();
    });
    await settle(page);
    expect(new URL(page.url()).hash).toBe("#view=pipelines");
    expect(await section("Functions").count()).toBe(1);
  });

  test("counts the rays that reach each record, and leads from a span to its dispatch", async () => {
    await show("view=pipelines");
    const counts = await rayscopeJson([
      "query",
      SLOW,
      "select count(*) filter (outcome = 'miss') as sky, count(*) filter (instance_index in (0, 2)) as plain, count(*) filter (instance_index = 1) as slivers from rays",
    ]);
    expect((await rowsOf(section("Binding table records"))).map((cells) => cells.slice(2, 4))).toEqual([
      ["view.rgen", formatCount(SIZE[0] * SIZE[1])],
      ["sky.rmiss", formatCount(counts[0].sky)],
      ["plain.rchit", formatCount(counts[0].plain)],
      ["slivers.rchit", formatCount(counts[0].slivers)],
    ]);

    const functions = await rowsOf(section("Functions"));
    expect(functions.map(([name]) => name)).toContain("rgen_0");
    expect(functions.map(([name]) => name)).not.toContain("traversal");

    await page.keyboard.press("6");
    await settle(page);
    await canvas("Timeline").click({ position: { x: 400, y: 90 } });
    expect(await fact("rays", "Duration")).toBe("2.50 ms");
    await page.getByRole("link", { name: "0 · lighting" }).click();
    await canvas("Heatmap").waitFor();
  });

  test("compares two captures by launch and by object", async () => {
    await show("view=compare");
    const difference = await pixelsOf(canvas("After − before"));
    const [red, , blue] = difference.at(MIDDLE, 0.5);
    expect(blue).toBeGreaterThan(red + 60);
    expect(Math.min(...difference.at(LEFT, 0.5))).toBeGreaterThan(230);
    const [first] = await rowsOf(section(/^Objects/));
    expect(first.slice(0, 2)).toEqual(["slivers", expect.stringMatching(/^−/)]);
    const steps = section("Totals per frame").getByRole("row", { name: /^Steps/ });
    expect(await steps.locator(".modelled").count()).toBe(3);
  });

  test("takes an address with nonsense in it as one without", async () => {
    const nonsense =
      "dispatch=7&launch=99999999&build=99&instance=99&span=9&finding=99&camera=1,x&mask=-1&sort=x&also=77,-1&node=box-12345&hide-nodes=1:leaf-9999,x,99:box-0&min-depth=9&speed=99999&window=5,1&region=a";
    for (const view of ["scene", "rays", "tables", "timeline", "findings", "nowhere"]) {
      await show(`view=${view}&${nonsense}`);
      expect(await page.getByRole("alert").count(), view).toBe(0);
    }
  });

  test.skipIf(!tools.lavapipe && !process.env.CI)("measures a finding on the server's device", async () => {
    await show("view=findings&finding=thin-triangles");
    await page.getByRole("button", { name: "Measure this finding" }).click();
    expect(await fact("On the GPU", "saves")).toContain(" (measured)");
    expect(await section("On the GPU").textContent()).toMatch(/\d rays on llvmpipe.*a software driver/);
  });

  test("opens an exported page with the network off, and keeps names as text", async () => {
    const report = scratch("report.html");
    expect((await rayscope(["export", SLOW, "-o", report])).status).toBe(0);
    const offline = await newPage(browser, { offline: true, colorScheme: "dark" });
    const requests = [];
    offline.page.on("request", (request) => requests.push(new URL(request.url()).protocol));
    await offline.page.goto(pathToFileURL(report).href);
    await offline.page.getByRole("link", { name: MARKUP_NAME }).first().waitFor();
    await offline.page.getByRole("link", { name: /thin-triangles/ }).click();
    await offline.page.locator("canvas[data-drawn]").waitFor();
    const pixels = await pixelsOf(offline.page.locator("canvas[data-drawn]"));
    expect(isOrange(...pixels.at(0.5, 0.5))).toBe(true);
    expect(Math.max(...pixels.at(0.5, 0.01))).toBeLessThan(30);
    expect(await offline.page.title()).toBe("slow.rayscope · rayscope");
    expect(await offline.page.locator("img").count()).toBe(0);
    expect(await offline.page.getByRole("button", { name: /^Measure/ }).count()).toBe(0);
    expect(requests.filter((protocol) => protocol !== "blob:")).toEqual(["file:"]);
    expect(offline.errors).toEqual([]);
    await offline.page.close();
  });

  test("lets the page's workers reach its own server, and no other", async () => {
    await show("");
    let requestCount = 0;
    const other = createServer((_, response) => response.end(String(++requestCount))).listen(0, "127.0.0.1");
    await once(other, "listening");
    const answers = await page.evaluate(
      async (urls) => {
        const source = `onmessage = ({ data }) => Promise.allSettled(data.map((url) => fetch(url, { mode: "no-cors" })))
        .then((all) => postMessage(all.map(({ status }) => status)))`;
        const worker = new Worker(URL.createObjectURL(new Blob([source])));
        worker.postMessage(urls);
        return (await new Promise((resolve) => worker.addEventListener("message", resolve))).data;
      },
      [page.url(), `http://127.0.0.1:${other.address().port}/`],
    );
    other.close();
    expect([answers, requestCount]).toEqual([["fulfilled", "rejected"], 0]);
    errors.splice(0, errors.length, ...errors.filter((text) => !/Content.Security.Policy/.test(text)));
  });

  test("refuses a dropped file that is no capture, and keeps the open one", async () => {
    await show("");
    await page.evaluate(() => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["v 0 0 0\n"], "room.obj"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    });
    expect(await page.getByRole("alert").textContent()).toMatch(/^room\.obj: not a capture/);
    await page.keyboard.press("3");
    await canvas("Heatmap").waitFor();
  });

  test("shows what is left of a damaged file, and says what is not", async () => {
    const bytes = readFileSync(SLOW);
    bytes[bytes.length >> 1] ^= 0xff;
    await show("view=rays&launch=5&ramp=grey");
    await open("damaged.rayscope", bytes);
    expect(new URL(page.url()).hash).toBe("#ramp=grey");
    expect(await section("Warnings").textContent()).toContain("file-damaged");
    await show("view=scene");
    expect((await scenePixels()).at(0.5, 0.5)).not.toEqual(LIGHT_STAGE);
  });

  test("shows the slices of a 3D launch, and marks steps that rayscope wrote into an .rra as modelled", async () => {
    await writeSquares(scratch("volume.rayscope"), { size: [24, 8, 3] });
    await rayscope(["export", scratch("volume.rayscope"), "-o", scratch("written.rra")]);
    await open("volume.rra", readFileSync(scratch("written.rra")));
    await show("view=rays&slice=2");
    await clickAt("Heatmap", 0.51, 0.51);
    await section("Launch 12, 4, 2").waitFor();
    expect(
      await section(/^Steps$/)
        .locator(".badge")
        .textContent(),
    ).toBe("modelled");
  });

  test("says that its server has gone, rather than show the rays as lost", async () => {
    // Too large for the page to have read it all with the tables.
    await writeSquares(scratch("large.rayscope"), { padded: true });
    const brief = await startViewer(scratch("large.rayscope"));
    const { page: orphan } = await newPage(browser);
    await orphan.goto(`${brief.url}#view=timeline`);
    await settle(orphan);
    await brief.stop();
    await orphan.keyboard.press("3");
    await settle(orphan);
    expect(await orphan.getByRole("alert").allTextContents()).toEqual([
      expect.stringContaining("no longer answers"),
    ]);
    await orphan.close();
  });

  describe("files from drivers", () => {
    test("opens an .rra, whose trees and steps are measured", async () => {
      const { summary } = await open("scene.rra", readSample("rra/radv-26.2.6-navi31-a.rra.xz"));
      expect(await total("Triangles")).toBe(formatCount(summary.triangleCount));
      await show("view=scene");
      expect((await scenePixels()).count((...rgb) => rgb.join() !== LIGHT_STAGE.join())).toBeGreaterThan(
        1000,
      );
      expect(await section("Node tree").locator(".badge").textContent()).toBe("measured");
      await show("view=rays");
      expect(
        await section(/^Steps$/)
          .locator(".badge")
          .textContent(),
      ).toBe("measured");
      await show("view=timeline");
      await page.getByText("This file holds no times").waitFor();
    });

    test("opens an .rgp, with the registers of its functions", async () => {
      const { pipelines } = await open("frame.rgp", readSample("rgp/radv-26.2.6-navi31-mock-frame.rgp.xz"));
      const { apiHash, functions } = pipelines.find(({ kind }) => kind === "ray-tracing");
      await show(`view=pipelines&pipeline=${apiHash}`);
      const [first] = await rowsOf(section("Functions"));
      expect(first).toEqual(
        expect.arrayContaining([functions[0].internalHash, String(functions[0].vgprCount)]),
      );
      await show("view=scene");
      await page.getByText("This file holds no acceleration structures").waitFor();
    });

    test("opens a u_trace log, and draws its spans", async () => {
      await open("trace.txt", readSample("u_trace/anv-26.2.6-dg2-basic.txt"));
      const { stages } = frameTimes(await openFile(scratch("trace.txt")));
      expect((await rowsOf(section(/by stage/))).map(([name]) => name).sort()).toEqual(
        stages.map(({ name }) => name).sort(),
      );
      await show("view=timeline");
      expect((await pixelsOf(canvas("Timeline"))).count(isOrange)).toBeGreaterThan(10);
    });
  });
});
