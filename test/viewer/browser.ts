import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { decode } from "fast-png";
import { chromium } from "playwright-core";
import { fromRoot } from "../../scripts/paths.ts";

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

export const chromiumPath =
  process.env.RAYSCOPE_CHROMIUM ??
  NAMES.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name))).find(
    existsSync,
  );

export function launchBrowser() {
  if (!chromiumPath) throw new Error("Install Chromium, or name it in RAYSCOPE_CHROMIUM.");
  return chromium.launch({ executablePath: chromiumPath, args: FLAGS });
}

/** Runs `rayscope view` until `stop` is called, which gives its exit status. */
export async function startViewer(...args) {
  const child = spawn(process.execPath, [fromRoot("dist/cli/main.js"), "view", "--no-open", ...args]);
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
export async function pixelsOf(canvas) {
  const url = await canvas.evaluate((element) => element.toDataURL());
  const { width, height, channels, data } = decode(Buffer.from(url.split(",")[1], "base64"));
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
