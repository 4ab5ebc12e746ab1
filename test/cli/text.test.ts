// Names come from the capture, and may hold anything.
import { expect, test } from "vitest";
import { exportFile } from "../../src/node/index.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { grid, record } from "../support/scenes.ts";

const NAME = "wall\u009b2J\u202e\n::error::";
const path = scratchFolder()("odd.rayscope");
await exportFile(await record((stage) => stage.show([stage.blas(NAME, grid(1))], { side: 2 })), path);

test.each([[["info", path]], [["query", path, "SELECT name FROM structures"]]])(
  "JSON spells out what would command a terminal, and reads back the same: %#",
  async (args) => {
    const { stdout } = await rayscope([...args, "--json"]);
    expect(stdout).not.toMatch(/[\u009b\u202e]/);
    expect(JSON.stringify(JSON.parse(stdout))).toContain(JSON.stringify(NAME));
  },
);

test("a name in an error starts no line of its own", async () => {
  const { stderr } = await rayscope(["replay", path, "--opaque", "door"]);
  expect(stderr).toMatch(/^rayscope: .*wall\\u009b2J\\u202e\\u000a::error::.*\n$/);
});
