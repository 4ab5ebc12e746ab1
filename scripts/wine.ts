// What the tests of capture on Windows take from the registries: Node for Windows, and rayscope's dependencies for it.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromRoot } from "./paths.ts";
import { cacheFolders, findProgram, toolchain } from "./toolchain.ts";

const FOLDER = join(dirname(cacheFolders().prefix), "windows");
export const WINDOWS_NODE = join(FOLDER, "node/node.exe");
export const WINDOWS_MODULES = join(FOLDER, "node_modules");

export function hasWineTools(): boolean {
  return (
    process.arch === "x64" &&
    [findProgram(["wine"]), findProgram(["Xvfb"]), toolchain().windowsCompiler].every(Boolean)
  );
}

export function installForWine(conda: string): void {
  if (!existsSync(WINDOWS_NODE)) {
    console.error(`Getting Node for Windows from conda-forge into ${FOLDER}`);
    const source = ["--platform", "win-64", "--override-channels", "-c", "conda-forge", "nodejs=20"];
    execFileSync(conda, ["create", "--yes", "--quiet", "--prefix", dirname(WINDOWS_NODE), ...source], {
      env: { ...process.env, CONDA_OVERRIDE_WIN: "10" },
      stdio: ["ignore", 2, 2],
    });
  }
  const [lock, installed] = [fromRoot("package-lock.json"), join(FOLDER, "installed.json")];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) return;
  mkdirSync(FOLDER, { recursive: true });
  for (const name of ["package.json", "package-lock.json"]) copyFileSync(fromRoot(name), join(FOLDER, name));
  const options = ["--omit=dev", "--os=win32", "--cpu=x64", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["ci", "--prefix", FOLDER, ...options], { stdio: ["ignore", 2, 2] });
  copyFileSync(lock, installed);
}
