import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { fromRoot } from "../paths.ts";

const COMPILED = /\.(js|d\.ts)$/;

/** The compiler leaves the output of a deleted source behind, and the package would carry it. */
function removeOrphans(): void {
  for (const path of readdirSync(fromRoot("dist"), { recursive: true, encoding: "utf8" })) {
    if (COMPILED.test(path) && !existsSync(fromRoot("src", path.replace(COMPILED, ".ts")))) {
      rmSync(fromRoot("dist", path));
    }
  }
}

export function build(): void {
  const compiler = fromRoot("node_modules/typescript/bin/tsc");
  execFileSync(process.execPath, [compiler, "-p", fromRoot("tsconfig.build.json")], { stdio: "inherit" });
  removeOrphans();
  chmodSync(fromRoot("dist/cli/main.js"), 0o755);
}
