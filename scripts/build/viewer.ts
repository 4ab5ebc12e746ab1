import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { build as esbuild, type Plugin } from "esbuild";
import { fromRoot, isStale } from "../paths.ts";
import { DECODER_PACKAGE } from "./zstd.ts";

const OUTPUT = fromRoot("dist/viewer/index.html");
const INPUTS = ["src", "scripts/build/viewer.ts", "package-lock.json"].map((path) => fromRoot(path));

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="none" stroke="#3b82f6" stroke-width="2"><path d="M1 3l7 8 7-8M1 14h14"/></svg>`;

/** The compressor fetches its WebAssembly from beside itself, and a page opened from disk has nothing beside it. */
const inlineZstd: Plugin = {
  name: "inline-zstd",
  setup(build) {
    build.onLoad({ filter: /zstd-wasm[\\/]dist[\\/].*index\.web\.js$/ }, ({ path }) => ({
      resolveDir: dirname(path),
      contents: `
        import wasm from "./zstd.wasm";
        import { Module, waitInitialized } from "./module";
        export const init = () => (Module.init(wasm), waitInitialized());
        export * from "./simple/compress";`,
    }));
  },
};

interface Bundle {
  text: string;
  /** The folders of the packages that it holds code of. */
  packages: string[];
}

async function bundle(entry: string, define: Record<string, string> = {}): Promise<Bundle> {
  const { outputFiles, metafile } = await esbuild({
    absWorkingDir: fromRoot(),
    entryPoints: [fromRoot("src/viewer", entry)],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    target: ["chrome123", "firefox128", "safari17.5"],
    loader: { ".wasm": "binary" },
    plugins: [inlineZstd],
    logLevel: "error",
    define,
  });
  const inputs = Object.keys(Object.values(metafile.outputs)[0].inputs);
  const packages = inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  return { text: outputFiles[0].text, packages };
}

/** What the licence of a bundled package asks to be passed on, fit for an HTML comment. */
function notice(folder: string): string {
  const read = (file: string): string => readFileSync(resolve(fromRoot(), folder, file), "utf8");
  const { name, license } = JSON.parse(read("package.json"));
  const file = readdirSync(resolve(fromRoot(), folder)).find((it) => /^licen[cs]e/i.test(it));
  return `${name} (${license})\n${file ? read(file) : ""}`.replaceAll("--", "- ");
}

/** Bundles the viewer, its worker and its styles into one page that fetches nothing but captures. */
export async function build(): Promise<void> {
  if (!isStale(OUTPUT, INPUTS)) return;
  const [worker, style] = await Promise.all([bundle("worker/main.ts"), bundle("styles.css")]);
  const page = await bundle("main.tsx", { WORKER_SOURCE: JSON.stringify(worker.text) });
  // Inside a script element, an opened comment would hide the closing tag.
  const script = page.text.replaceAll("<!--", "\\x3c!--");
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)} 'wasm-unsafe-eval'`,
    `style-src ${hash(style.text)}`,
    "worker-src blob:",
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const lines = [
    "<!doctype html>",
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    "<title>rayscope</title>",
    `<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">`,
    `<style>${style.text}</style>`,
    '<div id="app"></div>',
    "<noscript>The rayscope viewer needs JavaScript.</noscript>",
    `<script type="module">${script}</script>`,
    `<!--\n${[...new Set([...page.packages, ...worker.packages, DECODER_PACKAGE])].map(notice).join("\n")}-->`,
  ];
  mkdirSync(dirname(OUTPUT), { recursive: true });
  writeFileSync(OUTPUT, `${lines.join("\n")}\n`);
}
