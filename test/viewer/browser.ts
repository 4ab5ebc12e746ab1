import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { decode } from "fast-png";
import { chromium, firefox } from "playwright-core";
import { fromRoot } from "../../scripts/paths.ts";
import { toolchain } from "../../scripts/toolchain.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
];
const PATIENCE_MS = 150_000;

function findProgram(names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export const chromiumPath = process.env.RAYSCOPE_CHROMIUM ?? findProgram(NAMES);
export const firefoxPath =
  findProgram(["Xvfb"]) && (process.env.RAYSCOPE_FIREFOX ?? findProgram(["firefox-esr", "firefox"]));

/** The system's own Firefox, through WebDriver BiDi. Without a GPU it has WebGL only in an X server. */
export async function launchFirefox() {
  if (!firefoxPath) throw new Error("Install Firefox and Xvfb, or name Firefox in RAYSCOPE_FIREFOX.");
  const server = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  try {
    const [display] = await once(server.stdout, "data");
    const browser = await firefox.launch({
      channel: "moz-firefox",
      executablePath: firefoxPath,
      headless: false,
      env: { ...process.env, DISPLAY: `:${String(display).trim()}`, MOZ_ENABLE_WAYLAND: "0" },
      firefoxUserPrefs: { "webgl.force-enabled": true },
    });
    return browser.on("disconnected", () => server.kill());
  } catch (error) {
    server.kill();
    throw error;
  }
}

export function launchBrowser() {
  if (!chromiumPath) throw new Error("Install Chromium, or name it in RAYSCOPE_CHROMIUM.");
  return chromium.launch({ executablePath: chromiumPath, args: FLAGS });
}

/** Runs `rayscope view` until `stop` is called, which gives its exit status. */
export async function startViewer(...args) {
  const child = spawn(process.execPath, [fromRoot("dist/cli/main.js"), "view", "--no-open", ...args], {
    env: { ...process.env, ...toolchain().environment },
  });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  if (!Buffer.isBuffer(line)) throw new Error(`rayscope view ended: ${child.stderr.read()}`);
  return {
    url: String(line).trim(),
    async stop() {
      child.kill("SIGINT");
      return (await exited)[0];
    },
  };
}

/** A page whose errors, thrown or logged, gather in `errors`. */
export async function newPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 }, ...options });
  const errors = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  return { page, errors };
}

/** Waits until the worker and the 3D picture have had nothing to do for a few frames. */
export async function settle(page) {
  await page.evaluate(`(async () => {
    for (let calm = 0; calm < 3; ) {
      await new Promise(requestAnimationFrame);
      const isIdle = document.querySelector("[data-busy=false]") && !document.querySelector("canvas[aria-busy=true]");
      calm = isIdle ? calm + 1 : 0;
      if (calm === 0) await new Promise((resolve) => setTimeout(resolve, 20));
    }
  })()`);
}

/** What a canvas holds, as `at(x, y)` with both from 0 to 1, and as `count(test)` over all pixels. */
export async function pixelsOf(canvas, { onScreen = false } = {}) {
  const png = onScreen
    ? await canvas.screenshot()
    : Buffer.from((await canvas.evaluate((element) => element.toDataURL())).split(",")[1], "base64");
  const { width, height, channels, data } = decode(png);
  const rgb = (pixel) => [...data.subarray(pixel * channels, pixel * channels + 3)];
  return {
    at: (x, y) => rgb(Math.floor(y * height) * width + Math.floor(x * width)),
    count(test) {
      let count = 0;
      for (let at = 0; at < data.length; at += channels)
        count += Number(test(data[at], data[at + 1], data[at + 2]));
      return count;
    },
  };
}

/** Ways to read and work a page that shows the viewer at `url`. */
export function driving(page, url) {
  const section = (name) => page.getByRole("region", { name });
  const canvas = (name) => page.locator(`canvas[aria-label="${name}"]`);
  return {
    section,
    canvas,
    parameter: (name) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name),
    fact: (title, label) => section(title).locator(`dt:text-is("${label}") + dd`).textContent(),
    total: (label) => page.locator(`.totals dt:text-is("${label}") + dd`).textContent(),
    rowsOf: (place) =>
      place
        .locator("tbody tr")
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))),
    async show(state) {
      await page.goto(`${url}#${state}`);
      await settle(page);
    },
    async scenePixels() {
      await page.locator("canvas[data-drawn]").waitFor();
      await settle(page);
      return pixelsOf(canvas("Scene"));
    },
    async clickAt(name, x, y) {
      const { width, height } = await canvas(name).boundingBox();
      await canvas(name).click({ position: { x: x * width, y: y * height } });
      await settle(page);
    },
    async drag(name, from, to) {
      const { x, y, width, height } = await canvas(name).boundingBox();
      await page.mouse.move(x + from[0] * width, y + from[1] * height);
      await page.mouse.down();
      await page.mouse.move(x + to[0] * width, y + to[1] * height);
      await page.mouse.up();
      await settle(page);
    },
  };
}

export const isOrange = (red, green, blue) => red > 130 && red > green * 1.3 && blue < 40;
export const isPurple = ([red, green, blue]) => blue > green && red > green && blue < 140;
