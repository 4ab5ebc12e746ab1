import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { hasWineTools, WINDOWS_NODE } from "../../scripts/wine.ts";
import { openFile } from "../../src/node/files.ts";
import { expectKnownAnswer } from "../capture/known-answer.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { CASES, titleOf } from "../zoo/cases/index.ts";
import { checkCapture } from "../zoo/check.ts";
import { windowsProgram } from "./programs.ts";
import { onWindows, useWine } from "./wine.ts";

const scratch = scratchFolder();
const [KNOWN_ANSWER, ZOO] = ["known-answer", "zoo"].map((name) => onWindows(windowsProgram(name)));

// Between them they use threads, several devices, both kinds of tracing, and each way to choose a frame.
const ZOO_CASES = [
  "push-descriptors, pipeline",
  "secondary",
  "wait-before-signal",
  "threads",
  "two-devices",
  "compacted",
  "dynamic-rendering",
  "libraries",
  "dxc, pipeline",
  "rebuilds, stand-in swapchain",
];

const jsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

function listFile(name, list) {
  writeFileSync(scratch(name), JSON.stringify(list));
  return name;
}

describe.skipIf(!(hasWineTools() && existsSync(WINDOWS_NODE)) && !process.env.CI)("under Wine", () => {
  const wine = useWine(scratch);
  const inside = (...args) => [
    onWindows(fromRoot("test/windows/inside.mjs")),
    onWindows(wine.installation),
    ...args,
  ];
  async function runInside(...args) {
    const { status, stdout, stderr } = await wine.node(inside(...args));
    expect(status, stderr).toBe(0);
    return stdout;
  }
  const leftovers = () => [
    ...readdirSync(wine.temporary),
    ...readdirSync(scratch()).filter((name) => name.endsWith(".partial")),
  ];

  describe("a capture of the known-answer program", () => {
    const FILE = "мой кадр.rayscope";

    it("holds its known rays", async () => {
      mkdirSync(scratch("Spiele & ゲーム"));
      cpSync(windowsProgram("known-answer"), scratch("Spiele & ゲーム/mein Spiel.exe"));
      const { status, stderr } = await wine.rayscope([
        "capture",
        "-o",
        FILE,
        "--",
        "Spiele & ゲーム\\mein Spiel",
      ]);
      expect(status, stderr).toBe(0);
      await expectKnownAnswer(await openFile(scratch(FILE)));
      expect(leftovers()).toEqual([]);
    });

    it.each([
      ["check", []],
      ["query", ["select outcome, count(*), sum(t) from rays group by 1 order by 1"]],
    ])("gets the same answer from %s as on Linux", async (command, more) => {
      const args = [command, FILE, ...more, "--json"];
      const [there, here] = await Promise.all([wine.rayscope(args), rayscope(args, { cwd: scratch() })]);
      expect([there.status, JSON.parse(there.stdout)]).toEqual([here.status, JSON.parse(here.stdout)]);
    });

    it("is measured, with the outcomes that it holds", async () => {
      const { status, stdout, stderr } = await wine.rayscope(["measure", FILE, "--rounds", "3", "--json"]);
      expect(status, stderr).toBe(0);
      const { agreement, before } = JSON.parse(stdout);
      expect(agreement).toMatchObject({ compared: 51, agreed: 51 });
      expect(before.traceNs).toBeGreaterThan(0);
    });

    it("opens in the default browser", async () => {
      const browser = `"${onWindows(WINDOWS_NODE)}" -e "fs.writeFileSync(process.argv[1], process.argv[2])" "${onWindows(scratch("address"))}" "%1"`;
      await wine.run(["reg", "delete", "HKCR\\http\\shell\\open", "/f"]);
      await wine.run(["reg", "add", "HKCR\\http\\shell\\open\\command", "/ve", "/d", browser, "/f"]);
      const printed = await runInside("view", "address", FILE);
      expect(readFileSync(scratch("address"), "utf8")).toBe(printed.trim());
    });
  });

  it("captures a spread of the zoo, with its known rays", { timeout: 0 }, async () => {
    const cases = ZOO_CASES.map((title) => CASES.find((it) => titleOf(it) === title));
    const runs = cases.map(({ name, tracer, options }, index) => ({
      command: [ZOO, name, ...(tracer === "pipeline" ? ["--pipeline"] : [])],
      path: `zoo-${index}.rayscope`,
      options,
    }));
    const outputs = (await runInside("captures", listFile("zoo.json", runs))).split(/^(\{"ended".*)\n/m);
    for (const [index, zooCase] of cases.entries()) {
      expect([zooCase.name, JSON.parse(outputs[2 * index + 1])]).toEqual([
        zooCase.name,
        { ended: { status: 0 } },
      ]);
      await checkCapture(await openFile(scratch(runs[index].path)), zooCase, outputs[2 * index]);
    }
  });

  it("follows a launcher that ends at once and passes on no handles", async () => {
    const launcher = [onWindows(WINDOWS_NODE), ...inside("launcher", KNOWN_ANSWER)];
    const { status, stderr } = await wine.rayscope(["capture", "-o", "late.rayscope", "--", ...launcher]);
    expect(status, stderr).toBe(0);
    await expectKnownAnswer(await openFile(scratch("late.rayscope")));
  });

  it("passes arguments and variables as they are, and says why a program does not start", async () => {
    // Wine's cmd.exe expands a line twice, so percent signs cannot be tested.
    const words = ["", "a b", 'say "hi"', "C:\\my folder\\", '\\"', "a&b|c>d^e", "!x!", "日本", "\t"];
    writeFileSync(
      scratch("echo.cjs"),
      "console.log(JSON.stringify([process.env.Größe, ...process.argv.slice(2)]))",
    );
    writeFileSync(scratch("my game.cmd"), `@"${onWindows(WINDOWS_NODE)}" echo.cjs %*\r\n`);
    writeFileSync(scratch("notes.txt"), "text");
    const commands = [
      [onWindows(WINDOWS_NODE), "echo.cjs", ...words],
      ["my game", ...words],
      ["my game", "a\nb"],
      ["absent"],
      ["notes.txt"],
    ];
    expect(jsonLines(await runInside("start", listFile("commands.json", commands)))).toEqual([
      ["日本", ...words],
      ["日本", ...words],
      expect.stringContaining("line break"),
      "absent: no such program. Check the path.",
      expect.stringContaining("notes.txt: it is not executable"),
    ]);
  });

  it("lets a program with a window end by itself", async () => {
    expect(jsonLines(await runInside("close", "notepad"))).toEqual([{ status: 0, signal: null }]);
  });

  async function pressTwice(ending, command) {
    const path = `${ending}.rayscope`;
    const run = await wine.node(
      inside("user", ending, "capture", "--headless", "--key", "F12", "-o", path, "--", ...command),
    );
    const noted = [...run.stderr.matchAll(/captured frame (\d+)/g)]
      .map((match) => Number(match[1]))
      .slice(0, 2);
    const { dispatches } = await openFile(scratch(path));
    expect(dispatches.slice(0, 2).map(({ frame, rayCount }) => [frame, rayCount])).toEqual([
      [noted[0], 8],
      [noted[1], 8],
    ]);
    return run;
  }

  it.each(["Ctrl-C", "closed console"])(
    "takes a frame at each press of --key, and saves them on %s",
    async (ending) => {
      const { status, stderr } = await pressTwice(ending, [ZOO, "endless"]);
      expect([status, stderr]).toEqual([0, expect.stringContaining("wrote")]);
      expect(leftovers()).toEqual([]);
    },
  );

  it("keeps the frames when it is killed, lets the program run on, and leaves nothing behind", async () => {
    const { output } = await pressTwice("kill", [ZOO, "endless"]);
    await vi.waitFor(() => expect(output().stderr).toContain("the program runs on without it"), 60_000);
    await wine.run(["taskkill", "/f", "/im", "zoo.exe"]);
    await vi.waitFor(() => expect(leftovers()).toEqual([]), 60_000);
  });

  it("lets only the user open its pipe and its folder", async () => {
    const [{ pipe, folder }] = jsonLines(await runInside("access"));
    const trustees = (rules) => new Set([...rules.matchAll(/;([\w-]+)\)/g)].map((match) => match[1]));
    expect([...trustees(pipe)]).toEqual([expect.stringMatching(/^S-1-5-21-/)]);
    // Wine keeps a folder's rules as a Unix mode, from which it also derives one for the system.
    expect([...trustees(folder)].filter((name) => name !== "SY")).toEqual([...trustees(pipe)]);
  });

  it("replaces a file that the viewer has open, and refuses a locked one before any work", async () => {
    const [{ folder, texts, refusal }] = jsonLines(await runInside("replace"));
    expect([texts, refusal]).toEqual([
      ["old", "new", "old"],
      expect.stringContaining("another program has it open"),
    ]);
    expect(readdirSync(scratch(folder))).toEqual(["locked", "viewed"]);
  });

  it("has a doctor that finds all well", async () => {
    const { status, stdout } = await wine.rayscope(["doctor"]);
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/Windows on x64.*llvmpipe.*Ready to capture/s),
    ]);
  });

  // Every Wine process is elevated, and Wine's own loader ignores the variables as Khronos' then does.
  it("gives the remedy where an elevated process ignores the layer", async () => {
    const { status, stderr } = await wine.rayscope(
      ["capture", "-o", "none.rayscope", "--", ZOO, "secondary"],
      wine.withOwnLoader,
    );
    expect([status, stderr]).toEqual([2, expect.stringMatching(/runs as administrator.*ordinary terminal/)]);
    expect(stderr).toContain(
      `ImplicitLayers /v "${onWindows(wine.installation)}\\dist\\layer\\x64\\VkLayer_rayscope.json"`,
    );
  });

  it("is captured from Linux too, with Linux's layer", async () => {
    const command = ["sh", "-c", 'wine "$0" >/dev/null 2>&1', windowsProgram("known-answer")];
    const { status, stderr } = await rayscope(["capture", "-o", scratch("wine.rayscope"), "--", ...command], {
      env: { ...wine.env, ...wine.withOwnLoader },
    });
    expect(status, stderr).toBe(0);
    await expectKnownAnswer(await openFile(scratch("wine.rayscope")));
  });
});
