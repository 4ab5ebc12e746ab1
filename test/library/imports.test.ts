import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { run, scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();

const architecture = readFileSync(fromRoot("docs/architecture.md"), "utf8");
/** The page's table of folders. `node:fs` stands for Node's modules. */
const MAY_IMPORT = Object.fromEntries(
  [...architecture.matchAll(/^\| `src\/(\w+)\/` \|.*\| (.*) \|$/gm)].map(([, folder, list]) => [
    folder,
    list.replace("Node's modules", "node:fs").split(", "),
  ]),
);
const PRESENTERS = ["cli", "viewer"];
const FORMS = {
  plain: (source) => `import "${source}";`,
  reexport: (source) => `export { thing } from "${source}";`,
  type: (source) => `import type { Thing } from "${source}"; export type Other = Thing;`,
  dynamic: (source) => `await import("${source}");`,
};

it("has the linter allow exactly the imports that docs/architecture.md lists", async () => {
  const folders = readdirSync(fromRoot("src")).filter((name) => !name.includes("."));
  expect(Object.keys(MAY_IMPORT).sort()).toEqual(folders.sort());
  for (const path of ["biome.json", "scripts/imports.grit"]) cpSync(fromRoot(path), scratch(path));
  const wrong = [];
  for (const [from, allowed] of Object.entries(MAY_IMPORT)) {
    mkdirSync(scratch("src", from, "inner"), { recursive: true });
    for (const to of [...Object.keys(MAY_IMPORT), "node:fs"].filter((name) => name !== from)) {
      for (const [form, spell] of Object.entries(FORMS)) {
        const path = `src/${from}/inner/${form}-${to.replace(":", "-")}.ts`;
        writeFileSync(scratch(path), `${spell(to === "node:fs" ? to : `../../${to}/thing.ts`)}\n`);
        const namesType =
          form === "type" && (to === "node:fs" || (PRESENTERS.includes(from) && !PRESENTERS.includes(to)));
        if (!allowed.includes(to) && !namesType) wrong.push(path);
      }
    }
  }
  const lint = ["lint", "--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none", "src"];
  const { status, stdout } = await run(fromRoot("node_modules/.bin/biome"), lint, { cwd: scratch() });
  const refused = [...stdout.matchAll(/^::error .*file=.*?(src\/\w+\/inner\/.*?),/gm)].map(
    ([, path]) => path,
  );
  expect(refused.sort()).toEqual(wrong.sort());
  expect(status).toBe(1);
});
