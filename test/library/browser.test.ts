import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { build, preview } from "vite";
import { expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { scratchFolder } from "../support/cli.ts";
import { chromiumPath, launchBrowser } from "../viewer/browser.ts";

const scratch = scratchFolder();

const PAGE = `<script type="module">
import { BytesSink, check, diff, openCapture, replay, writeCapture } from "rayscope";
window.use = async (bytes) => {
  const capture = await openCapture(Uint8Array.from(bytes).buffer);
  const sink = new BytesSink();
  await writeCapture(capture, ".rra", sink);
  for (const name of [".glb", ".csv", ".parquet", ".png"]) await writeCapture(capture, name, new BytesSink());
  const copy = await openCapture(new Blob([sink.bytes()]));
  const { compared, agreed } = (await replay(capture)).agreement;
  const { checked } = await check(capture);
  const { objects } = await diff(capture, copy);
  return { format: copy.format, compared, agreed, rules: checked.length, objects: objects.length };
};
</script>`;

it.skipIf(!chromiumPath && !process.env.CI)(
  "works in a browser, bundled by Vite with no settings",
  async () => {
    mkdirSync(scratch("node_modules"));
    symlinkSync(fromRoot(), scratch("node_modules/rayscope"), "junction");
    writeFileSync(scratch("index.html"), PAGE);
    const config = { root: scratch(), configFile: false, logLevel: "error" };
    await build(config);
    const server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
    const browser = await launchBrowser();
    try {
      const page = await browser.newPage();
      await page.goto(server.resolvedUrls.local[0]);
      const bytes = [...readFileSync(fromRoot("test/fixtures/version-1.rayscope"))];
      const result = await page.evaluate((given) => window.use(given), bytes);
      expect(result).toMatchObject({ format: "rra", agreed: result.compared });
      expect(Math.min(result.compared, result.rules, result.objects)).toBeGreaterThan(0);
    } finally {
      await browser.close();
      await server.close();
    }
  },
);
