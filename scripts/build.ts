import { execFileSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { fromRoot } from "./paths.ts";

async function step(name: string): Promise<void> {
  const wanted = process.argv.slice(2);
  const path = fromRoot("scripts/build", `${name}.ts`);
  if ((wanted.length === 0 || wanted.includes(name)) && existsSync(path)) await (await import(path)).build();
}

await step("kernel");
if (process.argv.length === 2 || process.argv.includes("library")) {
  execFileSync(fromRoot("node_modules/.bin/tsc"), ["-p", fromRoot("tsconfig.build.json")], {
    stdio: "inherit",
  });
  if (existsSync(fromRoot("dist/cli/main.js"))) chmodSync(fromRoot("dist/cli/main.js"), 0o755);
}
for (const name of ["layer", "programs", "viewer"]) await step(name);
