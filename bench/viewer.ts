// Drives the viewer through a large capture in Chromium, and reports the longest task of its main thread.
// Usage: npm run bench:viewer [-- --quick --json]. `--quick` takes a tenth of the scene and of the rays.

import { mkdirSync, statSync } from "node:fs";
import { parseArgs } from "node:util";
import { fromRoot, isStale } from "../scripts/paths.ts";
import { heading, printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { formatBytes, formatShare } from "../src/model/units.ts";
import { launchBrowser, newPage, settle, startViewer } from "../test/viewer/browser.ts";
import { writeLargeCapture } from "./viewer/large-capture.ts";

const { values: options } = parseArgs({ options: { quick: { type: "boolean" }, json: { type: "boolean" } } });

const LONGEST_TASK_MS = 200;
/** The overview must show before this much of the file, nearly all of which is rays, has been asked for. */
const MAX_SHARE_READ = 0.5;
const SCENE = options.quick
  ? { blasCount: 40, side: 32, width: 640, height: 360, raysPerLaunch: 5 }
  : { blasCount: 400, side: 100, width: 1920, height: 1080, raysPerLaunch: 5 };

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** Microseconds: its start, its length, and the time for which its thread ran. */
  ts: number;
  dur?: number;
  tdur?: number;
}

const path = fromRoot("build/bench", options.quick ? "viewer-quick.rayscope" : "viewer.rayscope");
if (isStale(path, [fromRoot("bench/viewer")])) {
  printNote("writing the capture");
  mkdirSync(fromRoot("build/bench"), { recursive: true });
  await writeLargeCapture(path, SCENE);
}
const fileBytes = statSync(path).size;

const [browser, viewer] = await Promise.all([launchBrowser(), startViewer(path)]);
const { page, errors } = await newPage(browser, { viewport: { width: 1440, height: 860 } });
page.setDefaultTimeout(600_000);
let askedBytes = 0;
page.on("request", (request) => {
  const [, first, last] = /(\d+)-(\d+)/.exec(request.headers().range ?? "") ?? [];
  if (last) askedBytes += Number(last) - Number(first) + 1;
});

const go = (state: string): Promise<unknown> => page.goto(`${viewer.url}#${state}`);
const drawn = (): Promise<void> => page.locator("canvas[data-drawn]").waitFor();
const click = (label: string): Promise<void> => page.locator(`canvas[aria-label=${label}]`).click();
const overview = { ms: 0, shareRead: 0 };

const STEPS: Record<string, () => Promise<unknown>> = {
  async "Load the overview"() {
    const startMs = performance.now();
    await go("");
    await page.locator(".totals").waitFor();
    Object.assign(overview, { ms: performance.now() - startMs, shareRead: askedBytes / fileBytes });
  },
  "Load the heatmap": () => go("view=rays"),
  "Select a launch": () => click("Heatmap").then(drawn),
  "List a rectangle's launches": () => go("view=rays&region=200,100,499,299&region-sort=-steps"),
  "List a rectangle's rays": () => go("view=rays&region=200,100,499,299&region-table=rays&region-sort=-t"),
  "Load the scene": () =>
    go("view=scene")
      .then(() => settle(page))
      .then(drawn),
  "Select a triangle": () => click("Scene"),
  "Hide a node": () => go("view=scene&hide-nodes=0:box-1"),
  "Colour by triangle": () => page.getByLabel("Colour", { exact: true }).selectOption("fit"),
  "Sort instances": () => go("view=tables&table=instances&sort=blas_name"),
  "Load triangles": () => go("view=tables&table=triangles"),
  "Sort triangles": () => page.getByRole("button", { name: "area" }).click(),
  "Filter triangles": () => page.getByLabel("Filter").fill("boulder area > 0.005"),
  "Select a row": () => page.locator(".sheet tbody tr").nth(3).click(),
};

const steps: { step: string; seconds: number; longestCpuMs: number; longestWallMs: number }[] = [];
try {
  for (const [step, act] of Object.entries(STEPS)) {
    await browser.startTracing(page, {
      categories: ["disabled-by-default-devtools.timeline", "blink.user_timing"],
    });
    const startMs = performance.now();
    await act();
    await settle(page);
    const seconds = (performance.now() - startMs) / 1000;
    // The mark tells the page's main thread from the others.
    await page.evaluate("performance.mark('step-done')");
    const events: TraceEvent[] = JSON.parse(String(await browser.stopTracing())).traceEvents;
    const mark = events.find(({ name }) => name === "step-done");
    const tasks = events.filter(
      ({ name, pid, tid }) => name === "RunTask" && pid === mark?.pid && tid === mark.tid,
    );
    if (!tasks.some(({ tdur }) => tdur))
      throw new Error(`The trace of "${step}" holds no CPU time of the main thread.`);
    const longest = (field: "dur" | "tdur"): number =>
      tasks.reduce((most, task) => Math.max(most, task[field] ?? 0), 0) / 1000;
    steps.push({ step, seconds, longestCpuMs: longest("tdur"), longestWallMs: longest("dur") });
    errors.push(...(await page.getByRole("alert").allTextContents()));
  }
} finally {
  await Promise.all([browser.close(), viewer.stop()]);
}
if (errors.length > 0) throw new Error(`The viewer reported errors:\n${errors.join("\n")}`);

// A task's wall time also holds its waits for the software rasteriser and for a free core.
const met =
  overview.shareRead < MAX_SHARE_READ && steps.every(({ longestCpuMs }) => longestCpuMs <= LONGEST_TASK_MS);
if (options.json) {
  printJson({ scene: SCENE, fileBytes, overview, steps, met });
} else {
  printLines([
    heading("Viewer", `a capture of ${formatBytes(fileBytes)}`),
    `  The overview showed after ${overview.ms.toFixed(0)} ms, with ${formatShare(overview.shareRead)} of the file asked for.`,
    ...table(steps, [
      { title: "Step", cell: ({ step }) => step },
      { title: "Until idle", align: "right", cell: ({ seconds }) => `${seconds.toFixed(1)} s` },
      {
        title: "Longest task, CPU",
        align: "right",
        cell: ({ longestCpuMs }) => `${longestCpuMs.toFixed(0)} ms`,
      },
      {
        title: "Longest task, wall",
        align: "right",
        cell: ({ longestWallMs }) => `${longestWallMs.toFixed(0)} ms`,
      },
    ]),
    `  Target: no task over ${LONGEST_TASK_MS} ms of CPU time, and the overview before the rays: ${met ? "met" : "missed"}.`,
  ]);
}
process.exitCode = met ? 0 : 1;
