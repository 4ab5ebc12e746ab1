// A Windows machine for the tests: Wine, with Node for Windows and an installed rayscope.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, mkdirSync, openSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { WINDOWS_MODULES, WINDOWS_NODE } from "../../scripts/wine.ts";
import { vulkanEnvironment } from "../support/vulkan.ts";
import { buildWindowsPrograms, LOADER } from "./programs.ts";

// Without the first two, Wine would try to download them.
const DISABLED_DLLS = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=";
// Only for a run that hangs.
const TIMEOUT_MS = 400_000;

/** How a Windows program names a path of this machine. */
export const onWindows = (path) => `Z:${path.replaceAll("/", "\\")}`;

/** Call it in a suite. Everything lies in folders with spaces and other scripts in their names. */
export function useWine(scratch) {
  const installation = scratch("Program Files (пакеты)/rayscope");
  const temporary = scratch("一時 files");
  // It links to the root of the file system, so it must not lie where tools search the project.
  const prefix = scratch("prefix");
  const env = {
    ...process.env,
    ...vulkanEnvironment(),
    LC_ALL: "C.UTF-8",
    WINEPREFIX: prefix,
    WINEDEBUG: "-all",
    WINEDLLOVERRIDES: `${DISABLED_DLLS};vulkan-1=n`,
  };
  let display;
  let runCount = 0;

  /** Output goes to files, since Node for Windows cannot write to a Unix pipe. */
  async function run(command, variables = {}) {
    const paths = ["out", "err"].map((stream) => scratch(`run-${runCount}.${stream}`));
    runCount++;
    const files = paths.map((path) => openSync(path, "w"));
    const child = spawn("wine", command, {
      env: { ...env, ...variables },
      cwd: scratch(),
      stdio: ["ignore", ...files],
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    files.forEach(closeSync);
    const output = () => {
      const [stdout, stderr] = paths.map((path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n"));
      return { stdout, stderr };
    };
    const [status, signal] = await once(child, "exit");
    return { status: status ?? signal, ...output(), output };
  }

  beforeAll(async () => {
    // Wine's Vulkan needs a display even without a window.
    display = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-noreset"], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    env.DISPLAY = `:${String((await once(display.stdout, "data"))[0]).trim()}`;
    for (const name of ["dist", "package.json"])
      cpSync(fromRoot(name), join(installation, name), { recursive: true });
    symlinkSync(WINDOWS_MODULES, join(installation, "node_modules"));
    for (const folder of [temporary, prefix]) mkdirSync(folder, { recursive: true });
    // It keeps Windows running between commands.
    spawnSync("wineserver", ["--persistent=60"], { env, stdio: "ignore" });
    // A new prefix is Windows 7, which Node refuses.
    await Promise.all([run(["winecfg", "-v", "win10"]), buildWindowsPrograms()]);
    cpSync(LOADER, join(prefix, "drive_c/windows/system32/vulkan-1.dll"));
    await run(["reg", "add", "HKCU\\Environment", "/v", "TEMP", "/d", onWindows(temporary), "/f"]);
  }, 600_000);

  afterAll(() => {
    for (const option of ["--kill", "--wait"]) spawnSync("wineserver", [option], { env });
    display?.kill();
  });

  const cli = onWindows(join(installation, "dist/cli/main.js"));
  return {
    env,
    temporary,
    installation,
    withOwnLoader: { WINEDLLOVERRIDES: `${DISABLED_DLLS};vulkan-1=b` },
    run,
    node: (args) => run([WINDOWS_NODE, ...args]),
    rayscope: (args, variables = {}) => run([WINDOWS_NODE, cli, ...args], variables),
  };
}
